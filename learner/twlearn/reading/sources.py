"""Which reader a source needs. A file's format is told by its content, as a pipe has no telling name."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import polars as pl

from twlearn.reading.delimited import read_csv
from twlearn.reading.files import File
from twlearn.reading.frames import read_frame, read_polars
from twlearn.reading.jsonlines import read_json_lines
from twlearn.reading.table import Request, Table
from twruntime.errors import InputError


class ArrowStream(Protocol):
    """What pandas frames and Arrow tables have in common."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


FilePath: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Input:
    """A source with the options of one run. It can stand wherever a source can."""

    source: "Source"
    attributes: "Source | None" = None
    """A side table with a row for each entity, keyed by the entity columns."""
    skip_bad_rows: bool = False
    """Skip and count the rows that cannot be read, instead of raising InputError."""


Source: TypeAlias = FilePath | Sequence[FilePath] | pl.DataFrame | pl.LazyFrame | ArrowStream | Input


def read_tables(source: Source, request: Request) -> Iterator[Table]:
    while isinstance(source, Input):
        source = source.source
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Sequence):
        yield read_frame(source, request)
        return
    if not source:
        raise InputError("there are no files to read events from")
    for path in source:
        try:
            yield _read_file(File.at(os.fspath(path), ExitStack()), request)
        except OSError as error:
            raise InputError(f"{os.fspath(path)}: {error.strerror or error}") from None


def _read_file(file: File, request: Request) -> Table:
    with file.open() as stream:
        start = stream.read(2**16)
    if start.startswith(b"PAR1") and b"\0" in start:
        return _read_parquet(file, request)
    if b"\0" in start[:1024]:
        raise InputError(f"{file.name}: this is not CSV or JSON Lines in UTF-8, nor Parquet; unpack or convert it")
    text = start.removeprefix(BOM_UTF8).lstrip()
    if not text or text.startswith(b"{"):
        return read_json_lines(file, request)
    if text.startswith(b"[") and text[1:].lstrip().startswith(b"{"):
        raise InputError(f"{file.name}: this is one JSON array; write JSON Lines, with one object per line")
    return read_csv(file, request)


def _read_parquet(file: File, request: Request) -> Table:
    try:
        return read_polars(file.name, pl.scan_parquet(file.content, glob=False), request)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{file.name}: cannot read this Parquet file: {str(error).splitlines()[0]}") from None
