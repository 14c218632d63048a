"""Which events make up a match."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from twlearn.events import Events, Indices
from twlearn.explanation.tracing import last_match, latest_starts
from twruntime.durations import MAX_DURATION
from twruntime.matching import kernel
from twruntime.matching.jit import StepTable, step_table
from twruntime.matching.lowering import Program
from twruntime.model import Group, Pattern, Test


class Match(NamedTuple):
    """Of the matches that end at the event `last`, one that starts latest. It takes `span` microseconds."""

    first: int
    last: int
    span: int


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
        return self.start + int(self._events.times.searchsorted(time))

    def passing(self, test: Test, start: int, stop: int) -> Indices:
        if test not in self._passing:
            self._passing[test] = self.start + np.flatnonzero(self._events.passing(test))
        indices = self._passing[test]
        return indices[indices.searchsorted(start) : indices.searchsorted(stop)]


class Tracer:
    """Matches groups and their links, however long they take."""

    def __init__(self, groups: tuple[Group, ...], stretch: Stretch) -> None:
        self._stretch = stretch
        self._pattern = Pattern(MAX_DURATION, groups)
        self._numbers = {test: number for number, test in enumerate(dict.fromkeys(self._pattern.tests()))}

    def matches(self, start: int, stop: int) -> list[Match]:
        """A match for each of these events at which one ends, made of these events only."""
        stretch = self._stretch
        # Most rules of a large ruleset fail here, before they are lowered.
        needed = (member for group in self._pattern.groups for member in group.members)
        if any(len(stretch.passing(member.test, start, stop)) < member.count for member in needed):
            return []
        events, passed = self._passed(start, stop)
        starts = latest_starts(*self._tables, events, passed)
        ends = zip(starts[starts >= 0].tolist(), events[starts >= 0].tolist(), strict=True)
        return [Match(first, last, stretch.time(last) - stretch.time(first)) for first, last in ends]

    def events_of(self, match: Match) -> list[int]:
        found: list[int] = []
        program = self._program
        for event, step in last_match(*self._tables, *self._passed(match.first, match.last + 1)):
            if program.steps[step][0] == kernel.DELAY:
                # A ring shows only its first and its last event.
                between = self._stretch.passing(program.tests[step], event + 1, found[-1])
                found += between[::-1][: program.limits[step] - 1].tolist()
            found.append(event)
        return found[::-1]

    @cached_property
    def _program(self) -> Program:
        return Program([self._pattern])

    @cached_property
    def _tables(self) -> tuple[StepTable, Indices, int]:
        tests = np.array([self._numbers[test] for test in self._program.tests], np.int64)
        return step_table(self._program), tests, self._program.state_size

    def _passed(self, start: int, stop: int) -> tuple[Indices, Indices]:
        """Each event, once for each test that it passes, and the numbers of those tests."""
        passing = [self._stretch.passing(test, start, stop) for test in self._numbers]
        events = np.concatenate(passing)
        order = np.argsort(events, kind="stable")
        return events[order], np.repeat(np.arange(len(passing)), list(map(len, passing)))[order]


def stretch_of(events: Events, entity: int, start: int, end: int) -> Stretch:
    """The entity's events from the time `start` to the time `end`, both included."""
    codes, code = events.entities.codes, np.uint32(entity)
    first, stop = int(np.searchsorted(codes, code)), int(np.searchsorted(codes, code, "right"))
    offsets = np.searchsorted(events.times[first:stop], [start, end + 1]).tolist()
    return Stretch(events, first + offsets[0], first + offsets[1])
