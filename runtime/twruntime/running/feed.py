"""From the bytes of one log to its events. A line that cannot be used is rejected, and the feed goes on."""

from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing, suppress
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from twruntime.errors import AmbiguousDateError, InputError
from twruntime.model import Ruleset
from twruntime.reading.attributes import Attributes
from twruntime.reading.blocks import BlockReader
from twruntime.reading.clocks import ClockState, Years
from twruntime.reading.columns import ABSENT, KeyFinder
from twruntime.reading.daynumbers import TIMES_CHECKED, refuse_day_numbers
from twruntime.reading.dialects import MOST_TITLE_LINES
from twruntime.reading.duplicates import Duplicates
from twruntime.reading.jsonlines import decode_line
from twruntime.reading.layouts import Layout, LayoutState
from twruntime.reading.lettercase import CaseWatch
from twruntime.reading.lines import LineSplitter
from twruntime.reading.records import Record, RecordReader, no_such_column
from twruntime.running.batch import Batch
from twruntime.running.framing import Framer
from twruntime.running.rejects import NO_ENTITY, UNREADABLE, Rejects
from twruntime.running.rereading import Survey, proved_date_order
from twruntime.source import Reading

_EVENTS_BEFORE_WARNING = 1_000
_FEWEST_LINES_IN_BLOCK = 4


class FeedState(Struct):
    splitter: LineSplitter = field(default_factory=LineSplitter)
    layout: LayoutState = field(default_factory=LayoutState)
    times: ClockState = ClockState()
    date_order: str | None = None
    """The one that the file has proved."""
    duplicates: bytearray = field(default_factory=bytearray)
    took_unfinished: bool = False
    """Whether the last line was read without its end, which may yet come."""
    cut: bytes = b""
    """The start of a line that a stop cut off, and whose rest may still be in the pipe."""


