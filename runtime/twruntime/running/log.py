"""One log of a run: its file or pipe, the feed that makes events of its bytes, and what is saved of both."""

import os
from pathlib import Path

from msgspec import Struct, field

from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.reading.attributes import Attributes
from twruntime.running.batch import Batch
from twruntime.running.feed import Feed, FeedState
from twruntime.running.logfile import STANDARD_INPUT, LogFile
from twruntime.running.marks import Mark
from twruntime.running.merging import Waiting
from twruntime.running.pipe import Pipe, Spool, is_pipe
from twruntime.running.rejects import Rejects

ANOTHER_FOLDER = "give another --state folder to start afresh"


class LogState(Struct):
    path: str
    mark: Mark | None = None
    """None for a pipe."""
    feed: FeedState = field(default_factory=FeedState)
    waiting: Waiting = field(default_factory=Waiting)
    reserved: tuple[int, int] = (0, 0)
    """The range of row numbers that is left of those set aside for the file."""
    spooled: tuple[int, int] = (0, 0)
    """How far the spool of a pipe has been read."""
    pipe: tuple[int, int] | None = None
    """The device and inode of a pipe, whose writer may outlast the run."""


def saved_name(path: str) -> str:
    return path if path == STANDARD_INPUT else os.path.abspath(path)


class Log:
    """A run that is saved gives a `spool`: the start of the names under which a pipe's bytes may be kept."""

    feed: Feed

    def __init__(
        self, path: str, follow: bool, alone: bool, state: LogState, rejects: Rejects, spool: Path | None
    ) -> None:
        self.origin = "<stdin>" if path == STANDARD_INPUT else path
        self.state, self._path, self._rejects, self._alone = state, path, rejects, alone
        follow &= path != STANDARD_INPUT
        self.input = Pipe(path, follow) if is_pipe(path) else LogFile(path, follow, rejects.report)
        self.spool = Spool(spool, state.spooled) if spool and isinstance(self.input, Pipe) else None
        earlier_pipe, state.pipe = state.pipe, self.input.identity if isinstance(self.input, Pipe) else None
        self._is_same_pipe = earlier_pipe == state.pipe
        self.is_finite = isinstance(self.input, LogFile) and not follow
        self._may_grow = self.is_finite and spool is not None
        self.ended = False

    def new_feed(self, ruleset: Ruleset, attributes: Attributes | None, state: FeedState) -> Feed:
        reread = self.input.lines_again if isinstance(self.input, LogFile) else None
        return Feed(ruleset, self.origin, self._rejects, attributes, state, reread, self.is_finite, self._alone)

    def resume(self) -> None:
        mark, earlier = self.state.mark, self.state.path
        self.state.path = saved_name(self._path)
        if isinstance(self.input, Pipe):
            if mark is None:
                return
        elif mark is not None:
            if self.input.resume(mark):
                return
            if self.input.follow and self.state.path == earlier:
                self._rejects.report(
                    f"{self.origin}: the file was replaced, and the old one is not beside it; "
                    f"any lines after its line {self.state.feed.layout.line:,} are missed"
                )
                self.feed.start_over()
                return
        raise InputError(
            f"{self.origin}: this is not the input that the state was saved for ({earlier}); "
            f"run with --follow if it was rotated, or {ANOTHER_FOLDER}"
        )

    def read(self) -> tuple[Batch, int] | None:
        """As `Feed.read`, or None if nothing has come yet."""
        if self.spool and (replayed := self._replay(self.spool)):
            return replayed
        try:
            data = self.input.read()
        except InputError as error:
            raise InputError(f"{self.origin}: {error}") from None
        if data is None:
            return None
        if data:
            if self.spool:
                self.spool.add(data)
            return self.feed.read(data)
        last = self.feed.finish(self._may_grow)
        if isinstance(self.input, LogFile) and self.input.turn():
            self.feed.start_over()
        else:
            self.ended = True
        return last

    def update_state(self) -> None:
        self.state.feed = self.feed.state
        self.state.mark = self.input.mark if isinstance(self.input, LogFile) else None
        if self.spool:
            self.state.spooled = self.spool.cut()

    def close(self) -> None:
        self.input.close()
        if self.spool:
            self.spool.close()

    def _replay(self, spool: Spool) -> tuple[Batch, int] | None:
        while (data := spool.replay()) is not None:
            try:
                if data:
                    return self.feed.read(data)
                self.feed.start_over(self._is_same_pipe)
            except InputError as error:
                # What ended the last run must not end every later one.
                self._rejects.report(f"skipping the input that ended the last run: {error}")
                spool.skip_pipe()
        return None
