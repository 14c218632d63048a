"""Training events arranged for trying many patterns, one at a time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from twlearn.events import Events, Flags, Indices, Times
from twruntime.jit import StepTable, inner_loop, read_only, step, step_table
from twruntime.kernel import CLOCK_SHIFT, MATCHED, POSITION
from twruntime.lowering import Program
from twruntime.model import Condition, Pattern, Test

Bits = NDArray[np.uint64]

_CACHE_BYTES = 256 * 2**20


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
        self._sequences = read_only(events.times), read_only(events.entities.codes)
        self._holding = lru_cache(max(64, _CACHE_BYTES // self._everything.nbytes))(self._find_holding)

    def _find_holding(self, condition: Condition) -> Bits:
        return pack(self.events.passing((condition,)))

    def passing(self, test: Test) -> Bits:
        bits = self._everything
        for condition in test:
            bits = bits & self._holding(condition)
        return bits

    def matches(self, pattern: Pattern) -> Matches:
        program = Program([pattern])
        numbers = {test: number for number, test in enumerate(dict.fromkeys(program.tests))}
        tests = np.array([self.passing(test) for test in numbers])
        step_tests = np.array([numbers[test] for test in program.tests])
        state, scratch = np.zeros(program.state_size, np.int64), np.empty((2, len(step_tests)), np.uint32)
        found = np.empty((2, len(self.events)), np.int64)
        count = _run(step_table(program), step_tests, tests, self._sequences, state, scratch, found)
        return Matches(found[0, :count].copy(), found[1, :count].copy())


@inner_loop
def _run(
    steps: StepTable,
    step_tests: NDArray[np.int64],
    tests: Bits,
    sequences: tuple[Times, NDArray[np.uint32]],
    state: NDArray[np.int64],
    scratch: NDArray[np.uint32],
    found: NDArray[np.int64],
) -> int:
    times, entities = sequences
    chosen, fired = scratch[0], scratch[1]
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
            size = 0
            for index in range(len(step_tests)):
                chosen[size] = index
                size += int(np.int64(tests[step_tests[index], word] >> bit & np.uint64(1)))
            # Skipped events still count towards adjacency.
            state[POSITION], state[MATCHED] = event, 0
            fires = step(steps, chosen[:size], state, times[event], fired)
            found[0, count], found[1, count] = event, times[event] + CLOCK_SHIFT - state[MATCHED]
            count += fires
    return count
