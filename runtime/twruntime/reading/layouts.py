"""Tells a stream's format from as few of its lines as will do, and so how its lines become records."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct, field

from twruntime.errors import InputError
from twruntime.reading.columns import find_column
from twruntime.reading.delimited import DelimitedRows, TableState
from twruntime.reading.dialects import (
    MOST_TITLE_LINES,
    Dialect,
    count_columns,
    find_dialect,
    find_encoding,
    has_columns,
    is_json_line,
    raw_parser_for,
    refuse_headless,
)
from twruntime.reading.jsonlines import decode_line
from twruntime.reading.lines import MAX_LINE_BYTES, check_length
from twruntime.reading.rawlogs import LineParser, journal_record
from twruntime.reading.records import no_such_column
from twruntime.source import Reading

Batches = Iterator[list[bytes]]
Decoder = Callable[[bytes], dict[str, Any] | None]


class Format(Struct, frozen=True):
    """A table has a dialect, a raw log has a reading, and JSON Lines have neither."""

    dialect: Dialect | None = None
    raw: Reading | None = None


class LayoutState(Struct):
    format: Format | None = None
    earlier: Format | None = None
    """That of the file before a rotation, whose header may not be written again."""
    waiting: list[bytes] = []
    """The lines that have not told the format yet."""
    line: int = 0
    """How many lines have been passed on, or passed over as titles and header."""
    table: TableState = field(default_factory=TableState)


class Layout:
    """Holds lines back until the first event or the header. Raises InputError if that lacks a wanted column."""

    def __init__(
        self,
        origin: str,
        wanted: Sequence[str],
        reading: Reading,
        state: LayoutState | None = None,
        optional: Sequence[str] = (),
    ) -> None:
        self._optional = optional
        self._origin, self._wanted, self._reading = origin, wanted, reading
        self.state = state or LayoutState()
        self._table: DelimitedRows | None = None
        self._texts = list(map(_text_of, self.state.waiting))
        self.decode: Decoder = self._decoder(self.state.format) if self.state.format else decode_line
        """Gives a line's record, or None if the line completes none. Raises InputError for a bad row."""

    def take(self, lines: list[bytes], is_last: bool = False) -> tuple[int, list[bytes]]:
        """The lines that can now be decoded, after the number of the first."""
        state = self.state
        if state.format is None:
            state.waiting += lines
            found = next(filter(None, map(self._decide, lines)), None)
            if found is None and not (is_last and any(map(str.strip, self._texts))):
                return 1, []
            state.format = found or self._settle()
            if state.format.dialect and state.format is not state.earlier:
                state.line = state.format.dialect.header_line + 1
            self.decode = self._decoder(state.format)
            lines, state.waiting = state.waiting[state.line :], []
        state.line += len(lines)
        return state.line - len(lines) + 1, lines

    def is_header(self, line: bytes) -> bool:
        dialect = find_dialect([_text_of(line)], self._wanted)
        return bool(dialect and has_columns(dialect.header, [it for it in self._wanted if it not in self._optional]))

    def start_of_row(self, line: int) -> int:
        """Where the row began that ended on this line, the latest decoded."""
        return line - (self._table.extra_lines if self._table else 0)

    def row_text(self, line: bytes) -> bytes:
        """All of the row that ended with this line, the latest decoded."""
        return self._table.quoted_row.encode() if self._table and self._table.extra_lines else line

    def finish(self) -> None:
        """Raise InputError if the stream ended within a row."""
        if self._table:
            self._table.finish()

    def records(self, batches: Batches) -> Iterator[tuple[str, dict[str, Any] | InputError]]:
        """Each row's place, and its record or what is wrong with it."""
        for first, lines in self.taken(batches):
            for number, line in enumerate(lines, first):
                try:
                    if (record := self.decode(line)) is not None:
                        yield self._place(number), record
                except InputError as error:
                    yield self._place(number), error
        try:
            self.finish()
        except InputError as error:
            yield self._place(self.state.line), error

    def taken(self, batches: Batches) -> Iterator[tuple[int, list[bytes]]]:
        """`take` for a whole stream."""
        yield from map(self.take, self._placed(batches))
        yield self.take([], is_last=True)

    def _place(self, line: int) -> str:
        return f"{self._origin}:{self.start_of_row(line)}"

    def _placed(self, batches: Batches) -> Batches:
        try:
            yield from batches
        except InputError as error:
            raise InputError(f"{self._origin}: {error}") from None

    def _decide(self, line: bytes) -> Format | None:
        text = _text_of(line)
        self._texts.append(text)
        if is_json_line(text, self._wanted, self._reading):
            return Format()
        dialect = find_dialect([text], self._wanted)
        if dialect and has_columns(dialect.header, self._wanted):
            return self._settle()
        if parser := raw_parser_for(text, self._wanted, self._reading):
            return Format(raw=parser.reading)
        earlier = self.state.earlier and self.state.earlier.dialect
        if dialect and earlier and len(dialect.header) == len(earlier.header) and self._count_wanted(dialect) < 2:
            return self.state.earlier
        if len(self._texts) > MOST_TITLE_LINES or (dialect and self._is_row_under_header(dialect)):
            return self._settle()
        return None

    def _is_row_under_header(self, row: Dialect) -> bool:
        """Spares a live stream the wait for a better header than one that lacks some column."""
        above = find_dialect(self._texts[-2:-1], self._wanted)
        if above is None or len(above.header) != len(row.header):
            return False
        return self._count_wanted(above) > 1 and not self._count_wanted(row)

    def _count_wanted(self, dialect: Dialect) -> int:
        return count_columns(dialect.header, self._wanted)

    def _settle(self) -> Format:
        dialect = find_dialect(self._texts, self._wanted)
        if dialect is None or not self._count_wanted(dialect):
            if self.state.earlier:
                return self.state.earlier
            if self._reading.parses_lines:
                return Format(raw=self._reading)
            if dialect is None or "".join(self._texts).lstrip().startswith(("{", "[")):
                return Format()
        return Format(dialect)

    def _decoder(self, found: Format) -> Decoder:
        if found.raw is not None:
            return self._raw(LineParser(self._reading if self._reading.parses_lines else found.raw))
        if found.dialect is None:
            return journal_record if self._reading.format == "journald" else decode_line
        refuse_headless(self._origin, found.dialect, self._wanted)
        try:
            self._table = DelimitedRows(found.dialect, self._wanted, self.state.table, self._optional)
        except InputError as error:
            raise InputError(f"{self._origin}:{found.dialect.header_line + 1}: {error}") from None
        return self._table.__call__

    def _raw(self, parser: LineParser) -> Decoder:
        for name in self._wanted:
            if name not in self._optional and find_column(name, parser.columns) is None:
                raise InputError(f"{self._origin}: {no_such_column(name, parser.columns)}")

        parse = parser.__call__

        def decode(line: bytes) -> dict[str, Any] | None:
            check_length(line)
            return parse(line.decode(errors="backslashreplace"))

        return decode


def _text_of(line: bytes) -> str:
    return "" if len(line) > MAX_LINE_BYTES else line.decode(find_encoding(line + b"\n"), "replace")
