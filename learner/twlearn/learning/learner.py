"""From events to a ruleset: state the problem, set data aside, search, and measure the result."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from msgspec.structs import replace

from twlearn.learning.preparation import Prepared, Progress, pose_problem, prepare
from twlearn.learning.saving import save_rules, sealed_text
from twlearn.matching.firings import find_firings
from twlearn.measuring.evaluation import Evaluation, evaluate_timeline
from twlearn.measuring.measures import Measures, curve
from twlearn.measuring.recording import TRAINING_FIGURES_NOTE, with_figures
from twlearn.problem.holdout import DEFAULT_HOLDOUT, HoldoutBy
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.statement import Names
from twlearn.reading import Source, with_preset
from twlearn.search.methods import Method, find_rules
from twruntime.durations import Duration
from twruntime.errors import InputError
from twruntime.model import Pattern, Rule, Ruleset
from twruntime.operating import with_top
from twruntime.source import Reading

_LOW_CEILING = 0.5
_HOW_TO_EDIT = (
    "A rule alerts if its place is within the operating point, or if it has none, as when you add it.",
    "Editing a rule voids its figures; `timeweaver evaluate --update` measures them again.",
)


@dataclass(frozen=True, repr=False)
class Learned:
    """The rules that `learn` found, and how they did on the training and on the held-out data."""

    ruleset: Ruleset
    text: str
    """The ruleset as a `.tw` file."""
    training: Evaluation
    held_out: Evaluation | None
    notes: list[str]
    """What was decided for the user, and what they should know."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the `.tw` file. An old one that may hold edits is kept as a copy."""
        save_rules(path, self.text)

    def to_dict(self) -> dict[str, Any]:
        held_out = self.held_out and self.held_out.to_dict()
        return {"text": self.text, "training": self.training.to_dict(), "held_out": held_out, "notes": self.notes}

    def __repr__(self) -> str:
        area = f"held-out area {self.held_out.area:.3f}" if self.held_out else f"training area {self.training.area:.3f}"
        return (
            f"<{type(self).__name__}: {len(self.ruleset.rules)} rules, {self.training.alerts.rules} alerting, {area}>"
        )


def learn(
    events: Source,
    *,
    time: str | None = None,
    features: Names,
    warning: Duration,
    monitoring: Duration,
    entity: Names | None = None,
    target: str | None = None,
    targets: Source | None = None,
    merge: Duration | None = None,
    reading: Reading = Reading(),
    holdout: float = DEFAULT_HOLDOUT,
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
    problem = pose_problem(features, warning, monitoring, time, entity, target, merge, with_preset(events, reading))
    return learn_prepared(prepare(problem, events, targets, holdout, holdout_by), method, seed, progress)


def learn_prepared(prepared: Prepared, method: Method, seed: int, progress: Progress) -> Learned:
    training, held_out = prepared.training, prepared.held_out
    found = find_rules(training, prepared.problem, seed, method, lambda done: progress("searching", done))
    progress("measuring", 1.0)
    ruleset = listed(prepared.problem, found.patterns, prepared.span)
    firings = find_firings(ruleset, training.events)
    if ruleset.rules:
        # With no rules there is no operating point, so that one added by hand alerts.
        points = curve(training, firings, len(ruleset.rules))
        ruleset = with_top(ruleset, recommended_top(points, len(training.events)) if found.beats_chance else 0)
    fit = evaluate_timeline(ruleset, training, firings)
    measured = evaluate_timeline(ruleset, held_out) if held_out else None
    return conclude(ruleset, fit, measured, prepared.notes, seed, found.interrupted)


def listed(problem: Ruleset, patterns: Sequence[Pattern], span: LearnedSpan) -> Ruleset:
    rules = tuple(Rule(f"r{place}", pattern) for place, pattern in enumerate(patterns, 1))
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
    if not fit.alerts.rules:
        notes.append(_next_step(fit))
    if rules and measured is None:
        notes.append(TRAINING_FIGURES_NOTE)
    header = [f"Learned by Timeweaver with seed {seed}.", *(_HOW_TO_EDIT if rules else ()), *verdict]
    return Learned(ruleset, sealed_text(ruleset, header), fit, measured, notes)


def recommended_top(points: Sequence[Measures], events: int) -> int:
    """The fewest top rules with the best F1 on this curve, short of firing on all of the `events`."""
    scores = [0.0, *(point.f1 for point in points if point.predictions < events)]
    return scores.index(max(scores))


def _next_step(training: Evaluation) -> str:
    if (ceiling := training.recall_ceiling or 0) < _LOW_CEILING:
        return (
            f"Only {ceiling:.0%} of the targets learned from have any event in their prediction period, and no rule "
            "can predict the others. Try a longer --monitoring, a shorter --warning or a coarser --entity."
        )
    return (
        "Try other --features, a finer or coarser --entity, or other --warning and --monitoring times. "
        "`timeweaver inspect --target` shows how long before the targets there are events."
    )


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
