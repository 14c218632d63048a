"""How the lines under a header become records, one line at a time."""

import csv
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from msgspec import Struct

from twruntime.errors import InputError
from twruntime.reading.columns import find_column
from twruntime.reading.dialects import Dialect, find_encoding
from twruntime.reading.lines import MAX_LINE_BYTES, check_length
from twruntime.reading.records import no_such_column

MOST_LINES_IN_ROW = 10_000


class TableState(Struct):
    encoding: str | None = None
    held: list[str] = []
    """The lines of a row whose quote is still open."""


class DelimitedRows:
    """Raises InputError unless the header has each wanted column once, or lacks only `optional` ones."""

    def __init__(self, dialect: Dialect, wanted: Sequence[str], state: TableState, optional: Sequence[str]) -> None:
        # Wanted columns go by the ruleset's names. The others, whose names may repeat, go by their place.
        self._names = [f"\0{place}" for place in range(len(dialect.header))]
        for name in wanted:
            column = find_column(name, dialect.header)
            if column is None and name in optional:
                continue
            if column is None:
                raise InputError(no_such_column(name, dialect.header))
            if dialect.header.count(column) > 1:
                raise InputError(f"the header has the column {column!r} twice")
            self._names[dialect.header.index(column)] = name
        self._separator = dialect.separator
        other = f"[^{re.escape(dialect.separator)}]"
        inside = '(?:[^"]++|"")*+'
        self._ends_in_quotes = re.compile(
            f'(?:(?: *+"{inside}"|(?! *+")){other}*+{re.escape(dialect.separator)})*+ *+"{inside}'
        ).fullmatch
        self._state, self._held = state, state.held
        self._held_size = sum(map(len, state.held))
        self.quoted_row = ""
        """The text of the latest row that had quotes."""
        self.extra_lines = 0
        """How many lines before the latest one its row began."""
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))

    def __call__(self, line: bytes) -> dict[str, Any] | None:
        """Return the record that this line completes, if any."""
        held = self._held
        self.extra_lines = len(held)
        text = self._text(line)
        cells = self._quoted_cells(text) if held or '"' in text else text.removesuffix("\r").split(self._separator)
        if not any(map(str.strip, cells)):
            return None
        width = len(self._names)
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise InputError(f"the row has {len(cells):,} cells, but the header has {width:,}")
        return dict(zip_longest(self._names, cells[:width]))

    def finish(self) -> None:
        if self._held:
            self.extra_lines = len(self._held) - 1
            raise self._unclosed()

    def _text(self, line: bytes) -> str:
        check_length(line)
        if line.isascii():
            return line.decode()
        # Encodings differ only beyond ASCII, which a live stream may reach at any time.
        encoding = self._state.encoding = self._state.encoding or find_encoding(line + b"\n")
        try:
            return line.decode(encoding)
        except UnicodeError:
            raise InputError(f"the line is not {encoding.removesuffix('-sig').upper()} text") from None

    def _quoted_cells(self, text: str) -> list[str]:
        is_open = self._ends_in_quotes('"' + text if self._held else text)
        self._held_size = len(text) + (self._held_size if self._held else 0)
        self._held.append(text + "\n")
        if is_open:
            if len(self._held) > MOST_LINES_IN_ROW or self._held_size > MAX_LINE_BYTES:
                raise self._unclosed()
            return []
        try:
            return next(csv.reader(self._held, delimiter=self._separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"cannot split the row: {error}") from None
        finally:
            self._let_go()

    def _unclosed(self) -> InputError:
        count = len(self._held)
        self._let_go()
        return InputError(f"a quote opens here and is not closed in the {count:,} lines from here on")

    def _let_go(self) -> None:
        self.quoted_row = "".join(self._held).removesuffix("\n")
        self._held.clear()
