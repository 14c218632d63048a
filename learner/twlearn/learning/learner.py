"""From events to a ruleset: state the problem, set data aside, search, and measure the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from msgspec.structs import replace

import twdsl
from twlearn.learning.preparation import Duration, Prepared, prepare
from twlearn.matching.firings import find_firings
from twlearn.measuring.evaluation import Evaluation, evaluate_timeline
from twlearn.measuring.measures import Measures, curve
from twlearn.measuring.recording import TRAINING_FIGURES_NOTE, with_figures
from twlearn.problem.holdout import HoldoutBy
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.statement import Names
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.search.methods import Found, Method, find_rules
from twruntime.errors import InputError
from twruntime.model import Rule, Ruleset
from twruntime.operating import with_top
from twruntime.source import Reading

__all__ = ["Duration", "Learned", "Prepared", "Progress", "learn", "prepare"]

Progress = Callable[[str, float], None]
"""Takes the current stage and the share of the work that is done."""

_HOW_TO_EDIT = (
    "A rule alerts if its place is within the operating point, or if it has none, as when you add it.",
    "Editing a rule voids its figures; `timeweaver evaluate --update` measures them again.",
)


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
    holdout_by: HoldoutBy = "time",
    method: Method = "default",
    seed: int = 0,
    progress: Progress = lambda stage, done: None,
) -> Learned:
    """Learn rules that predict `target`, a test such as "<code=FAILURE>", or the rows of `targets`.

    `time` and `entity` default to the columns of the reading's preset format. The ruleset records the reading.
    A KeyboardInterrupt during the search ends it early, and the best rules so far are returned.
    """
    if method not in get_args(Method):
        raise InputError(f"the method is {' or '.join(get_args(Method))}, not {method}")
    progress("reading", 0.0)
    prepared = prepare(
        events,
        time=time,
        features=features,
        warning=warning,
        monitoring=monitoring,
        entity=entity,
        target=target,
        targets=targets,
        merge=merge,
        reading=reading,
        holdout=holdout,
        holdout_by=holdout_by,
    )
    problem, training, held_out, notes = prepared.problem, prepared.training, prepared.held_out, prepared.notes
    found = find_rules(training, problem, seed, method, lambda done: progress("searching", done))
    progress("measuring", 1.0)
    ruleset = listed(problem, found, prepared.span)
    if ruleset.rules:
        # With no rules there is no operating point, so that one added by hand alerts.
        ruleset = with_top(ruleset, recommended_top(ruleset, training) if found.beats_chance else 0)
    fit = evaluate_timeline(ruleset, training)
    measured = None if held_out is None else evaluate_timeline(ruleset, held_out)
    return conclude(ruleset, fit, measured, notes, seed, found.interrupted)


def listed(problem: Ruleset, found: Found, span: LearnedSpan) -> Ruleset:
    rules = tuple(Rule(f"r{place}", pattern) for place, pattern in enumerate(found.patterns, 1))
    return replace(problem, rules=rules, annotations={**problem.annotations, "learned": span.fields()})


def conclude(
    ruleset: Ruleset, fit: Evaluation, measured: Evaluation | None, notes: list[str], seed: int, interrupted: bool
) -> Learned:
    """Record the held-out figures, or else those of training, and say what they mean."""
    if interrupted:
        notes.append("Interrupted: these are the best rules found so far.")
    rules = ruleset.rules
    ruleset = with_figures(ruleset, measured or fit, "held_out" if measured else "training")
    verdict = _verdict(fit, measured)
    notes += verdict
    if rules and measured is None:
        notes.append(TRAINING_FIGURES_NOTE)
    header = [f"Learned by Timeweaver with seed {seed}.", *(_HOW_TO_EDIT if rules else ()), *verdict]
    return Learned(ruleset, twdsl.to_text(ruleset, header), fit, measured, notes)


def recommended_top(ruleset: Ruleset, training: Timeline) -> int:
    """The fewest top rules with the best F1 of reduced precision and recall, short of firing on every event."""
    points = curve(training, find_firings(ruleset, training.events), len(ruleset.rules))
    return best_top(points, int(training.judged.sum()))


def best_top(points: Sequence[Measures], events: int) -> int:
    scores = [0.0, *(point.f1 for point in points if point.predictions < events)]
    return scores.index(max(scores))


def _verdict(training: Evaluation, held_out: Evaluation | None) -> list[str]:
    if not training.rules:
        return ["Found nothing better than chance, and no rule."]
    if not training.alerts.rules:
        return ["Found nothing better than chance, so no rule will alert."]
    if held_out and not held_out.beats_chance:
        return [
            f"Found nothing better than chance on the {held_out.targets:,} held-out targets: there, the rules are not "
            "clearly above predicting on every event.\nTest them on more data before you let them alert."
        ]
    return []
