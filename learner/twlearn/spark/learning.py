"""Learning from a log on the cluster: search a sample on the driver, then order and measure the rules on all of it."""

from functools import partial
from typing import Any

from msgspec.structs import replace
from pyspark.sql import DataFrame

from twlearn.learning.learner import Learned, conclude, listed, recommended_top
from twlearn.learning.preparation import Progress, check_holdout, feature_notes, hold_out, merge_bursts, pose_problem
from twlearn.matching.firings import find_firings
from twlearn.measuring.overlaps import Overlaps
from twlearn.problem.availability import unavailable_features
from twlearn.problem.holdout import DEFAULT_HOLDOUT, HoldoutBy
from twlearn.problem.loading import columns_needed, require_targets
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.search.methods import Found, Method, Start, find_rules_in
from twlearn.spark.evaluation import evaluate_sides
from twlearn.spark.outlines import on_driver, outline_of
from twlearn.spark.rows import read_rows
from twlearn.spark.sampling import sample
from twlearn.spark.sides import Side
from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.operating import with_top


def learn(
    dataframe: DataFrame,
    *,
    targets: DataFrame | Source | None = None,
    holdout: float = DEFAULT_HOLDOUT,
    holdout_by: HoldoutBy = "time",
    method: Method = "default",
    seed: int = 0,
    progress: Progress = lambda stage, done: None,
    order_by: str | None = None,
    skip_bad_rows: bool = False,
    **options: Any,
) -> Learned:
    """`twlearn.learn` for a Spark DataFrame, with events of equal time ordered as by `score`.

    `options` are its other arguments, which state the problem and the reading.
    """
    if method != "default":
        raise InputError(f"Spark learns by the default method only, not by {method}; leave out --method or --spark")
    check_holdout(holdout, holdout_by)
    problem = pose_problem(**options)
    problem = problem if targets is None else replace(problem, target=None)
    progress("reading", 0.0)
    target_rows = on_driver(targets)
    columns = columns_needed(problem, target_rows, problem.features)
    rows = read_rows(dataframe, problem, columns, order_by, skip_bad_rows)
    outline, values = outline_of(rows, problem, target_rows)
    require_targets(outline, problem, values)
    notes: list[str] = []
    problem, outline = merge_bursts(rows.reading.recorded_in(problem), outline, notes)
    split = hold_out(outline, holdout, holdout_by, notes)
    span, (training, held_out) = LearnedSpan.of_split(split), Side(rows, problem, outline).split(split)

    drawn = sample(training, span, seed, notes)
    notes += unavailable_features([], drawn.timeline.events, problem) + feature_notes(problem, drawn.timeline)
    found = find_rules_in(drawn, Start(), problem, seed, lambda done: progress("searching", done))
    progress("measuring", 1.0)
    if found.beats_chance:
        ruleset = _ordered(found, training, span)
    else:
        ruleset = with_top(listed(problem, found.patterns, span), 0)
    fit, measured = evaluate_sides(ruleset, [training, held_out])
    assert fit is not None
    return conclude(ruleset, fit, measured, notes, seed, found.interrupted)


def _ordered(found: Found, training: Side, span: LearnedSpan) -> Ruleset:
    """The order and operating point that do best on all training data. The rule for every event stays last."""
    *candidates, everything = found.patterns
    unordered = listed(training.problem, candidates, span)
    events, parts = zip(*training.collect(partial(_overlaps, unordered)), strict=True)
    overlaps, targets = Overlaps.sum(parts), len(training.outline.targets)
    order = overlaps.best_order(len(candidates), targets)
    ordered = listed(training.problem, [*(candidates[place] for place in order), everything], span)
    return with_top(ordered, recommended_top(overlaps.curve(order, targets), sum(events)))


def _overlaps(ruleset: Ruleset, timeline: Timeline) -> tuple[int, Overlaps]:
    return len(timeline.events), Overlaps.of(timeline, find_firings(ruleset, timeline.events), len(ruleset.rules))
