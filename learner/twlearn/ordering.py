"""Putting events in sequence order: by entity, then time, then input order."""

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Flags, Indices, Times
from twruntime.matching.jit import inner_loop, read_only
from twruntime.matching.scan import RECORD, Records

_CLOCK_LIMIT = 1 << 61
_NEVER = 1 << 60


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
        place, pile[0], pile[1] = place + pile[0], place, -_NEVER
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


def fold(times: Times, entities: NDArray[np.uint32], kinds: NDArray[np.uint32], wanted: Flags, horizon: int) -> Records:
    """Lay the sequences end to end on one clock, so that one state, always in the cache, serves them all.

    Each starts more than `horizon` after the one before, whose traces are then too old to matter. Where the clock
    would overflow it starts again. Each entity's times must ascend. Only events of the `wanted` kinds are kept.
    """
    picked = np.empty(len(times) + 1, np.uint32)
    picked = picked[: _pick(kinds, wanted, picked)]
    records = np.empty(len(picked), RECORD)
    piles = np.zeros((int(entities.max(initial=0)) + 1, 2), np.int64)
    _fold((read_only(times), read_only(entities), kinds), picked, horizon, piles, records)
    return records


@inner_loop
def _pick(kinds: NDArray[np.uint32], wanted: Flags, picked: NDArray[np.uint32]) -> int:
    count = np.uint64(0)
    for event in range(len(kinds)):
        picked[count] = event
        count += np.uint64(wanted[kinds[event]])
    return int(count)


@inner_loop
def _fold(
    events: tuple[Times, NDArray[np.uint32], NDArray[np.uint32]],
    picked: NDArray[np.uint32],
    horizon: int,
    piles: NDArray[np.int64],
    records: Records,
) -> None:
    times, entities, kinds = events
    earliest, latest = _NEVER, -_NEVER
    for event in picked:
        piles[entities[event], 0] += 1
        earliest, latest = min(earliest, times[event]), max(latest, times[event])
    place = start = 0
    for pile in piles:  # Each pile holds its next place in the order, and what moves its times onto the clock.
        if pile[0]:
            place, pile[0], pile[1] = place + pile[0], place, start - earliest
            start = start + latest - earliest + horizon + 1 if start < _CLOCK_LIMIT else 0
    for event in picked:
        entity = entities[event]
        record = records[np.uint64(piles[entity, 0])]
        piles[entity, 0] += 1
        record["event"], record["kind"], record["time"] = event, kinds[event], times[event] + piles[entity, 1]
