"""How long a system stays silent after it has alerted, on a timeline whose targets are its alerts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twlearn.events import Indices, Times
from twlearn.ordering import count_before
from twlearn.problem.timeline import Targets, Timeline
from twlearn.search.thresholds import roundest
from twruntime.durations import DAY

_NEVER = 1 << 61
_LEAST_EVIDENCE = 3
_BREACH_WEIGHT = 10
"""An alert within a supposed silence speaks against it as much as this many missing alerts speak for it."""


class Silence(NamedTuple):
    duration: int = 0
    per_rule: bool = False
    """Whether an alert silences only the rule that raised it, or else the whole entity."""

    def ages(self, timeline: Timeline, firings: Indices) -> Times:
        """For each firing of one rule, the time since the last alert that could have silenced it."""
        alerts = timeline.targets.take(timeline.predicted_by(firings)) if self.per_rule else timeline.targets
        return _ages(timeline, alerts, firings)

    def unexcused(self, timeline: Timeline, firings: Indices) -> Indices:
        return firings[timeline.is_true[firings] | (self.ages(timeline, firings) > self.duration)]


def generous_silence(timeline: Timeline) -> int:
    """Before any rule is known: as long as leaves half of the events to judge rules by, and at most a day."""
    return min(DAY, int(np.median(_ages(timeline, timeline.targets, np.arange(len(timeline.events))))))


def without_silences(timeline: Timeline, duration: int) -> Timeline:
    """Judge no false prediction that comes this soon after any alert."""
    heard = Silence(duration).unexcused(timeline, np.arange(len(timeline.events)))
    return replace(timeline, judged=timeline.judged & (np.bincount(heard, minlength=len(timeline.events)) > 0))


def infer_silence(timeline: Timeline, firings_by_rule: Sequence[Indices]) -> Silence:
    """The silence that best accounts for the firings at which no alert came."""
    best, evidence = Silence(), _LEAST_EVIDENCE - 1
    for per_rule in (True, False) if firings_by_rule else ():
        ages = np.concatenate([Silence(0, per_rule).ages(timeline, firings) for firings in firings_by_rule])
        is_true = timeline.is_true[np.concatenate(firings_by_rule)]
        quiet, loud = np.sort(ages[~is_true & (ages < _NEVER)]), np.append(np.sort(ages[is_true]), _NEVER)
        breaches = np.searchsorted(loud, quiet)
        scores = np.arange(1, len(quiet) + 1) - _BREACH_WEIGHT * breaches
        if len(quiet) and scores[at := np.argmax(scores)] > evidence:
            best, evidence = Silence(roundest(int(quiet[at]), int(loud[breaches[at]]) + 1), per_rule), scores[at]
    return best


def _ages(timeline: Timeline, alerts: Targets, events: Indices) -> Times:
    entities, times = timeline.events.entities.codes[events], timeline.events.times[events]
    if not len(alerts):
        return np.full(len(events), _NEVER)
    last = count_before(alerts.entities, alerts.times, entities, times, 0) - 1
    return np.where((last >= 0) & (alerts.entities[last] == entities), times - alerts.times[last], _NEVER)
