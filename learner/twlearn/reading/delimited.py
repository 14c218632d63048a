"""CSV files. Polars reads the rows; the `csv` module reads the header and knows on which line a row is."""

import csv
import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice

import polars as pl

from twlearn.reading.columns import concatenate_columns
from twlearn.reading.files import File
from twlearn.reading.table import Request, Table, bad_row
from twlearn.reading.times import iso_times, usual_times
from twruntime.errors import InputError
from twruntime.reading.dialects import Dialect
from twruntime.reading.lines import MAX_LINE_BYTES

_BLOCK_BYTES = 8 * 2**20
_SLOW_ROWS = 2**17
_MOST_BACKTRACKED = 2**12
_INSTANT = pl.Datetime("us", "UTC")


class _PaddedQuoteError(Exception):
    """Polars takes a quote after a space for text."""


def read_csv(file: File, dialect: Dialect, request: Request) -> Iterator[Table]:
    """One table, unless the request is for chunks."""

    def place(rows_before: int, index: int) -> str:
        with closing(_rows(file, dialect)) as rows:
            return f"{file.name}:{next(islice(rows, rows_before + index, None))[0]}"

    parts, done = _read_parts(file, dialect, request), 0
    for part in parts if request.in_chunks else [_joined(list(parts))]:
        yield replace(part, header=dialect.header, place=partial(place, done))
        done += part.length


def _read_parts(file: File, dialect: Dialect, request: Request) -> Iterator[Table]:
    positions, done = request.locate(f"{file.name}:{dialect.header_line + 1}", dialect.header), 0
    # Polars names no line, and refuses some files that have one clear meaning.
    with suppress(pl.exceptions.PolarsError, _PaddedQuoteError):
        for part in _read_quickly(file, dialect, positions, request):
            yield part
            done += part.length
        if done:
            return
    with closing(_rows(file, dialect)) as rows:
        left = islice(rows, done, None)
        while True:
            yield (part := _read_slowly(file, dialect, positions, request, islice(left, _SLOW_ROWS)))
            if part.length < _SLOW_ROWS:
                return


def _read_quickly(file: File, dialect: Dialect, positions: dict[str, int], request: Request) -> Iterator[Table]:
    # Reading every column makes Polars check every row's width. If asked for some columns only, it lets a stray
    # separator shift cells, and a stray quote swallow rows, without a word. Each block's text is dropped at once.
    schema = dict.fromkeys(map(str, range(len(dialect.header))), pl.String)
    header = dialect.separator.join(schema).encode() + b"\n"
    padded_quote, quotes_checked = re.compile(re.escape(dialect.separator.encode()) + b' +"(?!")'), False
    for block in _blocks(file, dialect.header_line + 1):
        batch = pl.read_csv(header + block, separator=dialect.separator, schema=schema)
        has_quotes = b'"' in block
        if has_quotes and any(cells.str.starts_with(" ").any() for cells in batch) and padded_quote.search(block):
            raise _PaddedQuoteError
        if has_quotes and not quotes_checked and len(batch) != block.count(b"\n") + (block[-1:] != b"\n"):
            # A cell spans lines, or else an unclosed quote ran on to the next quote, which only `_rows` refuses.
            for _ in _rows(file, dialect):
                pass
            quotes_checked = True
        yield _encode(file, batch, positions, request)


def _joined(parts: list[Table]) -> Table:
    times = [part.times for part in parts]
    if len({part.dtype for part in times}) > 1:
        times = [
            it.to_frame().select(iso_times(pl.first())).to_series() if it.dtype == _INSTANT else it for it in times
        ]
    columns = {name: concatenate_columns([part.columns[name] for part in parts]) for name in parts[0].columns}
    starts = [0, *accumulate(part.length for part in parts)]
    unreadable = [start + row for start, part in zip(starts, parts, strict=False) for row in part.unreadable]
    return replace(parts[0], length=starts[-1], times=pl.concat(times), columns=columns, unreadable=unreadable)


def _blocks(file: File, lines_above: int) -> Iterator[bytes]:
    """Whole rows, a few megabytes at a time. Polars' own batches run ahead of their reader and fill the memory."""
    with file.open() as stream:
        rest = b""
        while data := stream.read(max(_BLOCK_BYTES, len(rest))):
            *skipped, rest = (rest + data).split(b"\n", lines_above)
            lines_above -= len(skipped)
            block = rest[: rest.rfind(b"\n") + 1]
            while b'"' in block and block.count(b'"') % 2:  # The last line end is inside a cell.
                block = block[: block.rfind(b"\n", 0, block.rfind(b'"')) + 1]
                if len(rest) - len(block) > _MOST_BACKTRACKED:
                    block = b""
            if block:
                yield block
            rest = rest[len(block) :]
        if rest and not lines_above:
            yield rest


def _encode(file: File, batch: pl.DataFrame, positions: dict[str, int], request: Request) -> Table:
    times = None if request.time is None else usual_times(batch.to_series(positions[request.time]), request.reading)
    if times is not None and times.has_nulls():
        times = None
    if times is None:
        # Only a row without a time can be blank.
        filled = pl.any_horizontal(pl.first().str.strip_chars(" \t") != "", pl.exclude("0") != "")
        batch = batch.filter(filled)
    table = Table.of(file.name, (), {name: batch.to_series(at) for name, at in positions.items()}, request)
    return table if times is None else replace(table, times=times.cast(_INSTANT))


def _read_slowly(
    file: File, dialect: Dialect, positions: dict[str, int], request: Request, rows: Iterator[tuple[int, list[str]]]
) -> Table:
    cells: dict[str, list[str | None]] = {name: [] for name in positions}
    width, unreadable = len(dialect.header), []
    for index, (line, row) in enumerate(rows):
        if any(row[width:]):
            if not request.skip_bad_rows:
                raise bad_row(
                    f"{file.name}:{line}",
                    f"the row has {len(row)} cells and the header {width}; "
                    f"put a cell that holds {dialect.separator!r} in double quotes",
                )
            unreadable.append(index)
            row.clear()
        for name, position in positions.items():
            cells[name].append(row[position] if position < len(row) else None)
    series = {name: pl.Series(texts, dtype=pl.String) for name, texts in cells.items()}
    return Table.of(file.name, dialect.header, series, request, unreadable=unreadable)


def _rows(file: File, dialect: Dialect) -> Generator[tuple[int, list[str]], None, None]:
    """The data rows, each with the line it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    above = dialect.header_line + 1
    with io.TextIOWrapper(file.open(), "utf-8-sig", "surrogateescape", newline="") as text:
        reader = csv.reader(islice(text, above, None), delimiter=dialect.separator, skipinitialspace=True, strict=True)
        line = above + 1
        try:
            for row in reader:
                if row and (row[0].strip(" \t") or any(row[1:])):
                    "".join(row).encode()
                    yield line, row
                line = above + reader.line_num + 1
        except UnicodeEncodeError:
            raise InputError(f"{file.name}:{line}: the row is not UTF-8 text; save the file as UTF-8") from None
        except csv.Error as error:
            raise InputError(f"{file.name}:{line}: the row is not valid CSV ({error}); check its quotes") from None
