"""Training events arranged for trying many patterns, one at a time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Events, Flags, Indices, Times
from twruntime.matching.jit import StepTable, inner_loop, read_only, step, step_table, trailing_zeros
from twruntime.matching.kernel import CLOCK_SHIFT, MATCHED, POSITION
from twruntime.matching.lowering import Program
from twruntime.model import Condition, Pattern, Test

Bits = NDArray[np.uint64]

_CACHE_BYTES = 256 * 2**20
_NEVER = 1 << 62
_PLANNED_TESTS = 8


class Matches(NamedTuple):
    """Where a pattern fires, and how long the shortest match there is. One run thus serves every shorter duration."""

    events: Indices
    spans: Times

    def within(self, duration: int) -> Indices:
        return self.events[self.spans <= duration]


def pack(flags: Flags) -> Bits:
    packed = np.zeros(len(flags) // 64 + 1, "<u8")
    packed.view(np.uint8)[: (len(flags) + 7) // 8] = np.packbits(flags, bitorder="little")
    return packed


class Corpus:
    """Events in sequence order, with a bit set per test so that a pattern visits only the events that it can use."""

    def __init__(self, events: Events) -> None:
        self.events = events
        self._everything = pack(np.ones(len(events), np.bool_))
        self.sequences = read_only(events.times), read_only(events.entities.codes)
        self._holding = lru_cache(max(64, _CACHE_BYTES // self._everything.nbytes))(self._find_holding)

    def _find_holding(self, condition: Condition) -> Bits:
        return pack(self.events.passing((condition,)))

    def passing(self, test: Test) -> Bits:
        bits = self._everything
        for condition in test:
            bits = bits & self._holding(condition)
        return bits

    def ages(self, test: Test, events: Indices) -> Times:
        """For each of these events, the time since an earlier one of its sequence passed the test."""
        times, entities = self.sequences
        passing = np.flatnonzero(np.unpackbits(self.passing(test).view(np.uint8), bitorder="little").view(np.bool_))
        latest = np.append(-1, passing)[np.searchsorted(passing, events)]
        return np.where((latest >= 0) & (entities[latest] == entities[events]), times[events] - times[latest], _NEVER)

    def matches(self, pattern: Pattern) -> Matches:
        program = Program([pattern])
        numbers = {test: number for number, test in enumerate(dict.fromkeys(program.tests))}
        tests = np.array([self.passing(test) for test in numbers])
        step_tests = np.array([numbers[test] for test in program.tests])
        state = np.zeros(program.state_size, np.int64)
        plans = np.zeros((1 << min(len(tests), _PLANNED_TESTS), len(step_tests) + 1), np.uint32)
        found = np.empty((2, int(np.bitwise_count(np.bitwise_or.reduce(tests)).sum()) + 1), np.int64)
        count = _run(step_table(program), step_tests, tests, self.sequences, state, plans, found)
        return Matches(found[0, :count], found[1, :count])


@inner_loop
def _run(
    steps: StepTable,
    step_tests: NDArray[np.int64],
    tests: Bits,
    sequences: tuple[Times, NDArray[np.uint32]],
    state: NDArray[np.int64],
    plans: NDArray[np.uint32],
    found: NDArray[np.int64],
) -> int:
    """`plans[p]` gets the steps of an event that passes the tests in the bit set `p`, after their number."""
    times, entities = sequences
    count, entity = 0, -1
    for word in range(tests.shape[1]):
        wanted = np.uint64(0)
        for test in range(len(tests)):
            wanted |= tests[test, word]
        while wanted:
            bit = trailing_zeros(wanted)
            wanted &= wanted - np.uint64(1)
            event = 64 * word + int(np.int64(bit))
            if entities[event] != entity:
                entity = entities[event]
                for slot in range(len(state)):
                    state[slot] = 0
            passed = np.uint64(0)
            for test in range(min(len(tests), _PLANNED_TESTS)):
                passed |= (tests[test, word] >> bit & np.uint64(1)) << np.uint64(test)
            plan = plans[passed]
            if not plan[0] or len(tests) > _PLANNED_TESTS:
                plan[0] = 0
                for index in range(len(step_tests)):
                    if tests[step_tests[index], word] >> bit & np.uint64(1):
                        plan[0] += 1
                        plan[plan[0]] = index
            # Skipped events still count towards adjacency.
            state[POSITION], state[MATCHED] = event, 0
            fires = step(steps, plan[1 : 1 + plan[0]], state, times[event], found[0, count:])
            found[0, count], found[1, count] = event, times[event] + CLOCK_SHIFT - state[MATCHED]
            count += fires
    return count
