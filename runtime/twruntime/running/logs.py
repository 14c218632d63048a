"""All logs of a run as one stream of batches, with their rows numbered."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.reading.attributes import Attributes
from twruntime.reading.clocks import ClockState, Years
from twruntime.running.batch import Batch
from twruntime.running.feed import Feed, about_unseen, unseen_features
from twruntime.running.log import ANOTHER_FOLDER, Log, LogState, saved_name
from twruntime.running.logfile import LogFile
from twruntime.running.merging import END, merged
from twruntime.running.pipe import Pipe
from twruntime.running.rejects import Rejects
from twruntime.running.rereading import Survey
from twruntime.source import Reading


class Position(Struct):
    logs: list[LogState] = field(default_factory=list, name="sources")
    next_row: int = 1
    """The first that is neither given out nor set aside."""


class Logs:
    """Reads on from `position`. With a state `folder`, the run may be continued later. `memory` is its budget."""

    def __init__(
        self,
        paths: Sequence[str],
        follow: bool,
        ruleset: Ruleset,
        attributes: Attributes | None,
        rejects: Rejects,
        position: Position,
        folder: Path | None,
        memory: int,
    ) -> None:
        self._position, self._features = position, ruleset.tested_features()
        self.all: list[Log] = []
        self.rows = 0
        """How many this run has read."""
        states = position.logs
        self.is_resumed, known = bool(states), len(states)
        self._rejects, self._has_checked_features = rejects, False
        try:
            for place, path in enumerate(_in_saved_order(paths, [state.path for state in states])):
                is_known = place < known
                if not is_known:
                    states.append(LogState(saved_name(path)))
                log = Log(path, follow, len(paths) == 1, states[place], rejects, folder and folder / f"pipe-{place}")
                self.all.append(log)
                log.feed = log.new_feed(ruleset, attributes, log.state.feed)
                if is_known:
                    log.resume()
            is_planned = not self.is_resumed and self.are_finite and len(paths) > 1
            surveys = self._survey(known, Years(Reading.of(ruleset)), is_planned)
            if is_planned:
                self._plan(surveys, memory)
        except BaseException:
            self.close()
            raise

    @property
    def are_finite(self) -> bool:
        return all(log.is_finite for log in self.all)

    @property
    def feeds(self) -> list[Feed]:
        return [log.feed for log in self.all]

    @property
    def ended(self) -> bool:
        return all(log.ended for log in self.all)

    @property
    def pipes(self) -> list[int]:
        return [log.input.descriptor for log in self.all if isinstance(log.input, Pipe) and not log.ended]

    @property
    def follows(self) -> bool:
        return any(isinstance(log.input, LogFile) and log.input.follow for log in self.all)

    def position(self) -> Position:
        """Not a copy, so it is to be encoded at once."""
        for log in self.all:
            log.update_state()
        return self._position

    def spent_files(self) -> list[Path]:
        """Those that can go once the latest `position` is saved."""
        return [path for log in self.all if log.spool for path in log.spool.spent()]

    def read(self) -> tuple[Batch | None, bool]:
        """The next events, if any are due, and whether all logs have been read as far as they go."""
        open_logs = [log for log in self.all if not log.ended]
        if len(self.all) == 1:
            batch = self._read(self.all[0]) if open_logs else None
            return batch, batch is None
        # The log that is furthest behind is read first. One that has nothing new holds back no other.
        open_logs.sort(key=lambda log: log.state.waiting.clock)
        for passed, log in enumerate(open_logs):
            if (batch := self._read(log)) is not None:
                log.state.waiting.add(self.all.index(log), batch, log.feed.state.layout.line)
                if log.ended:
                    log.state.waiting.floors.clear()
                # At a log's clock, its own events and those of the logs before it have nothing more to wait for.
                ahead = (each for each in open_logs[passed:] if not each.ended)
                clocks = ((each.state.waiting.clock, self.all.index(each) + 1) for each in ahead)
                return self.take_waiting(min(clocks, default=END)), False
        if not self._has_checked_features and any(feed.events for feed in self.feeds):
            self._has_checked_features = True
            if unseen_features(self.feeds):
                self._rejects.report(about_unseen(self.feeds, "no event has had so far"))
        return self.take_waiting(), True

    def take_waiting(self, before: tuple[int, int] = END) -> Batch | None:
        return merged([log.state.waiting for log in self.all], before)

    def feeds_for(self, ruleset: Ruleset, attributes: Attributes | None) -> list[Feed]:
        """Raises InputError if a log lacks a column that these rules need. Changes nothing until `adopt`."""
        return [log.new_feed(ruleset, attributes, log.feed.state) for log in self.all]

    def adopt(self, ruleset: Ruleset, feeds: Sequence[Feed]) -> None:
        for log, feed in zip(self.all, feeds, strict=True):
            log.feed = feed
            log.state.waiting.change_features(self._features, ruleset.tested_features())
        self._features = ruleset.tested_features()

    def close(self) -> None:
        for log in self.all:
            with suppress(OSError):
                log.close()

    def _survey(self, known: int, years: Years, whole: bool) -> list[Survey]:
        """Survey the logs after those that are `known`, each going on from the one before."""
        clocks, surveys = self.all[known - 1].feed.state.times if known else ClockState(), []
        years.last = clocks.last_dated
        for log in self.all[known:]:
            survey, years, clocks = log.feed.survey(years, clocks, whole)
            surveys.append(survey)
        earlier = years.set_back()
        return self._survey(known, earlier, whole) if earlier else surveys

    def _plan(self, surveys: Sequence[Survey], memory: int) -> None:
        """Number the rows of finite files in the order of the arguments, and have them merged in order of time."""
        needs = [survey.waiting_bytes() for survey in surveys]
        if sum(needs) > memory:
            raise InputError(
                f"{self.all[needs.index(max(needs))].origin} is not in time order, and to merge the files takes more "
                f"than the memory budget; sort it by time, give --memory {(sum(needs) >> 20) + 1}M, "
                "or use `timeweaver score`"
            )
        position = self._position
        for log, survey in zip(self.all, surveys, strict=True):
            log.state.waiting.floors = survey.floors()
            if log is not self.all[-1]:
                end = position.next_row + survey.rows
                log.state.reserved, position.next_row = (position.next_row, end), end

    def _read(self, log: Log) -> Batch | None:
        if (read := log.read()) is None:
            return None
        batch, count = read
        self.rows += count
        start, end = log.state.reserved
        reserved = range(start, min(start + count, end))
        fresh = range(self._position.next_row, self._position.next_row + count - len(reserved))
        log.state.reserved, self._position.next_row = (reserved.stop, end), fresh.stop
        rows = [*reserved, *fresh] if reserved else fresh
        batch.rows = rows if len(batch.rows) == count else [rows[place] for place in batch.rows]
        return batch


def _in_saved_order(paths: Sequence[str], saved: Sequence[str]) -> Sequence[str]:
    """New files go last, wherever a glob puts them. Files that were moved are taken in the order given."""
    if len(saved) > len(paths):
        raise InputError(
            f"the state was saved for other inputs ({', '.join(saved)}); name them all, or {ANOTHER_FOLDER}"
        )
    by_name = {saved_name(path): path for path in paths}
    if len(by_name) < len(paths) or not by_name.keys() >= set(saved):
        return paths
    return [by_name[name] for name in dict.fromkeys([*saved, *by_name])]
