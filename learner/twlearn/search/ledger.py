"""What each prediction would earn or cost, as units that can be counted quickly.

A true prediction covers the targets that it predicts. A false one covers a cell: one monitoring time of its entity, on
a fixed grid. On average over grids, the number of cells covered equals the discounted false predictions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Flags, Indices, Times
from twlearn.ordering import count_before
from twlearn.problem.timeline import Timeline
from twruntime.matching.jit import jit

Units = NDArray[np.uint32]

_BLOCKS = 12
_LATE_PERIODS = 3
_LATE_CREDIT = 0.5


class Ledger(NamedTuple):
    first: Units
    stop: Units
    """A prediction at event `i` covers the units `first[i]:stop[i]`. Targets come first, then cells."""
    is_true: Flags
    weights: NDArray[np.float64]
    worth: NDArray[np.float32]
    """Each unit's weight, split into how much it counts as a hit and how much as a miss."""
    blocks: NDArray[np.uint8]
    """For each unit, its block of time."""
    target_count: int
    block_count: int


class Coverage(NamedTuple):
    """The units of nested sets of predictions: level `k` covers `units[:stops[k]]`."""

    units: Units
    stops: Units


def open_ledger(timeline: Timeline, event_weights: NDArray[np.float32]) -> Ledger:
    """In a sample, `event_weights` says how many false predictions one at each event stands for."""
    events, targets = timeline.events, timeline.targets
    end = max(events.times.max(), targets.times.max())
    # Near the end of the data a prediction may yet come true.
    unsure_from = max(end - timeline.monitoring, int(np.quantile(events.times, 0.9)))
    false = np.flatnonzero(timeline.judged & ~timeline.is_true & (events.times <= unsure_from))
    slots, entities = events.times[false] // timeline.monitoring, events.entities.codes[false]
    opens_cell = np.ones(len(false), np.bool_)
    opens_cell[1:] = (slots[1:] != slots[:-1]) | (entities[1:] != entities[:-1])

    first, stop = (np.where(timeline.judged, bounds, 0).astype(np.uint32) for bounds in timeline.predicts)
    stop[false] = len(targets) + opens_cell.cumsum()
    first[false] = stop[false] - 1
    cells = false[opens_cell]
    times = np.concatenate([targets.times, events.times[cells]])
    weights = np.concatenate([np.ones(len(targets)), event_weights[cells]])
    cuts = _block_cuts(targets.times, timeline.monitoring)
    # A false prediction that is followed by targets a little too late came at a risky time, and was unlucky.
    keys = targets.entities, targets.times, entities[opens_cell], events.times[cells]
    late = count_before(*keys, (1 + _LATE_PERIODS) * timeline.monitoring) - count_before(*keys, timeline.monitoring)
    credit = np.concatenate([np.ones(len(targets)), _LATE_CREDIT * np.minimum(1, late / _LATE_PERIODS)])
    worth = np.column_stack([weights * credit, weights * (1 - credit)]).astype(np.float32)
    return Ledger(
        first,
        stop,
        timeline.is_true & timeline.judged,
        weights,
        worth,
        np.searchsorted(cuts, times, "right").astype(np.uint8),
        len(targets),
        len(cuts) + 1,
    )


def _block_cuts(target_times: Times, monitoring: int) -> Times:
    """Cut time into blocks with equally many incidents. Targets close in time are one, whatever their entities."""
    width = max(1, min(monitoring, int(np.ptp(target_times)) // (4 * _BLOCKS)))
    incidents = np.unique(target_times // width) * width
    return np.unique(incidents[len(incidents) * np.arange(_BLOCKS) // _BLOCKS])[1:]


def cover(ledger: Ledger, events: Indices, keys: Times, thresholds: Times) -> Coverage:
    """Level `k` predicts at those of the ascending `events` whose key is at most `thresholds[k]`."""
    return Coverage(*_cover(ledger, events, keys, thresholds))


@jit
def _cover(ledger: Ledger, events: Indices, keys: Times, thresholds: Times) -> tuple[Units, Units]:
    # Targets and cells each ascend along the events, so a unit seen before is among the last of its sort.
    room = min(len(ledger.worth), len(events) + ledger.target_count)
    units, least = np.empty(room, np.uint32), np.empty(room, np.int64)
    targets, cells = 0, room
    for place in range(len(events)):
        first, stop, key = np.int64(ledger.first[events[place]]), np.int64(ledger.stop[events[place]]), keys[place]
        if first == stop or key > thresholds[-1]:
            continue
        if first >= ledger.target_count:
            if cells == room or units[cells] != first:
                cells -= 1
                units[cells], least[cells] = first, key
            least[cells] = min(least[cells], key)
            continue
        seen = targets - 1
        while seen >= 0 and units[seen] >= first and least[seen] > key:
            least[seen] = key
            seen -= 1
        for unit in range(max(first, np.int64(units[targets - 1]) + 1) if targets else first, stop):
            units[targets], least[targets] = unit, key
            targets += 1
    starts = np.zeros(len(thresholds) + 1, np.uint32)
    for place in range(room):
        if place < targets or place >= cells:
            level = 0
            for threshold in thresholds:
                level += threshold < least[place]
            least[place] = level
            starts[level + 1] += 1
    for level in range(len(thresholds)):
        starts[level + 1] += starts[level]
    ordered = np.empty(targets + room - cells, np.uint32)
    for place in range(room):
        if place < targets or place >= cells:
            ordered[starts[least[place]]] = units[place]
            starts[least[place]] += 1
    return ordered, starts[:-1]
