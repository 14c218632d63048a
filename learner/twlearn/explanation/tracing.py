"""Two ways to watch the production kernel run one pattern.

Both take the events that pass a test as two arrays: event `events[i]` passes the test numbered `passed[i]`, and
`events` ascends. Step `s` of the pattern runs on the test numbered `tests[s]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Indices
from twruntime.matching.jit import StepTable, jit, step, subroutine
from twruntime.matching.kernel import ADVANCE, CLOCK_SHIFT, DELAY, MATCHED, POSITION


@jit
def latest_starts(steps: StepTable, tests: Indices, state_size: int, events: Indices, passed: Indices) -> Indices:
    """Where a match ends at `events[i]`, the latest event at which one starts, for one such `i`; and elsewhere -1.

    The kernel only compares start times, so an event's index can stand for its time.
    """
    state, fired = np.zeros(state_size, np.int64), np.zeros(1, np.int32)
    chosen, last_passed_by = np.zeros(len(tests), np.uint32), np.zeros(len(tests), np.int64)
    starts = np.zeros(len(events), np.int64)
    for at in range(len(events)):
        count = _choose(tests, events, passed, at, last_passed_by, chosen)
        state[POSITION], state[MATCHED] = events[at], 0
        step(steps, chosen[:count], state, events[at], fired)
        starts[at] = state[MATCHED] - CLOCK_SHIFT if state[MATCHED] else -1
    return starts


@jit
def last_match(
    steps: StepTable, tests: Indices, state_size: int, events: Indices, passed: Indices
) -> list[tuple[int, int]]:
    """The (event, step) of each move of the match that ends last, from its end to its start.

    All events get the same time. A slot then changes only when a partial match first reaches it, so the moves are few.
    """
    state, fired = np.zeros(state_size, np.int64), np.zeros(1, np.int32)
    chosen, last_passed_by = np.zeros(len(tests), np.uint32), np.zeros(len(tests), np.int64)
    moves, filled_by = [(0, 0, 0)], np.zeros(state_size, np.int64)  # Move 0 stands for the start of every match.
    for at in range(len(events)):
        state[MATCHED] = 0
        for place in range(_choose(tests, events, passed, at, last_passed_by, chosen)):
            number: Any = np.int64(chosen[place])
            action, source, target = steps[0][number, 0], steps[0][number, 1], np.int64(steps[0][number, 2])
            # A ring keeps the start that has entered it in its second slot.
            watched = target + 1 if action == DELAY else target
            was_empty = state[watched] == 0
            state[POSITION] = events[at]
            step(steps, chosen[place : place + 1], state, np.int64(0), fired)
            if was_empty and state[watched] and (action == ADVANCE or action == DELAY):  # noqa: SIM109
                moves.append((events[at], number, filled_by[source]))
                filled_by[target] = len(moves) - 1
    path, move = [], filled_by[MATCHED]
    while move:
        event, taken, move = moves[move]
        path.append((event, taken))
    return path


@subroutine
def _choose(
    tests: Indices, events: Indices, passed: Indices, at: int, last_passed_by: Indices, chosen: NDArray[np.uint32]
) -> int:
    """Note one test that an event passes. If that is its last, list the event's steps in `chosen` and count them."""
    mark = events[at] + 1
    last_passed_by[passed[at]] = mark
    if at + 1 < len(events) and events[at + 1] == events[at]:
        return 0
    count = 0
    for number in range(len(tests)):
        chosen[count] = number
        count += last_passed_by[tests[number]] == mark
    return count
