"""From events and the alert log of another system to a small ruleset that raises the same alerts."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec
import numpy as np

from twlearn.events import Indices
from twlearn.learning.learner import listed
from twlearn.learning.preparation import Progress, pose_problem, prepare
from twlearn.learning.saving import save_rules, sealed_text
from twlearn.learning.silence import Silence, generous_silence, infer_silence, without_silences
from twlearn.measuring.evaluation import evaluate_timeline
from twlearn.measuring.recording import TRAINING_FIGURES_NOTE, with_figures
from twlearn.measuring.uncertainty import probability_interval
from twlearn.problem.holdout import DEFAULT_HOLDOUT
from twlearn.problem.statement import Names
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source, with_preset
from twlearn.search.corpus import Corpus
from twlearn.search.thresholds import ThresholdSearch
from twruntime.durations import SECOND, Duration, format_duration, in_microseconds
from twruntime.errors import InputError
from twruntime.model import Pattern, Ruleset
from twruntime.source import Reading


@dataclass(frozen=True)
class Fidelity:
    """How closely firings follow the alerts."""

    alerts: int
    reproduced: int
    extra: int
    """Firings without an alert, outside the silences."""
    silenced: int
    """Firings without an alert, within them."""
    probability: float | None
    """The share of the firings outside the silences that came with an alert."""
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Distilled:
    """The rules that `distill` found, and how closely they follow the alerts."""

    ruleset: Ruleset
    text: str
    """The ruleset as a `.tw` file."""
    silence: Silence
    held_out: bool
    """Whether fidelity was measured on data that the search never saw."""
    fidelity: Fidelity
    rules: list[Fidelity]
    """Each rule alone."""
    notes: list[str]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the `.tw` file. An old one that may hold edits is kept as a copy."""
        save_rules(path, self.text)

    def to_dict(self) -> dict[str, Any]:
        rules = zip(self.ruleset.rules, self.rules, strict=True)
        return {
            "text": self.text,
            "silence_seconds": self.silence.duration / SECOND,
            "silence_per_rule": self.silence.per_rule,
            "held_out": self.held_out,
            "fidelity": asdict(self.fidelity),
            "rules": [{"rule": rule.name, **asdict(alone)} for rule, alone in rules],
            "notes": self.notes,
        }


def distill(
    events: Source,
    alerts: Source,
    *,
    time: str | None = None,
    features: Names,
    entity: Names | None = None,
    tolerance: Duration = "1s",
    silence: Duration | None = None,
    reading: Reading = Reading(),
    holdout: float = DEFAULT_HOLDOUT,
    progress: Progress = lambda stage, done: None,
) -> Distilled:
    """Learn rules that fire at the rows of `alerts`, or at most `tolerance` before them.

    `silence` is how long the system keeps quiet on an entity after an alert. By default it is inferred.
    """
    given = None if silence is None else Silence(in_microseconds(silence))
    if in_microseconds(tolerance) < 0 or (given and given.duration < 0):
        raise InputError("the tolerance and the silence are durations of 0 or more")
    progress("reading", 0.0)
    monitoring = tolerance if in_microseconds(tolerance) else "0.001ms"
    posed = pose_problem(features, 0, monitoring, time, entity, merge=0, reading=with_preset(events, reading))
    prepared = prepare(posed, events, alerts, holdout)
    problem, whole, notes = prepared.problem, prepared.timeline, prepared.notes
    patterns, quiet = _search(prepared.training, problem.features, given, progress)
    progress("measuring", 1.0)
    judged, corpus = prepared.held_out or whole, Corpus(whole.events)
    firings = [corpus.matches(pattern).events for pattern in patterns]
    heard = [quiet.unexcused(whole, each) for each in firings]
    fidelity = _fidelity(judged, _union(firings), _union(heard))

    # An alert stands for one monitoring time, so that is what makes the deployed rules keep the same silence.
    standing = max(whole.monitoring, quiet.duration)
    ruleset = msgspec.structs.replace(listed(problem, patterns, prepared.span), monitoring=standing)
    deployed = replace(without_silences(whole, quiet.duration), monitoring=standing)
    if prepared.held_out and (later := prepared.span.later(deployed)):
        ruleset = with_figures(ruleset, evaluate_timeline(ruleset, later), "held_out")
    elif patterns:
        ruleset = with_figures(ruleset, evaluate_timeline(ruleset, deployed), "training")
        notes.append(TRAINING_FIGURES_NOTE)
    if not patterns:
        notes.append(
            "Found no rule that comes with an alert more often than not. If alerts are logged more than "
            f"{format_duration(whole.monitoring)} after their cause, raise --tolerance."
        )
    text = sealed_text(ruleset, ["Distilled by Timeweaver from the alerts of another system."])
    alone = [_fidelity(judged, *each) for each in zip(firings, heard, strict=True)]
    return Distilled(ruleset, text, quiet, prepared.held_out is not None, fidelity, alone, notes)


def _search(
    training: Timeline, features: tuple[str, ...], given: Silence | None, progress: Progress
) -> tuple[list[Pattern], Silence]:
    """Rules show the silence, and the silence sharpens the rules, so a first search allows for a long one."""
    corpus = Corpus(training.events)

    def search(duration: int, start: Sequence[Pattern]) -> list[Pattern]:
        searching = ThresholdSearch(without_silences(training, duration), features, start)
        searching.run(lambda done: progress("searching", done))
        return searching.patterns

    def inferred(patterns: list[Pattern]) -> Silence:
        return infer_silence(training, [corpus.matches(pattern).events for pattern in patterns])

    if given is not None:
        return search(given.duration, ()), given
    rough = search(generous_silence(training), ())
    patterns = search(inferred(rough).duration, rough)
    return patterns, inferred(patterns)


def _union(firings: Sequence[Indices]) -> Indices:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *firings]))


def _fidelity(timeline: Timeline, firings: Indices, heard: Indices) -> Fidelity:
    heard = heard[timeline.judged[heard]]
    is_true = timeline.is_true[heard]
    return Fidelity(
        alerts=len(timeline.targets),
        reproduced=int(timeline.predicted_by(heard).sum()),
        extra=int((~is_true).sum()),
        silenced=int(timeline.judged[firings].sum()) - len(heard),
        probability=float(is_true.mean()) if len(heard) else None,
        interval=probability_interval(timeline.events.times[heard], is_true, timeline.monitoring),
    )
