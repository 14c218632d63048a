"""What the alerts get right and wrong, in all and by entity and period."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from twlearn.events import Flags, Indices
from twlearn.matching.firings import find_firings
from twlearn.measuring.alerting import find_alerts
from twlearn.measuring.measures import best_firings
from twlearn.problem.timeline import Timeline
from twlearn.reviewing.scope import Scope
from twruntime.durations import DAY, HOUR, MINUTE, SECOND
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules

_MOST_PERIODS = 40
_PERIOD_LENGTHS = (SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY, 30 * DAY)


@dataclass(frozen=True)
class Outcomes:
    alerts: Indices
    """The judged events with an alert."""
    rules: Indices
    """The rule that raised each."""
    is_true: Flags
    caught: Flags
    """For each target, whether an alert predicts it."""


@dataclass(frozen=True)
class Tally:
    """Counts for each entity, or for each period."""

    keys: Indices
    """Entity codes, or the times at which periods start."""
    days: NDArray[np.float64]
    """How long each was watched, summed over entities."""
    true_alerts: Indices
    false_alarms: Indices
    targets: Indices
    misses: Indices


def find_outcomes(ruleset: Ruleset, timeline: Timeline) -> Outcomes:
    places = np.flatnonzero(alerting_rules(ruleset))
    deployed = replace(ruleset, rules=tuple(ruleset.rules[place] for place in places))
    fired, rules = best_firings(find_firings(deployed, timeline.events))
    alerts = find_alerts(timeline, fired, rules)
    alerts = alerts[timeline.judged[alerts]]
    raised_by = places[rules[np.searchsorted(fired, alerts)]]
    return Outcomes(alerts, raised_by, timeline.is_true[alerts], timeline.predicted_by(alerts))


def by_entity(scope: Scope, outcomes: Outcomes) -> Tally:
    events, targets = scope.timeline.events, scope.timeline.targets
    codes = np.union1d(np.flatnonzero(np.bincount(events.entities.codes[scope.timeline.judged])), targets.entities)
    days = np.maximum(scope.end - scope.watched_since[codes], 0) / DAY
    return _tally(codes, days, events.entities.codes[outcomes.alerts], targets.entities, outcomes)


def period_length(scope: Scope) -> int:
    least = (scope.end - scope.start) / _MOST_PERIODS
    longest = _PERIOD_LENGTHS[-1]
    return next((length for length in _PERIOD_LENGTHS if length >= least), math.ceil(least / longest) * longest)


def by_period(scope: Scope, outcomes: Outcomes, entities: Tally) -> Tally:
    length = period_length(scope)
    starts = np.arange(scope.start - scope.start % min(length, DAY), scope.end + 1, length)
    days = np.zeros(len(starts))
    for since, count in zip(*np.unique(scope.watched_since[entities.keys], return_counts=True), strict=True):
        days += np.maximum(np.minimum(starts + length, scope.end) - np.maximum(starts, since), 0) / DAY * count
    return _tally(starts, days, scope.timeline.events.times[outcomes.alerts], scope.timeline.targets.times, outcomes)


def _tally(keys: Indices, days: NDArray[Any], alerts: Indices, targets: Indices, outcomes: Outcomes) -> Tally:
    def count(items: Indices) -> Indices:
        # A targets file can reach beyond the events; such targets count in the first or last period.
        return np.bincount(np.maximum(np.searchsorted(keys, items, side="right") - 1, 0), minlength=len(keys))

    true, caught = outcomes.is_true, outcomes.caught
    return Tally(keys, days, count(alerts[true]), count(alerts[~true]), count(targets), count(targets[~caught]))