class Feed:
    """Reads one log, which messages call `origin`. The rows of each batch count from 0 within its lines.

    `reread` gives the lines of a file anew. A log that is not `finite` may have more to tell later. One that is
    not `alone` may lack features that others have.
    """

    def __init__(
        self,
        ruleset: Ruleset,
        origin: str,
        rejects: Rejects,
        attributes: Attributes | None = None,
        state: FeedState | None = None,
        reread: Callable[[], Generator[list[bytes], None, None]] | None = None,
        finite: bool = False,
        alone: bool = True,
    ) -> None:
        self._ruleset, self._origin, self._rejects, self._attributes = ruleset, origin, rejects, attributes
        self._state = state or FeedState()
        self._framer = Framer(self._state, self._reject_cut)
        self._reread, self._finite = reread, finite
        self._reading = Reading.of(ruleset)
        self._reader = self._new_reader(self._state.times)
        self._duplicates = Duplicates(self._state.duplicates) if self._reading.drop_duplicates else None
        self._case = CaseWatch(ruleset)
        self._features = ruleset.tested_features()
        features = [name for name in self._features if not (attributes and name in attributes.columns)]
        self._wanted = tuple(dict.fromkeys((ruleset.time, *ruleset.entity, *features)))
        self._keys = KeyFinder(self._wanted)
        self._optional = () if alone else self._wanted[len({ruleset.time, *ruleset.entity}) :]
        self._layout = self._new_layout(self._state.layout)
        self._blocks = None
        if not self._duplicates:
            with suppress(ValueError):
                self._blocks = BlockReader(ruleset, self._wanted, attributes)
        self.unseen_features = set(features)
        self.had_ambiguous_date = False
        self.events = 0
        # A live stream may take long to bring more events.
        self._warn_at = 0 if not alone else _EVENTS_BEFORE_WARNING if finite else 1

    @property
    def state(self) -> FeedState:
        """Not a copy: it is to be encoded at once, or handed to the feed that takes over."""
        self._state.times = self._reader.times.state
        return self._state

    def read(self, data: bytes) -> tuple[Batch, int]:
        """The events that these bytes complete, and the number of rows, skipped ones included."""
        return self._events(*self._layout.take(self._framer.lines(data, self._layout)))

    def finish(self, may_grow: bool = False) -> tuple[Batch, int]:
        """`read` for what is left at the end. If the file `may_grow`, half a JSON object waits for its other half."""
        lines, has_kept_half = self._framer.rest(self._layout, may_grow)
        if has_kept_half:
            self._rejects.report(f"{self._origin}: the last line is not complete, and is left for the next run")
        batch, rows = self._events(*self._layout.take(lines, is_last=True))
        try:
            self._layout.finish()
        except InputError as error:
            self._reject(UNREADABLE, self._state.layout.line, b"", str(error))
            rows += 1
        return batch, rows

    def start_over(self, is_same_pipe: bool = False) -> None:
        """Go on with a new file or pipe, which may have its own header. The year and the repeated hour carry over."""
        state = self._state
        self._framer.start_over(is_same_pipe)
        state.layout = LayoutState(earlier=state.layout.format or state.layout.earlier)
        self._layout = self._new_layout(state.layout)

    def survey(self, years: Years, before: ClockState, whole: bool) -> tuple[Survey, Years, ClockState]:
        """Read a new file's times ahead, to begin it as `score` would after the files `before`, which had these years.

        Unless the `whole` is wanted, it stops once the first year is certain. It also gives the clocks at that place.
        """
        # Only the placing of a repeated hour needs the entity.
        bare = replace(self._ruleset, rules=(), entity=self._ruleset.entity if self._reading.zone else ())
        start = replace(before, is_inherited=True)
        state = FeedState(times=start)
        scout = Feed(bare, self._origin, Rejects(lambda _: None), None, state, self._reread, self._finite)
        scout._layout, scout._reader.times.years = self._new_layout(state.layout), years
        years.next_file()
        survey = Survey()
        if self._reread:
            with closing(self._reread()) as batches:
                for first, lines in scout._layout.taken(batches):
                    batch, rows = scout._events(first, lines)
                    survey.rows += rows
                    survey.add(state.layout.line, batch.times, batch.lines)
                    if scout.events and not (whole or scout._reader.times.years.is_guessed):
                        break
        survey.rows += bool(state.layout.table.held)
        years, self._state.date_order = scout._reader.times.years, state.date_order
        self._reader = self._new_reader(replace(start, last_dated=years.first_in_file))
        return survey, years, scout._reader.times.state

    def _reject_cut(self, cut: bytes) -> None:
        self._rejects.add(UNREADABLE, self._origin, self._state.layout.line + 1, cut, "the line was cut off by a stop")

    def _events(self, first: int, lines: list[bytes]) -> tuple[Batch, int]:
        block = None
        if self._blocks and self._layout.decode is decode_line and len(lines) >= _FEWEST_LINES_IN_BLOCK:
            block = self._blocks.read(lines, self._reader)
        distinct: Sequence[Collection[str | None]]
        if block:
            rows, distinct = len(lines), block.distinct
            origins, numbers = [self._origin] * rows, range(first, first + rows)
            batch = Batch(range(rows), block.entities, block.times, block.columns, origins, numbers, lines)
            self.unseen_features &= block.absent
        else:
            batch, rows = self._line_by_line(first, lines)
            distinct = [set(column) for column in batch.columns]
        if self._finite and first <= MOST_TITLE_LINES + 2 and not self.events and not self._reading.time_unit:
            refuse_day_numbers(self._origin, batch.times[:TIMES_CHECKED])
        self.events += len(batch.times)
        for place, value, message in self._case.check(distinct):
            self._rejects.report(f"{self._origin}:{batch.numbers[batch.columns[place].index(value)]}: {message}")
        if self._warn_at and self.events >= self._warn_at and self.unseen_features:
            self._rejects.report(about_unseen([self], "no event has had so far"))
            self._warn_at = 0
        return batch, rows

    def _line_by_line(self, first: int, lines: list[bytes]) -> tuple[Batch, int]:
        layout, unseen, duplicates, attributes = self._layout, self.unseen_features, self._duplicates, self._attributes
        decode, reader, rows = layout.decode, self._reader, 0
        events: list[tuple[Any, ...]] = []
        for number, line in enumerate(lines, first):
            try:
                record = decode(line)
                if record is None:
                    continue
                try:
                    moment = reader.time(record)
                except AmbiguousDateError:
                    reader = self._settle_date_order()
                    moment = reader.time(record)
                entity = reader.entity(record)
                if entity is None:
                    self._reject(NO_ENTITY, number, line, self._why_no_entity(record, bool(self.events or events)))
                elif not (duplicates and duplicates.repeats(record, entity, moment)):
                    if attributes:
                        record.update(attributes.of(entity))
                    start = layout.start_of_row(number)
                    text = line if start == number else layout.row_text(line)
                    events.append((rows, entity, moment, start, text, *reader.values(record)))
                    if unseen:
                        unseen -= {name for name in unseen if self._keys.cell(name, record) is not ABSENT}
            except InputError as error:
                if isinstance(error, AmbiguousDateError):
                    if self._finite:
                        raise AmbiguousDateError(f"{self._origin}:{layout.start_of_row(number)}: {error}") from None
                    self.had_ambiguous_date = True
                self._reject(UNREADABLE, number, line, str(error))
            rows += 1
        fields = list(map(list, zip(*events, strict=True))) or [[] for _ in range(5 + len(self._features))]
        places, entities, times, numbers, texts, *columns = fields
        return Batch(places, entities, times, columns, [self._origin] * len(events), numbers, texts), rows

    def _settle_date_order(self) -> RecordReader:
        reread, self._reread = self._reread, None
        if reread:
            self._state.date_order = proved_date_order(self._new_layout(None), reread(), self._ruleset.time)
            self._reader = self._new_reader(self._reader.times.state)
        return self._reader

    def _new_layout(self, state: LayoutState | None) -> Layout:
        return Layout(self._origin, self._wanted, self._reading, state, self._optional)

    def _new_reader(self, times: ClockState) -> RecordReader:
        order = self._reading.date_order or self._state.date_order
        reader = RecordReader(self._ruleset, replace(self._reading, date_order=order))
        reader.times.state = times
        return reader

    def _why_no_entity(self, record: Record, others_had_one: bool) -> str:
        reason = f"the row has no entity ({', '.join(self._ruleset.entity)})"
        absent = [name for name in self._ruleset.entity if self._keys.cell(name, record) is ABSENT]
        return f"{reason}: {no_such_column(absent[0], record)}" if absent and not others_had_one else reason

    def _reject(self, cause: str, number: int, line: bytes, reason: str) -> None:
        self._rejects.add(cause, self._origin, self._layout.start_of_row(number), self._layout.row_text(line), reason)


def unseen_features(feeds: Sequence[Feed]) -> set[str]:
    """The tested features that no event of any feed has had, if there were events."""
    unseen = [feed.unseen_features for feed in feeds if feed.events]
    return set.intersection(*unseen) if unseen else set()


def about_unseen(feeds: Sequence[Feed], what: str) -> str:
    unseen, first = unseen_features(feeds), feeds[0]
    origin = f"{first._origin}: " if len(feeds) == 1 else ""
    hint = "" if unseen.isdisjoint(first._reading.attributes) else "; give the side table with --attributes"
    return f"{origin}the rules test {', '.join(map(repr, sorted(unseen)))}, which {what}{hint}"
