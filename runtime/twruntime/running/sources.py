"""All inputs of a run as one stream of batches, with their rows numbered."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, field

from twruntime.errors import InputError
from twruntime.instants import MAX_TIME
from twruntime.model import Ruleset
from twruntime.reading.attributes import Attributes
from twruntime.running.feed import Batch, Feed, FeedState
from twruntime.running.inputs import STANDARD_INPUT, LogFile, Pipe, open_input
from twruntime.running.marks import Mark
from twruntime.running.merging import Waiting, merged
from twruntime.running.rejects import Rejects

_ANOTHER_FOLDER = "give another --state folder to start afresh"


class SourceState(Struct):
    path: str
    mark: Mark | None = None
    """None for a pipe."""
    feed: FeedState = field(default_factory=FeedState)
    waiting: Waiting = field(default_factory=Waiting)
    reserved: tuple[int, int] = (0, 0)
    """The range of row numbers that is left of those set aside for the file."""


class Position(Struct):
    sources: list[SourceState] = []
    next_row: int = 1
    """The first that is neither given out nor set aside."""


class Source:
    def __init__(self, path: str, follow: bool, alone: bool, state: SourceState, rejects: Rejects) -> None:
        self.origin = "<stdin>" if path == STANDARD_INPUT else path
        self.state, self._rejects, self._alone = state, rejects, alone
        self.input = open_input(path, follow, rejects.report)
        self.is_finite = isinstance(self.input, LogFile) and not self.input.follow
        self.ended = False
        self.feed: Feed

    def new_feed(self, ruleset: Ruleset, attributes: Attributes | None, state: FeedState) -> Feed:
        reread = self.input.lines_again if isinstance(self.input, LogFile) else None
        return Feed(ruleset, self.origin, self._rejects, attributes, state, reread, self.is_finite, self._alone)

    def resume(self, path: str) -> None:
        mark, earlier_path = self.state.mark, self.state.path
        if isinstance(self.input, Pipe) and mark is None:
            self.feed.start_over()
        elif isinstance(self.input, Pipe) or mark is None or not self.input.resume(mark):
            if self.is_finite or path != earlier_path or isinstance(self.input, Pipe) or mark is None:
                raise InputError(
                    f"{self.origin}: this is not the input that the state was saved for ({earlier_path}); "
                    f"run with --follow if it was rotated, or {_ANOTHER_FOLDER}"
                )
            self._rejects.report(
                f"{self.origin}: the file was replaced, and the old one is not beside it; "
                f"any lines after its line {self.state.feed.layout.line:,} are missed"
            )
            self.feed.start_over()
        self.state.path = path

    def read(self, may_grow: bool) -> tuple[Batch, int] | None:
        """None if nothing has come yet."""
        try:
            data = self.input.read()
        except InputError as error:
            raise InputError(f"{self.origin}: {error}") from None
        if data is None:
            return None
        if data:
            return self.feed.read(data)
        last = self.feed.finish(may_grow and self.is_finite)
        if isinstance(self.input, LogFile) and self.input.turn():
            self.feed.start_over()
        else:
            self.ended = True
        return last


class Sources:
    """With a `position`, even a new one, the run may be continued later."""

    def __init__(
        self,
        paths: Sequence[str],
        follow: bool,
        ruleset: Ruleset,
        attributes: Attributes | None,
        rejects: Rejects,
        position: Position | None,
    ) -> None:
        self._is_saved, self._position = position is not None, position or Position()
        self._features = ruleset.tested_features()
        self.all: list[Source] = []
        self.rows = 0
        """How many this run has read."""
        states = self._position.sources
        self.is_resumed = bool(states)
        if len(states) > len(paths):
            names = ", ".join(state.path for state in states)
            raise InputError(f"the state was saved for other inputs ({names}); name them all, or {_ANOTHER_FOLDER}")
        try:
            for place, path in enumerate(paths):
                whole_path = path if path == STANDARD_INPUT else os.path.abspath(path)
                is_known = place < len(states)
                if not is_known:
                    states.append(SourceState(whole_path))
                source = Source(path, follow, len(paths) == 1, states[place], rejects)
                self.all.append(source)
                source.feed = source.new_feed(ruleset, attributes, source.state.feed)
                if is_known:
                    source.resume(whole_path)
            if not self.is_resumed and all(source.is_finite for source in self.all):
                self._reserve_rows()
        except BaseException:
            self.close()
            raise

    @property
    def ended(self) -> bool:
        return all(source.ended for source in self.all)

    @property
    def pipes(self) -> list[int]:
        return [each.input.descriptor for each in self.all if isinstance(each.input, Pipe) and not each.ended]

    @property
    def follows(self) -> bool:
        return any(isinstance(source.input, LogFile) and source.input.follow for source in self.all)

    def position(self) -> Position:
        """Not a copy, so it is to be encoded at once."""
        for source in self.all:
            source.state.feed = source.feed.state
            source.state.mark = source.input.mark if isinstance(source.input, LogFile) else None
        return self._position

    def read(self) -> tuple[Batch | None, bool]:
        """The next events, if any are due, and whether all inputs have been read as far as they go."""
        open_sources = [source for source in self.all if not source.ended]
        if len(self.all) == 1:
            batch = self._read(self.all[0]) if open_sources else None
            return batch, batch is None
        logs = [source.state.waiting for source in self.all]
        # The log that is furthest behind is read first. One that has nothing new holds back no other.
        open_sources.sort(key=lambda source: source.state.waiting.clock)
        for passed, source in enumerate(open_sources):
            if (batch := self._read(source)) is not None:
                source.state.waiting.add(self.all.index(source), batch)
                clocks = (each.state.waiting.clock for each in open_sources[passed:] if not each.ended)
                return merged(logs, min(clocks, default=MAX_TIME + 1)), False
        return self.drain(), True

    def drain(self) -> Batch | None:
        return merged([source.state.waiting for source in self.all], MAX_TIME + 1)

    def feeds_for(self, ruleset: Ruleset, attributes: Attributes | None) -> list[Feed]:
        """Raises InputError if an input lacks a column that these rules need. Changes nothing until `adopt`."""
        return [source.new_feed(ruleset, attributes, source.feed.state) for source in self.all]

    def adopt(self, ruleset: Ruleset, feeds: Sequence[Feed]) -> None:
        for source, feed in zip(self.all, feeds, strict=True):
            source.feed = feed
            source.state.waiting.change_features(self._features, ruleset.tested_features())
        self._features = ruleset.tested_features()

    def close(self) -> None:
        for source in self.all:
            with suppress(OSError):
                source.input.close()

    def _reserve_rows(self) -> None:
        """Rows count in the order of the arguments, so all files but the last are counted beforehand."""
        position = self._position
        for source in self.all[:-1]:
            if isinstance(source.input, LogFile):
                end = position.next_row + source.feed.count_rows(source.input.lines_again())
                source.state.reserved, position.next_row = (position.next_row, end), end

    def _read(self, source: Source) -> Batch | None:
        if (read := source.read(self._is_saved)) is None:
            return None
        batch, count = read
        self.rows += count
        start, end = source.state.reserved
        reserved = range(start, min(start + count, end))
        fresh = range(self._position.next_row, self._position.next_row + count - len(reserved))
        source.state.reserved, self._position.next_row = (reserved.stop, end), fresh.stop
        rows = [*reserved, *fresh] if reserved else fresh
        batch.rows = rows if len(batch.rows) == count else [rows[place] for place in batch.rows]
        return batch
