"""JSON Lines files. Polars would settle on one type per key, so msgspec decodes them, as it does in the monitor."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse, islice
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from twlearn.reading.columns import series_of
from twlearn.reading.files import File
from twlearn.reading.table import Request, Table, bad_row, positions_of
from twruntime.errors import InputError
from twruntime.reading.columns import ABSENT, KeyFinder
from twruntime.reading.jsonlines import decode_line
from twruntime.reading.lines import MAX_LINE_BYTES
from twruntime.reading.rawlogs import journal_record
from twruntime.reading.records import no_such_column
from twruntime.reading.values import value_text

_BATCH_BYTES = 2**20


def read_json_lines(file: File, request: Request) -> Table:
    header = _keys(file, request, []) if request.everything else []
    names = request.names + [key for key in header if not positions_of(key, request.names)]
    unreadable: list[int] = []
    batches = [[series_of(cells) for cells in batch] for batch in _batches(file, names, request, unreadable)]
    cells = {name: _join([batch[at] for batch in batches]) for at, name in enumerate(names)}
    # Tell the keys that no line has from those that are always null.
    if suspects := [name for name in request.names if cells[name].null_count() == len(cells[name]) > 0]:
        header = _keys(file, request, suspects)
        for name in suspects:
            if not KeyFinder(names).find(name, dict.fromkeys(header)) and not _is_path(name, file, request):
                if name in request.required:
                    raise InputError(f"{file.name}: {no_such_column(name, header)}")
                del cells[name]

    def place(index: int) -> str:
        return f"{file.name}:{next(islice(_records(file, request), index, None))[0]}"

    return Table.of(file.name, header, cells, request, place, unreadable)


def _batches(file: File, keys: list[str], request: Request, unreadable: list[int]) -> Iterator[list[list[Any]]]:
    """For each run of lines, the cells of each key."""
    fields = {f"cell{position}": key for position, key in enumerate(keys)}
    # Decoding into a struct skips the other keys. msgspec cannot name a field after a key that needs escapes.
    decode = None
    if request.reading.format != "journald" and all(key.isprintable() and not {'"', "\\"} & set(key) for key in keys):
        shape = msgspec.defstruct("Cells", [(field, Any, None) for field in fields], rename=fields, gc=False)
        decode = msgspec.json.Decoder(shape).decode
    cell, first_line, first_row = KeyFinder(keys).cell, 1, 0
    with file.open() as stream:
        while lines := stream.readlines(_BATCH_BYTES):
            columns = None
            if decode and len(lines[-1]) <= MAX_LINE_BYTES:
                with suppress(ValueError, msgspec.DecodeError, RecursionError):
                    structs = list(map(decode, filterfalse(bytes.isspace, lines)))
                    columns = [list(map(attrgetter(field), structs)) for field in fields]
            if columns is None or any(
                None in cells and ("." in key or _may_be_respelled(key, lines))
                for key, cells in zip(keys, columns, strict=True)
            ):
                found = [record for _, record in _decode(file, lines, first_line, request)]
                unreadable += [row for row, record in enumerate(found, first_row) if record is None]
                records = [record or {} for record in found]
                columns = [[None if (raw := cell(key, it)) is ABSENT else raw for it in records] for key in keys]
            yield columns
            first_line += len(lines)
            first_row += len(columns[0]) if columns else 0


def _is_path(name: str, file: File, request: Request) -> bool:
    """Whether the name leads through the nested objects of some line."""
    cell = KeyFinder(request.names).cell
    return "." in name and any(cell(name, record or {}) is not ABSENT for _, record in _records(file, request))


def _may_be_respelled(key: str, lines: list[bytes]) -> bool:
    """Whether some line could have the key in another case or padded."""
    spellings = re.findall(rb'" *(%s) *"' % re.escape(key.strip().encode()), text := b"".join(lines), re.IGNORECASE)
    return not key.isascii() or len(spellings) != text.count(b'"%s"' % key.encode())


def _join(parts: list[pl.Series]) -> pl.Series:
    if len({part.dtype for part in parts}) != 1:
        parts = [pl.Series(dtype=pl.String), *map(_as_text, parts)]
    return pl.concat(parts)


def _as_text(part: pl.Series) -> pl.Series:
    return pl.Series(map(value_text, part), dtype=pl.String) if part.dtype.is_float() else part.cast(pl.String)


def _keys(file: File, request: Request, until: list[str]) -> list[str]:
    """The keys of all lines, or of as many as it takes to see these."""
    keys: dict[str, object] = {}
    for _, record in _records(file, request):
        keys |= record or {}
        if until and all(name in keys for name in until):
            break
    return list(keys)


def _records(file: File, request: Request) -> Iterator[tuple[int, dict[str, Any] | None]]:
    with file.open() as stream:
        yield from _decode(file, stream, 1, request)


def _decode(
    file: File, lines: Iterable[bytes], first_line: int, request: Request
) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Each data row's line and record, which is None for a row to skip."""
    decode = journal_record if request.reading.format == "journald" else decode_line
    for number, line in enumerate(lines, first_line):
        try:
            if (record := decode(line)) is not None:
                yield number, record
        except InputError as error:
            if not request.skip_bad_rows:
                raise bad_row(f"{file.name}:{number}", error) from None
            yield number, None
