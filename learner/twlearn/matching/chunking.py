"""Matching events that come in time order, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from twlearn.events import Column, Events
from twlearn.matching.firings import Firings, find_firings
from twlearn.reading.chunks import NeedsWholeInputError
from twlearn.reading.columns import concatenate_columns
from twruntime.model import Ruleset


class ChunkMatcher:
    """Gives the firings that `find_firings` would on all the chunks joined, but keeps only the rules' horizon."""

    def __init__(self, ruleset: Ruleset) -> None:
        self._ruleset = ruleset
        self._horizon = max((rule.pattern.horizon for rule in ruleset.rules), default=0)
        self._recent: Events | None = None

    def feed(self, chunk: Events) -> Firings:
        """The firings at the chunk's events, by their index in it. Each chunk may have codes of its own.

        Raises NeedsWholeInputError, and takes nothing in, if time goes backwards.
        """
        if not len(chunk):
            return Firings(np.zeros(0, np.int64), np.zeros(0, np.int64))
        recent, times = self._recent, chunk.times
        falls = times[1:] < times[:-1]
        if (starts_early := recent is not None and times[0] < recent.times[-1]) or falls.any():
            row = chunk.rows_at(np.array([0 if starts_early else falls.argmax() + 1]))[0]
            raise NeedsWholeInputError(f"the events are not in time order at row {row:,}")
        if recent is None:
            self._recent = self._latest(chunk)
            return find_firings(self._ruleset, chunk)
        # Earlier events matter only to the chunk's head, so the rest need not be copied.
        head = int(np.searchsorted(times, recent.times[-1] + self._horizon, "right"))
        if 2 * head > len(chunk):
            head = len(chunk)
        seam = join_events([recent, _stretch(chunk, 0, head)])
        at, rules = _from(find_firings(self._ruleset, seam), len(recent))
        if head == len(chunk):
            self._recent = self._latest(seam)
            return Firings(at - len(recent), rules)
        self._recent = self._latest(chunk)
        rest = _from(find_firings(self._ruleset, chunk), head)
        return Firings(np.concatenate([at - len(recent), rest.events]), np.concatenate([rules, rest.rules]))

    def match(self, chunks: Iterable[Events]) -> Iterator[tuple[Events, Firings]]:
        """Feed all chunks, joining those that are small beside the horizon, so that the time stays linear."""
        waiting: list[Events] = []
        for chunk in chunks:
            waiting.append(chunk)
            if sum(map(len, waiting)) >= 2 * len(self._recent or ()):
                joined, waiting = join_events(waiting), []
                yield joined, self.feed(joined)
        if waiting:
            joined = join_events(waiting)
            yield joined, self.feed(joined)

    def _latest(self, events: Events) -> Events:
        return _stretch(events, int(np.searchsorted(events.times, events.times[-1] - self._horizon)), len(events))


def join_events(parts: Sequence[Events]) -> Events:
    if len(parts) == 1:
        return parts[0]
    return Events(
        np.concatenate([part.times for part in parts]),
        concatenate_columns([part.entities for part in parts]),
        {name: concatenate_columns([part.columns[name] for part in parts]) for name in parts[0].columns},
        np.concatenate([part.rows_at(np.arange(len(part))) for part in parts]),
        parts[-1].reading,
    )


def _from(firings: Firings, start: int) -> Firings:
    first = np.searchsorted(firings.events, start)
    return Firings(firings.events[first:], firings.rules[first:])


def _stretch(events: Events, start: int, stop: int) -> Events:
    part = events.take(np.arange(start, stop))
    columns = {name: _without_unused(column) for name, column in part.columns.items()}
    return Events(part.times, _without_unused(part.entities), columns, part.rows, part.reading)


def _without_unused(column: Column) -> Column:
    """Or else the values of every chunk so far would pile up."""
    if len(column.values) <= len(column.codes):
        return column
    used, codes = np.unique(column.codes, return_inverse=True)
    return Column(codes.astype(np.uint32), [column.values[code] for code in used.tolist()])
