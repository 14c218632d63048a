"""Learning from a log on the cluster: search a sample on the driver, then order and measure the rules on all of it."""

from collections.abc import Sequence
from functools import partial

from pyspark.sql import DataFrame

from twlearn.learning.learner import Learned, Progress, best_top, conclude, listed
from twlearn.learning.preparation import Duration, check_holdout, feature_notes, hold_out, merge_bursts, with_durations
from twlearn.matching.firings import find_firings
from twlearn.measuring.overlaps import Overlaps
from twlearn.problem.availability import unavailable_features
from twlearn.problem.holdout import HoldoutBy
from twlearn.problem.loading import columns_needed, require_targets
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.statement import Names, state_problem
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.search.methods import Found, Method, Start, find_rules_in
from twlearn.spark.evaluation import thin
from twlearn.spark.figures import evaluate_side
from twlearn.spark.rows import read_rows
from twlearn.spark.sampling import sample
from twlearn.spark.sessions import plain_errors
from twlearn.spark.sides import Side, sides
from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.operating import with_top
from twruntime.source import Reading


def learn(
    dataframe: DataFrame,
    *,
    time: str | None = None,
    features: Sequence[str],
    warning: Duration,
    monitoring: Duration,
    entity: Names | None = None,
    target: str | None = None,
    targets: DataFrame | Source | None = None,
    merge: Duration | None = None,
    reading: Reading = Reading(),  # noqa: B008 (it is frozen)
    holdout: float = 0.3,
    holdout_by: HoldoutBy = "time",
    method: Method = "default",
    seed: int = 0,
    progress: Progress = lambda stage, done: None,
    order_by: str | None = None,
    skip_bad_rows: bool = False,
) -> Learned:
    """`twlearn.learn` for a Spark DataFrame. Events of equal time go by `order_by`, and then by their values.

    The driver holds the targets, the sample and the rules' alerts, and an executor one partition at a time.
    """
    if method != "default":
        raise InputError(f"Spark learns by the default method only, not by {method}; leave out --method or --spark")
    check_holdout(holdout, holdout_by)
    stated = state_problem(time, entity, features, target if targets is None else None, reading)
    problem = with_durations(stated, warning, monitoring, merge)
    progress("reading", 0.0)
    with plain_errors():
        target_rows: Source | None = targets.toArrow() if isinstance(targets, DataFrame) else targets
    columns = columns_needed(problem, target_rows, problem.features)
    rows = read_rows(dataframe, problem, columns, order_by, skip_bad_rows)
    outline, _, values = thin(problem, rows, target_rows)
    require_targets(outline, problem, values)
    notes: list[str] = []
    problem, outline = merge_bursts(rows.reading.recorded_in(problem), outline, notes)
    split = hold_out(outline, holdout, holdout_by, notes)
    span, (training, held_out) = LearnedSpan.of_split(split), sides(rows, problem, split)

    drawn = sample(training, span, seed, notes)
    notes += unavailable_features([], drawn.timeline.events, problem) + feature_notes(problem, drawn.timeline)
    found = find_rules_in(drawn, Start(), problem, seed, lambda done: progress("searching", done))
    progress("measuring", 1.0)
    ruleset = _ordered(found, training, span) if found.beats_chance else with_top(listed(problem, found, span), 0)
    fit = evaluate_side(ruleset, training)
    measured = None if held_out is None else evaluate_side(ruleset, held_out)
    return conclude(ruleset, fit, measured, notes, seed, found.interrupted)


def _ordered(found: Found, training: Side, span: LearnedSpan) -> Ruleset:
    """The order and operating point that do best on all training data. The rule for every event stays last."""
    *candidates, everything = found.patterns
    unordered = listed(training.problem, found._replace(patterns=candidates), span)
    events, parts = zip(*training.collect(partial(_overlaps, unordered)), strict=True)
    overlaps, targets = Overlaps.sum(parts), len(training.outline.targets)
    order = overlaps.best_order(len(candidates), targets)
    found = found._replace(patterns=[*(candidates[place] for place in order), everything])
    return with_top(listed(training.problem, found, span), best_top(overlaps.curve(order, targets), sum(events)))


def _overlaps(ruleset: Ruleset, timeline: Timeline) -> tuple[int, Overlaps]:
    return len(timeline.events), Overlaps.of(timeline, find_firings(ruleset, timeline.events), len(ruleset.rules))
