"""Parquet files."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from twlearn.reading.files import File
from twlearn.reading.frames import read_polars
from twlearn.reading.table import Request, Table, place_by_row
from twruntime.errors import InputError

_CHUNK_ROWS = 2**20
_MOST_CATEGORIES = 2**13


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def read_parquet(file: File, request: Request) -> Iterator[Table]:
    """One table, unless the request is for chunks."""
    try:
        frame = pl.scan_parquet(file.content, glob=False)
        if not request.in_chunks:
            yield read_polars(file.name, frame, request)
            return
        schema, repetitive = frame.collect_schema(), list[pl.Expr]()
        positions = request.locate(file.name, schema.names())
        texts = {name: at for name, at in positions.items() if schema.dtypes()[at] == pl.String}
        for start in range(0, max(1, count_rows(file)), _CHUNK_ROWS):
            table = read_polars(file.name, frame.slice(start, _CHUNK_ROWS).with_columns(repetitive), request)
            yield replace(table, place=place_by_row(file.name, start))
            # Polars takes categories from the file's dictionaries without hashing each row, but is slow with many.
            few = {at for name, at in texts.items() if len(table.column(name).values) <= _MOST_CATEGORIES}
            few -= {positions.get(request.time or "", -1)}
            repetitive = [pl.nth(at).cast(pl.Categorical(pl.Categories.random())) for at in few]
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{file.name}: cannot read this Parquet file: {str(error).splitlines()[0]}") from None


def count_rows(file: File) -> int:
    return int(pl.scan_parquet(file.content, glob=False).select(pl.len()).collect().item())
