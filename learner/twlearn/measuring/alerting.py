"""Which firings would page someone: `twruntime.alerts.Alerts` for a whole timeline at once."""

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Flags, Indices, Times
from twlearn.problem.timeline import Timeline
from twruntime.matching.jit import jit


def find_alerts(timeline: Timeline, event_indices: Indices, rules: Indices) -> Indices:
    """The events with an alert, given the best rule within the operating point that fires at each."""
    entities, times = timeline.events.entities.codes[event_indices], timeline.events.times[event_indices]
    return event_indices[_admitted(entities, times, rules.astype(np.int64), timeline.monitoring)]


@jit
def _admitted(entities: NDArray[np.uint32], times: Times, rules: NDArray[np.int64], monitoring: int) -> Flags:
    """An alert beats every other that still stands, and outlasts them, so only an entity's latest alert matters."""
    is_alert = np.zeros(len(times), np.bool_)
    latest = 0
    for index in range(len(times)):
        stands = index > 0 and entities[latest] == entities[index] and times[index] - times[latest] <= monitoring
        if not stands or rules[index] < rules[latest]:
            is_alert[index] = True
            latest = index
    return is_alert
