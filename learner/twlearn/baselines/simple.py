"""The predictors that people set up without a learner."""

from itertools import islice
from typing import NamedTuple

import numpy as np

import twdsl
from twlearn.baselines.fitted import Fitted, curve_at
from twlearn.events import Events, Indices
from twlearn.measuring.measures import Measures, area, measure, naive_predictors
from twlearn.ordering import count_before
from twlearn.problem.timeline import Timeline
from twruntime.model import Condition, Ruleset, Test

_MOST_THRESHOLDS = 20
_MONITORING_TIMES = (1 / 512, 1 / 128, 1 / 32, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4)
_COUNTS_PER_DURATION = 24
_TYPES_PER_FEATURE = 1_000


class _Threshold(NamedTuple):
    events: int
    duration: int


def fit_every_event(training: Timeline, problem: Ruleset, seed: int = 0) -> Fitted:
    return Fitted(lambda timeline: [naive_predictors(timeline)["every event"]], "always predicts")


def fit_recent_target(training: Timeline, problem: Ruleset, seed: int = 0) -> Fitted:
    return Fitted(lambda timeline: [naive_predictors(timeline)["a target just happened"]], "predicts a repeat")


def fit_event_type(training: Timeline, problem: Ruleset, seed: int = 0) -> Fitted:
    """Predict at every event with one value of one feature: the value with the largest area in training."""
    areas: dict[Test, float] = {}
    for feature in problem.features:
        column = training.events.columns[feature]
        by_code = np.argsort(column.codes, kind="stable")
        bounds = np.searchsorted(column.codes[by_code], np.arange(len(column.values) + 1))
        code_of = {value: code for code, value in enumerate(column.values)}
        for value in islice(column.take(np.flatnonzero(training.is_true)).counts(), _TYPES_PER_FEATURE):
            predictions = by_code[bounds[code_of[value]] : bounds[code_of[value] + 1]]
            areas[(Condition(feature, (value,)),)] = area([measure(training, predictions)])
    if not areas:
        return Fitted(lambda timeline: [], "no value precedes a target")
    best = max(areas, key=areas.__getitem__)
    return Fitted(
        lambda timeline: [measure(timeline, np.flatnonzero(timeline.events.passing(best)))],
        twdsl.test_text(best, problem.features),
    )


def fit_count_thresholds(training: Timeline, problem: Ruleset, seed: int = 0) -> Fitted:
    """Predict at `n` events of any kind within `d`, as the ANSWER system did. Each setting is a point of its own."""
    tried: dict[_Threshold, Measures] = {}
    for duration in (round(share * training.monitoring) for share in _MONITORING_TIMES):
        counts = _recent_events(training.events, duration)
        levels = np.unique(np.geomspace(1, counts.max(initial=1), _COUNTS_PER_DURATION).round().astype(np.int64))[::-1]
        for level, point in zip(levels.tolist(), curve_at(training, counts, levels), strict=True):
            tried[_Threshold(level, duration)] = point
    kept = _frontier(tried)

    def curve(timeline: Timeline) -> list[Measures]:
        return [measure(timeline, np.flatnonzero(_recent_events(timeline.events, d) >= n)) for n, d in kept]

    return Fitted(curve, "n events of any kind within d")


def window_starts(events: Events, duration: int) -> Indices:
    """For each event, the first of its sequence that is at most `duration` older."""
    keys = events.entities.codes, events.times
    return count_before(*keys, *keys, -duration)


def _recent_events(events: Events, duration: int) -> Indices:
    return np.arange(1, len(events) + 1) - window_starts(events, duration)


def _frontier(tried: dict[_Threshold, Measures]) -> list[_Threshold]:
    """The settings that no other beats in both precision and recall, thinned evenly, the most precise first."""
    points = {setting: (point.reduced_precision or 0.0, point.targets_predicted) for setting, point in tried.items()}
    frontier, reached = [], 0
    for setting in sorted(points, key=points.__getitem__, reverse=True):
        if points[setting][1] > reached:
            frontier.append(setting)
            reached = points[setting][1]
    places = np.linspace(0, len(frontier) - 1, min(len(frontier), _MOST_THRESHOLDS))
    return [frontier[round(place)] for place in places.tolist()]
