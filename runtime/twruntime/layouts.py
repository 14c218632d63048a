"""Tells a stream's format from as few of its lines as will do, and so how its lines become records."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from twruntime.columns import find_column
from twruntime.delimited import DelimitedRows
from twruntime.dialects import (
    MOST_TITLE_LINES,
    Dialect,
    find_dialect,
    find_encoding,
    has_columns,
    is_json_line,
    raw_parser_for,
)
from twruntime.errors import InputError
from twruntime.jsonlines import decode_line
from twruntime.lines import MAX_LINE_BYTES, check_length
from twruntime.rawlogs import LineParser, journal_record
from twruntime.records import no_such_column
from twruntime.source import Reading

Batches = Iterator[list[bytes]]
Decoder = Callable[[bytes], dict[str, Any] | None]


class Layout:
    """Reads ahead to the first event or the header. Raises InputError if that lacks a wanted column."""

    def __init__(self, batches: Batches, origin: str, wanted: Sequence[str], reading: Reading) -> None:
        self._origin, self._wanted, self._reading = origin, wanted, reading
        self._table: DelimitedRows | None = None
        self._texts: list[str] = []
        self.header_lines = 0
        """How many lines come before `batches`."""
        batches = self._placed(batches)
        seen: list[bytes] = []
        decode = None
        for batch in batches:
            seen += batch
            if decode := next(filter(None, map(self._decide, batch)), None):
                break
        self.decode: Decoder = decode or self._settle()
        """Gives a line's record, or None if the line completes none. Raises InputError for a bad row."""
        self.batches = chain([seen[self.header_lines :]], batches)

    def place(self, line: int) -> str:
        """FILE:LINE of the row that ended on this line."""
        return f"{self._origin}:{line - (self._table.extra_lines if self._table else 0)}"

    def finish(self) -> None:
        """Raise InputError if the stream ended within a row."""
        if self._table:
            self._table.finish()

    def records(self) -> Iterator[tuple[str, dict[str, Any] | InputError]]:
        """Each row's place, and its record or what is wrong with it."""
        number = self.header_lines
        for number, line in enumerate(chain.from_iterable(self.batches), self.header_lines + 1):
            try:
                if (record := self.decode(line)) is not None:
                    yield self.place(number), record
            except InputError as error:
                yield self.place(number), error
        try:
            self.finish()
        except InputError as error:
            yield self.place(number), error

    def _placed(self, batches: Batches) -> Batches:
        try:
            yield from batches
        except InputError as error:
            raise InputError(f"{self._origin}: {error}") from None

    def _decide(self, line: bytes) -> Decoder | None:
        text = "" if len(line) > MAX_LINE_BYTES else line.decode(find_encoding(line + b"\n"), "replace")
        self._texts.append(text)
        if is_json_line(text, self._wanted, self._reading):
            return journal_record if self._reading.format == "journald" else decode_line
        dialect = find_dialect([text], self._wanted)
        if dialect and has_columns(dialect.header, self._wanted):
            return self._settle()
        if parser := raw_parser_for(text, self._wanted, self._reading):
            return self._raw(parser)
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
        return sum(find_column(name, dialect.header) is not None for name in self._wanted)

    def _settle(self) -> Decoder:
        dialect = find_dialect(self._texts, self._wanted)
        if dialect is None or not self._count_wanted(dialect):
            if self._reading.pattern is not None or self._reading.format in ("syslog", "rfc5424"):
                return self._raw(LineParser(self._reading))
            if dialect is None or "".join(self._texts).lstrip().startswith(("{", "[")):
                return decode_line
        self.header_lines = dialect.header_line + 1
        try:
            self._table = DelimitedRows(dialect, self._wanted)
        except InputError as error:
            raise InputError(f"{self._origin}:{self.header_lines}: {error}") from None
        return self._table.__call__

    def _raw(self, parser: LineParser) -> Decoder:
        for name in self._wanted:
            if find_column(name, parser.columns) is None:
                raise InputError(f"{self._origin}: {no_such_column(name, parser.columns)}")

        def decode(line: bytes) -> dict[str, Any] | None:
            check_length(line)
            return parser(line.decode(errors="backslashreplace"))

        return decode
