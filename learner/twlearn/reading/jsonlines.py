"""JSON Lines files. Polars would settle on one type per key, so msgspec decodes them, as it does in the monitor."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse, islice
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from twlearn.reading.columns import series_of
from twlearn.reading.files import File
from twlearn.reading.table import Request, Table
from twruntime.errors import InputError
from twruntime.jsonlines import decode_line
from twruntime.lines import MAX_LINE_BYTES
from twruntime.records import no_such_column
from twruntime.values import value_text

_BATCH_BYTES = 2**20


def read_json_lines(file: File, request: Request) -> Table:
    batches = [[series_of(cells) for cells in batch] for batch in _batches(file, request.names)]
    frame = pl.DataFrame({name: _join([batch[i] for batch in batches]) for i, name in enumerate(request.names)})
    absent = _absent_keys(file, [name for name in request.names if frame[name].null_count() == len(frame) > 0])

    def place(index: int) -> str:
        return f"{file.name}:{next(islice(_records(file), index, None))[0]}"

    return Table.of(file.name, frame, request, place, absent)


def _batches(file: File, keys: list[str]) -> Iterator[list[list[Any]]]:
    """For each run of lines, the cells of each key."""
    fields = {f"cell{position}": key for position, key in enumerate(keys)}
    # Decoding into a struct skips the other keys. msgspec cannot name a field after a key that needs escapes.
    decode = None
    if all(key.isprintable() and not {'"', "\\"} & set(key) for key in keys):
        shape = msgspec.defstruct("Cells", [(field, Any, None) for field in fields], rename=fields, gc=False)
        decode = msgspec.json.Decoder(shape).decode
    first_line = 1
    with file.open() as stream:
        while lines := stream.readlines(_BATCH_BYTES):
            structs = None
            if decode and len(lines[-1]) <= MAX_LINE_BYTES:
                with suppress(ValueError, msgspec.DecodeError, RecursionError):
                    structs = list(map(decode, filterfalse(bytes.isspace, lines)))
            if structs is not None:
                yield [list(map(attrgetter(field), structs)) for field in fields]
            else:
                records = [record for _, record in _decode(file, lines, first_line)]
                yield [[record.get(key) for record in records] for key in keys]
            first_line += len(lines)


def _join(parts: list[pl.Series]) -> pl.Series:
    if len({part.dtype for part in parts}) != 1:
        parts = [pl.Series(dtype=pl.String), *map(_as_text, parts)]
    return pl.concat(parts)


def _as_text(part: pl.Series) -> pl.Series:
    return pl.Series(map(value_text, part), dtype=pl.String) if part.dtype.is_float() else part.cast(pl.String)


def _absent_keys(file: File, suspects: list[str]) -> list[tuple[str, str]]:
    """Tell the keys that no line has from those that are always null."""
    if not suspects:
        return []
    keys: dict[str, object] = {}
    for _, record in _records(file):
        keys |= record
        if all(name in keys for name in suspects):
            break
    return [(name, no_such_column(name, keys)) for name in suspects if name not in keys]


def _records(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    with file.open() as stream:
        yield from _decode(file, stream, 1)


def _decode(file: File, lines: Iterable[bytes], first_line: int) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, first_line):
        try:
            record = decode_line(line)
        except InputError as error:
            raise InputError(f"{file.name}:{number}: {error}") from None
        if record is not None:
            yield number, record
