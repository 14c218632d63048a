"""Puts the events of several logs into one order of time, as far as all of them have been read."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import repeat

from msgspec import Struct

from twruntime.instants import MIN_TIME
from twruntime.running.batch import Batch

MOST_WAITING = 20_000
"""For each log. Only the events of a clock that is far ahead wait for long."""

_CLOCK_SAMPLE = 31

Event = tuple[int, int, int, str, tuple[str | None, ...], str, int, bytes]
"""Time, the log's place, row, entity, values, origin, line number and line. So events sort as `score` takes them."""


class Waiting(Struct):
    """The events of one log that others may still precede."""

    events: list[Event] = []
    latest: list[int] = []
    """The times on its latest lines."""

    @property
    def clock(self) -> int:
        """How far the log has been read. A median, so that a few wrong times neither hold it back nor rush it."""
        return sorted(self.latest)[(len(self.latest) - 1) // 2] if self.latest else MIN_TIME

    def add(self, place: int, batch: Batch) -> None:
        values = zip(*batch.columns, strict=True) if batch.columns else repeat(())
        fields = batch.rows, batch.entities, values, batch.origins, batch.numbers, batch.lines
        self.events += zip(batch.times, repeat(place), *fields, strict=False)
        self.events.sort()
        self.latest = (self.latest + batch.times[-_CLOCK_SAMPLE:])[-_CLOCK_SAMPLE:]

    def change_features(self, old: Sequence[str], new: Sequence[str]) -> None:
        self.events = [
            (*event[:4], tuple(map(dict(zip(old, event[4], strict=True)).get, new)), *event[5:])
            for event in self.events
        ]


def merged(logs: Sequence[Waiting], before: int) -> Batch | None:
    """Take out the events that are earlier than `before`, and those for which there is no more room."""
    events: list[Event] = []
    for log in logs:
        count = max(bisect_left(log.events, (before,)), len(log.events) - MOST_WAITING)
        events += log.events[:count]
        del log.events[:count]
    if not events:
        return None
    events.sort()
    times, _, rows, entities, values, origins, numbers, lines = zip(*events, strict=True)
    columns = list(map(list, zip(*values, strict=True)))
    return Batch(rows, list(entities), list(times), columns, origins, numbers, lines)
