"""Raw logs. Polars applies a pattern to the lines of plain ASCII, and the runtime's `LineParser` to all others."""

import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from twlearn.reading.files import File
from twlearn.reading.table import Request, Table, bad_row
from twruntime.errors import InputError
from twruntime.reading.lines import MAX_LINE_BYTES, check_length
from twruntime.reading.rawlogs import LineParser

_BATCH_BYTES = 2**23
# RE2 and Polars' engine agree on plain ASCII, except where they read this syntax differently.
_DISPUTED = re.compile(r"&&|--|~~|\\[<>Q0-9]|\[\^?\]?[^\]]*\[|\{[, ]|\{\d+,? |\\[bB]\{|[*+?}]\+")


def read_raw_log(file: File, parser: LineParser, request: Request) -> Table:
    positions = request.locate(file.name, parser.columns)
    groups = list(dict.fromkeys(parser.columns[at] for at in positions.values()))
    unreadable: list[int] = []
    parts, count = [pl.DataFrame(schema=dict.fromkeys(groups, pl.String))], 0

    def place(index: int) -> str:
        with file.open() as stream:
            filled = (number for number, line in enumerate(stream, 1) if _text(line).strip())
            return f"{file.name}:{next(islice(filled, index, None))}"

    for lines in _batches(file):
        frame, left = _match_plain_lines(lines, request.reading.pattern, groups)
        records = []
        for row in left:
            try:
                check_length(lines[row])
                records.append(parser(lines[row]) or {})
            except InputError as error:
                if not request.skip_bad_rows:
                    raise bad_row(place(count + row), error) from None
                unreadable.append(count + row)
                records.append({})
        if left:
            parsed = {name: pl.Series([record.get(name) for record in records], dtype=pl.String) for name in groups}
            frame = pl.DataFrame({name: frame[name].scatter(left, cells) for name, cells in parsed.items()})
        parts.append(frame)
        count += len(lines)
    whole = pl.concat(parts)
    cells = {name: whole[parser.columns[at]] for name, at in positions.items()}
    return Table.of(file.name, parser.columns, cells, request, place, unreadable)


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace").removeprefix("\ufeff")


def _batches(file: File) -> Iterator[list[str]]:
    """Runs of the lines that are not blank."""
    with file.open() as stream:
        while data := stream.read(_BATCH_BYTES) + stream.readline():
            yield list(filter(str.strip, _text(data).split("\n")))


def _match_plain_lines(lines: list[str], pattern: str | None, groups: list[str]) -> tuple[pl.DataFrame, list[int]]:
    """The groups of each line, and the lines for which they are still to be found."""
    if pattern is not None and not _DISPUTED.search(re.sub(r"\\[\[\]\\+]", "x", pattern)):
        line = pl.first().str.strip_chars_end("\r")
        fits = line.str.contains(r"^[\t -~]*$") & (line.str.len_bytes() <= MAX_LINE_BYTES)
        # An empty group at the start tells a line that does not match from one whose groups are all unused.
        match = line.str.extract_groups(f"(?P<__matched>)(?:{pattern})").struct.field("__matched", *groups)
        try:
            frame = (
                pl.LazyFrame([pl.Series(lines, dtype=pl.String)]).select(match, __fits=fits).collect(engine="streaming")
            )
        except pl.exceptions.PolarsError:
            pass
        else:
            return frame.select(groups), (frame["__matched"].is_null() | ~frame["__fits"]).arg_true().to_list()
    blank = pl.DataFrame({name: pl.repeat(None, len(lines), dtype=pl.String, eager=True) for name in groups})
    return blank, list(range(len(lines)))
