"""Which events make up a match, found by watching the production kernel run.

The kernel only compares start times and moves them between slots. Here an event's position stands for its time, and
each start that an event moves is replaced by an equal number that remembers the event.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twlearn.events import Events, Indices
from twruntime.durations import MAX_DURATION
from twruntime.matching import kernel
from twruntime.matching.lowering import Program
from twruntime.model import Group, Pattern, Test


class _Start(int):
    """The start of a partial match, which `event` took over from `earlier` by the kernel's step number `step`."""

    earlier: int
    event: int
    step: int


@dataclass(frozen=True)
class Match:
    """Of the matches that end at `last`, one that starts latest."""

    first: int
    last: int
    span: int
    start: _Start


class Stretch:
    """Consecutive events of one entity, from a table in sequence order. Indices are those of the table."""

    def __init__(self, events: Events, start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        self._times = events.times
        self._events = events.take(np.arange(start, stop))
        self._passing: dict[Test, Indices] = {}

    def time(self, index: int) -> int:
        return int(self._times[index])

    def index_at(self, time: int) -> int:
        """The first event at this time or later."""
        return self.start + int(np.searchsorted(self._events.times, time))

    def passing(self, test: Test, start: int, stop: int) -> Indices:
        if test not in self._passing:
            self._passing[test] = self.start + np.flatnonzero(self._events.passing(test))
        indices = self._passing[test]
        return indices[np.searchsorted(indices, start) : np.searchsorted(indices, stop)]


class Tracer:
    """Matches groups and their links, however long they take."""

    def __init__(self, groups: tuple[Group, ...], stretch: Stretch) -> None:
        self._stretch = stretch
        self._program = program = Program([Pattern(MAX_DURATION, groups)])
        delays = zip(program.steps, program.limits, strict=True)
        self._counts = {step[2]: limit + 1 for step, limit in delays if step[0] == kernel.DELAY}

    def matches(self, start: int, stop: int) -> Iterator[Match]:
        """A match for each of these events at which one ends, made of these events only."""
        program, stretch = self._program, self._stretch
        steps, state, fired = (program.steps, program.limits), [0] * program.state_size, [0]
        for event, chosen, advances in self._plans(start, stop):
            state[kernel.POSITION], state[kernel.MATCHED] = event, 0
            before = [state[slot] for slot in advances]
            fires = kernel.step(steps, chosen, state, event, fired)
            for (slot, step), known in zip(advances.items(), before, strict=True):
                if state[slot] is not known and state[slot]:
                    moved = _Start(state[slot])
                    moved.earlier, moved.event, moved.step = state[slot], event, step
                    state[slot] = moved
            if fires and isinstance(whole := state[kernel.MATCHED], _Start):
                first = whole - kernel.CLOCK_SHIFT
                yield Match(first, event, stretch.time(event) - stretch.time(first), whole)

    def events_of(self, match: Match) -> list[int]:
        found: list[int] = []
        start: int = match.start
        while isinstance(start, _Start):
            step, event, start = start.step, start.event, start.earlier
            found.append(event)
            if count := self._counts.get(self._program.steps[step][1]):
                # A ring shows only its last event. The earliest that passes keeps any link to the group before.
                after = start.event + 1 if isinstance(start, _Start) else match.first
                passing = self._stretch.passing(self._program.tests[step], after, event).tolist()
                found += [passing[0], *passing[2 - count :]]
        return sorted(found)

    def _plans(self, start: int, stop: int) -> Iterator[tuple[int, list[int], dict[int, int]]]:
        """Each event that passes a test, its steps, and for each slot that it may advance, a step that does so."""
        program = self._program
        bits = {test: 1 << number for number, test in enumerate(dict.fromkeys(program.tests))}
        kinds: dict[int, int] = {}
        for test, bit in bits.items():
            for event in self._stretch.passing(test, start, stop).tolist():
                kinds[event] = kinds.get(event, 0) | bit
        plans = {}
        for kind in set(kinds.values()):
            chosen = [step for step, test in enumerate(program.tests) if bits[test] & kind]
            plans[kind] = chosen, {program.steps[n][2]: n for n in chosen if program.steps[n][0] == kernel.ADVANCE}
        return ((event, *plans[kinds[event]]) for event in sorted(kinds))


def stretch_of(events: Events, entity: int, start: int, end: int) -> Stretch:
    """The entity's events from the time `start` to the time `end`, both included."""
    codes, code = events.entities.codes, np.uint32(entity)
    first, stop = int(np.searchsorted(codes, code)), int(np.searchsorted(codes, code, "right"))
    offsets = np.searchsorted(events.times[first:stop], [start, end + 1]).tolist()
    return Stretch(events, first + offsets[0], first + offsets[1])
