"""Puts the events of several logs into one order of time, as far as all of them have been read."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

from msgspec import Struct

from twruntime.instants import MAX_TIME, MIN_TIME
from twruntime.running.batch import Batch

MOST_WAITING = 20_000
"""For each log that was not surveyed. Only the events of a clock that is far ahead wait for long."""

END = MAX_TIME + 1, 0

_CLOCK_SAMPLE = 31
_TIME = itemgetter(0)
"""Sorting is stable, so this key does for events that are listed by log and row, and is quicker than their tuples."""

Event = tuple[int, int, int, str, tuple[str | None, ...], str, int, bytes]
"""Time, the log's place, row, entity, values, origin, line number and line. So events sort as `score` takes them."""


class Waiting(Struct):
    """The events of one log that others may still precede."""

    events: list[Event] = []
    latest: list[int] = []
    """The times on its latest lines."""
    floors: list[tuple[int, int]] = []
    """What is still ahead of the `Survey.floors` of a finite file."""
    unsorted: list[Event] = []
    earliest_unsorted: int = END[0]
    """Sorting waits until one of them is due, since in a file that is sorted by entity nearly all events wait."""

    @property
    def clock(self) -> int:
        """How far the log has been read. Without a survey a median, which a few wrong times do not move."""
        if self.floors:
            return self.floors[-1][1]
        return sorted(self.latest)[(len(self.latest) - 1) // 2] if self.latest else MIN_TIME

    def add(self, place: int, batch: Batch, last_line: int) -> None:
        while self.floors and self.floors[-1][0] <= last_line:
            self.floors.pop()
        values = zip(*batch.columns, strict=True) if batch.columns else repeat(())
        fields = batch.rows, batch.entities, values, batch.origins, batch.numbers, batch.lines
        self.unsorted += zip(batch.times, repeat(place), *fields, strict=False)
        self.earliest_unsorted = min(self.earliest_unsorted, min(batch.times, default=END[0]))
        self.latest = (self.latest + batch.times[-_CLOCK_SAMPLE:])[-_CLOCK_SAMPLE:]

    def sort(self) -> None:
        self.events += self.unsorted
        self.events.sort(key=_TIME)
        self.unsorted, self.earliest_unsorted = [], END[0]

    def change_features(self, old: Sequence[str], new: Sequence[str]) -> None:
        self.sort()
        self.events = [
            (*event[:4], tuple(map(dict(zip(old, event[4], strict=True)).get, new)), *event[5:])
            for event in self.events
        ]


def merged(logs: Sequence[Waiting], before: tuple[int, int]) -> Batch | None:
    """Take out the events that come `before` a time and a log's place, and those for which there is no more room."""
    events: list[Event] = []
    is_surveyed = any(log.floors for log in logs)
    for log in logs:
        if log.earliest_unsorted <= before[0] or not is_surveyed:
            log.sort()
        count = max(bisect_left(log.events, before), 0 if is_surveyed else len(log.events) - MOST_WAITING)
        events += log.events[:count]
        del log.events[:count]
    if not events:
        return None
    events.sort(key=_TIME)
    times, _, rows, entities, values, origins, numbers, lines = _columns(events)
    return Batch(rows, entities, times, _columns(values), origins, numbers, lines)


def _columns(rows: Sequence[tuple[Any, ...]]) -> list[list[Any]]:
    """`zip(*rows)` would make an iterator for each row, and keep the garbage collector busy."""
    return [list(map(itemgetter(place), rows)) for place in range(len(rows[0]))]
