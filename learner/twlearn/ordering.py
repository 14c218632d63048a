"""Putting events in sequence order: by entity, then time, then input order."""

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Indices, Times
from twruntime.jit import inner_loop

_CLOCK_LIMIT = 1 << 61


def by_entity(entities: NDArray[np.uint32], times: Times) -> Indices:
    order = np.empty(len(times), np.int64)
    if not _deal(entities, times, _starts(entities), order):
        by_time = np.argsort(times, kind="stable")
        _deal(entities[by_time], times[by_time], _starts(entities), order)
        return by_time[order]
    return order


def _starts(entities: NDArray[np.uint32]) -> NDArray[np.int64]:
    """For each entity, its first place in the order, and room for the latest time seen."""
    counts = np.bincount(entities)
    return np.column_stack([np.cumsum(counts) - counts, np.full(len(counts), np.iinfo(np.int64).min)])


@inner_loop
def _deal(entities: NDArray[np.uint32], times: Times, piles: NDArray[np.int64], order: NDArray[np.int64]) -> bool:
    """A counting sort by entity, which gives up when an entity's times go backwards."""
    for event in range(len(entities)):
        pile = piles[entities[event]]
        if times[event] < pile[1]:
            return False
        order[pile[0]] = event
        pile[0] += 1
        pile[1] = times[event]
    return True


def count_before(
    entities: NDArray[np.uint32], times: Times, at_entities: NDArray[np.uint32], at_times: Times, offset: int
) -> Indices:
    """For each (at_entity, at_time + offset), how many (entity, time) pairs sort before it. Both sides are sorted."""
    counts = np.empty(len(at_times), np.int64)
    _merge(entities, times, at_entities, at_times, offset, counts)
    return counts


@inner_loop
def _merge(
    entities: NDArray[np.uint32],
    times: Times,
    at_entities: NDArray[np.uint32],
    at_times: Times,
    offset: int,
    counts: NDArray[np.int64],
) -> None:
    count = 0
    for place in range(len(at_times)):
        entity, time = at_entities[place], at_times[place] + offset
        while count < len(times) and (entities[count] < entity or (entities[count] == entity and times[count] < time)):
            count += 1
        counts[place] = count


def fold(entities: NDArray[np.uint32], times: Times, horizon: int) -> tuple[NDArray[np.uint32], Times]:
    """Lay sorted sequences end to end on one clock, so that one state serves them all without being reset.

    Each starts more than `horizon` after the one before, whose traces are then too old to matter. Returns a lane and
    a clock time per event; a new lane, which needs its own state, starts only where the clock would overflow.
    """
    lanes, clock = np.empty(len(times), np.uint32), np.empty(len(times), np.int64)
    _fold(entities, times, horizon, lanes, clock)
    return lanes, clock


@inner_loop
def _fold(entities: NDArray[np.uint32], times: Times, horizon: int, lanes: NDArray[np.uint32], clock: Times) -> None:
    lane = now = 0
    for event in range(len(times)):
        if event and entities[event] == entities[event - 1]:
            now += times[event] - times[event - 1]
        elif now < _CLOCK_LIMIT:
            now += horizon + 1
        else:
            lane, now = lane + 1, 0
        lanes[event], clock[event] = lane, now
