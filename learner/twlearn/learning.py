"""From events to a ruleset: state the problem, set data aside, search, and measure the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from msgspec.structs import replace

import twdsl
from twlearn.availability import unavailable_features
from twlearn.bursts import choose_merge
from twlearn.evaluation import Evaluation, evaluate_timeline
from twlearn.holdout import split_by_time
from twlearn.problem import load_timeline, require_targets
from twlearn.reading import Source
from twlearn.search.corpus import Corpus
from twlearn.search.genetic import GeneticSearch, GeneticSettings
from twlearn.search.greedy import greedy_list
from twlearn.statement import Names, state_problem
from twlearn.timeline import Timeline
from twruntime.durations import SECOND, format_duration, parse_duration
from twruntime.errors import InputError
from twruntime.model import Pattern, Rule, Ruleset
from twruntime.source import Reading
from twruntime.times import format_time
from twruntime.validation import validate

Duration = str | float | timedelta
"""Text such as "8h", a number of seconds, or a timedelta."""

Progress = Callable[[str, float], None]
"""Takes the current stage and the share of the work that is done."""


@dataclass(frozen=True)
class Learned:
    ruleset: Ruleset
    text: str
    """The ruleset as a `.tw` file."""
    training: Evaluation
    held_out: Evaluation | None
    notes: list[str]
    """What was decided for the user, and what they should know."""


def learn(
    events: Source,
    *,
    time: str | None = None,
    features: Sequence[str],
    warning: Duration,
    monitoring: Duration,
    entity: Names | None = None,
    target: str | None = None,
    targets: Source | None = None,
    merge: Duration | None = None,
    reading: Reading = Reading(),  # noqa: B008 (it is frozen)
    holdout: float = 0.3,
    seed: int = 0,
    progress: Progress = lambda stage, done: None,
) -> Learned:
    """Learn rules that predict `target`, a test such as "<code=FAILURE>", or the rows of `targets`.

    `time` and `entity` default to the columns of the reading's preset format. The ruleset records the reading.
    A KeyboardInterrupt during the search ends it early, and the best rules so far are returned.
    """
    if not 0 <= holdout < 1:
        raise InputError(f"the holdout is a share of the targets, at least 0 and below 1, not {holdout}")
    problem = replace(
        state_problem(time, entity, features, target if targets is None else None, reading),
        warning=_microseconds(warning),
        monitoring=_microseconds(monitoring),
        merge=None if merge is None else _microseconds(merge),
    )
    validate(problem)
    progress("reading", 0.0)
    timeline = load_timeline(problem, events, targets, problem.features)
    require_targets(timeline, problem)
    problem = timeline.events.reading.recorded_in(problem)
    notes = unavailable_features(events, timeline.events, problem)
    if problem.merge is None:
        gap = choose_merge(timeline.target_rows, timeline.monitoring)
        problem, timeline = replace(problem, merge=gap), timeline.merged(gap)
        notes.append(
            f"Chose merge {format_duration(gap)}, so that a burst counts once: {len(timeline.target_rows):,} target "
            f"rows are {len(timeline.targets):,} targets. Set another gap with --merge."
        )
    training, held_out, cut = split_by_time(timeline, holdout)
    if cut is not None:
        notes.append(f"Learned from the data before {format_time(cut)}, and held out the rest.")

    patterns = _search(training, problem.features, seed, progress, notes)
    if not patterns:
        notes.append("Found no rule.")
    progress("measuring", 1.0)
    ruleset = replace(problem, rules=tuple(Rule(f"r{place}", pattern) for place, pattern in enumerate(patterns, 1)))
    fit = evaluate_timeline(ruleset, training)
    ruleset = _with_figures(ruleset, fit)
    measured = None if held_out is None else evaluate_timeline(ruleset, held_out)
    return Learned(ruleset, twdsl.to_text(ruleset, [f"Learned by Timeweaver with seed {seed}."]), fit, measured, notes)


def _search(
    training: Timeline, features: tuple[str, ...], seed: int, progress: Progress, notes: list[str]
) -> list[Pattern]:
    corpus = Corpus(training.events)
    search = GeneticSearch(training, corpus, features, seed)
    try:
        for done in search.run(GeneticSettings()):
            progress("searching", done)
    except KeyboardInterrupt:
        notes.append("Interrupted: these are the best rules found so far.")
    return greedy_list(training, corpus, search.candidates())


def _with_figures(ruleset: Ruleset, fit: Evaluation) -> Ruleset:
    rules = []
    for rule, figures in zip(ruleset.rules, fit.rules, strict=True):
        measures = figures.measures
        fields = {"support": str(measures.targets_predicted), "precision": f"{measures.reduced_precision:.3f}"}
        rules.append(replace(rule, annotations={"fit": fields}))
    return replace(ruleset, rules=tuple(rules))


def _microseconds(duration: Duration) -> int:
    if isinstance(duration, timedelta):
        return duration // timedelta(microseconds=1)
    return parse_duration(duration) if isinstance(duration, str) else round(duration * SECOND)
