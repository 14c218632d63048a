"""Putting events in sequence order: by entity, then time, then input order."""

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Indices, Times
from twruntime.jit import inner_loop, read_only
from twruntime.scan import Batch

_CLOCK_LIMIT = 1 << 61


def by_entity(entities: NDArray[np.uint32], times: Times) -> Indices:
    order = _sort_by_entity(entities, times)
    if order is None:
        by_time = np.argsort(times, kind="stable")
        return by_time[_sort_by_entity(entities[by_time], times[by_time])]
    return order


def _sort_by_entity(entities: NDArray[np.uint32], times: Times) -> Indices | None:
    """A counting sort, which gives up when an entity's times go backwards."""
    order = np.empty(len(times), np.int64)
    piles = np.zeros((int(entities.max(initial=0)) + 1, 2), np.int64)
    return order if _deal(read_only(entities), read_only(times), piles, order) else None


@inner_loop
def _deal(entities: NDArray[np.uint32], times: Times, piles: NDArray[np.int64], order: NDArray[np.int64]) -> bool:
    for entity in entities:
        piles[entity, 0] += 1
    place = 0
    for pile in piles:  # Each pile holds its next place in the order, and its latest time.
        place, pile[0], pile[1] = place + pile[0], place, -_CLOCK_LIMIT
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
    _merge(read_only(entities), read_only(times), read_only(at_entities), read_only(at_times), offset, counts)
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


def fold(times: Times, entities: NDArray[np.uint32], kinds: NDArray[np.uint32], horizon: int) -> tuple[Indices, Batch]:
    """Lay the sequences end to end on one clock, so that one state serves them all without being reset.

    Each starts more than `horizon` after the one before, whose traces are then too old to matter. A further state
    is taken only where the clock would overflow. Returns the order of the events, and the events in that order.
    """
    order = by_entity(entities, times)
    folded = np.empty(len(times), np.int64), np.empty(len(times), np.uint32), np.empty(len(times), np.uint32)
    _fold((read_only(times), read_only(entities), kinds), order, horizon, folded)
    return order, folded


@inner_loop
def _fold(events: Batch, order: Indices, horizon: int, folded: Batch) -> None:
    times, entities, kinds = events
    clock, state_rows, folded_kinds = folded
    state_row = now = offset = 0
    entity = -1
    for place in range(len(order)):
        event = order[place]
        if entities[event] != entity:
            entity = entities[event]
            if now > _CLOCK_LIMIT:
                state_row, now = state_row + 1, 0
            offset = now + horizon + 1 - times[event]
        now = times[event] + offset
        clock[place], state_rows[place], folded_kinds[place] = now, state_row, kinds[event]
