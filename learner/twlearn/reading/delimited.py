"""CSV files. Polars reads the rows; the `csv` module reads the header and knows on which line a row is."""

import csv
import io
from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import islice

import polars as pl

from twlearn.reading.files import File
from twlearn.reading.table import Request, Table
from twruntime.errors import InputError
from twruntime.lines import MAX_LINE_BYTES


def read_csv(file: File, request: Request) -> Table:
    with closing(_rows(file)) as rows:
        header_line, header = next(rows, (1, []))
    request.check(f"{file.name}:{header_line}", header)
    positions = {name: header.index(name) for name in request.names}
    try:
        frame = _read_quickly(file, header_line, len(header), positions)
    except pl.exceptions.PolarsError:
        # Polars names no line, and refuses some files that have one clear meaning, as with a quote inside a cell.
        frame = _read_slowly(file, len(header), positions)
    return Table.of(file.name, frame, request, lambda index: f"{file.name}:{_line_of(file, index)}")


def _read_quickly(file: File, header_line: int, width: int, positions: dict[str, int]) -> pl.DataFrame:
    with file.open() as stream:
        start = stream.read(2**16)
    scan = partial(
        pl.scan_csv,
        file.content,
        infer_schema=False,
        skip_lines=header_line - 1,
        eol_char="\r" if b"\r" in start and b"\n" not in start else "\n",
        glob=False,
    )
    rows = scan(new_columns=[str(position) for position in range(width)])
    # Looking at every column also makes Polars check every row's width. If asked for some columns only, it lets a
    # stray comma shift cells, and a stray quote swallow rows, without a word. Streaming drops the others at once.
    filled = pl.any_horizontal(pl.nth(0).str.strip_chars(" \t") != "", *(pl.nth(i) != "" for i in range(1, width)))
    wanted = [pl.nth(position).alias(name) for name, position in positions.items()]
    flag = max(positions, key=len) + "?"
    frame = rows.select(*wanted, filled.alias(flag)).collect(engine="streaming")
    if len(frame) != scan(quote_char=None).select(pl.len()).collect().item():
        # A cell spans lines, or else an unclosed quote ran on to the next quote, which only `_rows` refuses.
        for _ in _rows(file):
            pass
    kept = frame.drop_in_place(flag).fill_null(False)
    return frame if kept.all() else frame.filter(kept)


def _read_slowly(file: File, width: int, positions: dict[str, int]) -> pl.DataFrame:
    cells: dict[str, list[str | None]] = {name: [] for name in positions}
    for line, row in islice(_rows(file), 1, None):
        if any(row[width:]):
            raise InputError(
                f"{file.name}:{line}: the row has {len(row)} cells and the header {width}; "
                "put a cell that holds a comma in double quotes"
            )
        for name, position in positions.items():
            cells[name].append(row[position] if position < len(row) else None)
    return pl.DataFrame(cells, schema=dict.fromkeys(positions, pl.String))


def _line_of(file: File, index: int) -> int:
    with closing(_rows(file)) as rows:
        return next(islice(rows, index + 1, None))[0]


def _rows(file: File) -> Generator[tuple[int, list[str]], None, None]:
    """The rows that are not blank, header first, each with the line it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    with io.TextIOWrapper(file.open(), "utf-8-sig", "surrogateescape", newline="") as text:
        reader = csv.reader(text, strict=True)
        line = 1
        try:
            for row in reader:
                if row and (row[0].strip(" \t") or any(row[1:])):
                    "".join(row).encode()
                    yield line, row
                line = reader.line_num + 1
        except UnicodeEncodeError:
            raise InputError(f"{file.name}:{line}: the row is not UTF-8 text; save the file as UTF-8") from None
        except csv.Error as error:
            raise InputError(f"{file.name}:{line}: the row is not valid CSV ({error}); check its quotes") from None
