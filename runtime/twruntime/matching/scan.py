"""The compiled driver that runs the step function over arrays of events. Importing this module imports numba."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twruntime.matching.index import StepIndex
from twruntime.matching.jit import StepTable, inner_loop, step, subroutine, trailing_zeros
from twruntime.matching.kernel import CLOCK_SHIFT, NOW

_PLAN_ROOM = 1 << 22

RECORD = np.dtype([("event", np.uint32), ("kind", np.uint32), ("time", np.int64)])
"""An event as `scan` takes it. In one record, sorting it by entity costs one cache miss and not three."""
Records = NDArray[np.void]


class Kinds(NamedTuple):
    """Events of one kind pass the same tests. Kind `k` runs the steps that are in all of `masks[rows[k]]`."""

    rows: NDArray[np.int64]
    masks: NDArray[np.uint64]


class Plans(NamedTuple):
    """The steps of the kinds met lately: `chosen[bounds[k, 0]:bounds[k, 1]]`, or not yet known if that start is 0."""

    bounds: NDArray[np.uint32]
    chosen: NDArray[np.uint32]
    used: NDArray[np.int32]


def mask_table(index: StepIndex, masks: list[int]) -> NDArray[np.uint64]:
    words = index.step_count // 64 + 1
    packed = b"".join(mask.to_bytes(8 * words, "little") for mask in masks)
    return np.frombuffer(packed, "<u8").astype(np.uint64).reshape(-1, words)


def empty_plans(kind_count: int, step_count: int) -> Plans:
    room = 1 + step_count + min(_PLAN_ROOM, kind_count * step_count)
    return Plans(np.zeros((kind_count, 2), np.uint32), np.empty(room, np.uint32), np.ones(1, np.int32))


@subroutine
def _common_bits(masks: NDArray[np.uint64], rows: NDArray[np.int64], word: int) -> np.uint64:
    bits: np.uint64 = masks[rows[0], word]
    for row in rows:
        bits &= masks[row, word]
    return bits


@inner_loop
def choose_steps(masks: NDArray[np.uint64], rows: NDArray[np.int64], chosen: NDArray[np.uint32]) -> int:
    """List the steps that are in all the given rows of `masks`, of which there is at least one; return how many."""
    count = 0
    for word in range(masks.shape[1]):
        bits = _common_bits(masks, rows, word)
        while bits:
            chosen[count] = 64 * word + np.int64(trailing_zeros(bits))
            count += 1
            bits &= bits - np.uint64(1)
    return count


@inner_loop
def mark_active(kinds: Kinds, active: NDArray[np.bool_]) -> None:
    """Say for each kind whether it runs any step."""
    for kind in range(len(kinds.rows)):
        active[kind] = False
        for word in range(kinds.masks.shape[1]):
            if _common_bits(kinds.masks, kinds.rows[kind], word):
                active[kind] = True
                break


@subroutine
def _plan(kind: int, kinds: Kinds, plans: Plans, step_count: int) -> None:
    if plans.used[0] + step_count > len(plans.chosen):
        for known in range(len(plans.bounds)):
            plans.bounds[known, 0] = 0
        plans.used[0] = 1
    plans.bounds[kind, 0] = plans.used[0]
    plans.used[0] += choose_steps(kinds.masks, kinds.rows[kind], plans.chosen[plans.used[0] :])
    plans.bounds[kind, 1] = plans.used[0]


@inner_loop
def scan(
    steps: StepTable,
    kinds: Kinds,
    plans: Plans,
    state: NDArray[np.int64],
    records: Records,
    found: NDArray[np.int32],
    room: int,
) -> tuple[int, int]:
    """Run the events, noting each firing's event in `found[0]` and rule in `found[1]`.

    Where time goes back, a new sequence starts.

    Stops once there are more than `room` firings, and returns how many events were run and how many firings found.
    """
    bounds, chosen, at, rules = plans.bounds, plans.chosen, found[0], found[1]
    count = 0
    for place in range(len(records)):
        kind, time = records[place]["kind"], records[place]["time"]
        if bounds[kind, 0] == 0:
            _plan(kind, kinds, plans, len(steps[0]))
        if time + CLOCK_SHIFT < state[NOW]:
            for slot in range(len(state)):
                state[slot] = 0
        fired = step(steps, chosen[bounds[kind, 0] : bounds[kind, 1]], state, time, rules[count:])
        if fired > 0:
            for _ in range(fired):
                at[count] = records[place]["event"]
                count += 1
            if count > room:
                return place + 1, count
    return len(records), count
