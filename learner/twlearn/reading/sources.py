"""Which reader a source needs. A file's format is told by its content, as a pipe has no telling name."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol, TypeAlias, cast

import polars as pl

from twlearn.reading.archives import is_zip, unpack
from twlearn.reading.delimited import read_csv
from twlearn.reading.files import File, matching_paths, naming_faults
from twlearn.reading.frames import read_frame
from twlearn.reading.parquet import is_parquet, read_parquet
from twlearn.reading.table import Request, Table
from twlearn.reading.texts import first_lines, read_text
from twlearn.reading.workbooks import sheets_of
from twruntime.errors import InputError
from twruntime.reading.dialects import find_dialect, has_columns

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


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

    @classmethod
    def of(cls, source: "Source") -> "Input":
        """The source with all its options, where the outermost side table wins."""
        if not isinstance(source, Input):
            return cls(source)
        inner = cls.of(source.source)
        attributes = inner.attributes if source.attributes is None else source.attributes
        return cls(inner.source, attributes, source.skip_bad_rows or inner.skip_bad_rows)


Source: TypeAlias = FilePath | Sequence[FilePath] | pl.DataFrame | pl.LazyFrame | ArrowStream | Input


def read_tables(source: Source, request: Request, cleanup: ExitStack) -> list[Table]:
    """The tables can name places in their files until `cleanup` closes."""
    paths = paths_of(source)
    return [read_frame(source, request)] if paths is None else list(read_files(paths, request, cleanup))


def paths_of(source: Source) -> Iterator[str | File] | None:
    """None for a frame."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Sequence):
        return None
    if not source:
        raise InputError("there are no files to read events from")
    return chain.from_iterable([it] if isinstance(it, File) else matching_paths(os.fspath(it)) for it in source)


def rereadable(source: Source, cleanup: ExitStack) -> Source:
    """The source with the contents of its pipes kept, until `cleanup` closes."""
    if isinstance(source, Input):
        attributes = None if source.attributes is None else rereadable(source.attributes, cleanup)
        return Input(rereadable(source.source, cleanup), attributes, source.skip_bad_rows)
    if isinstance(source, str | os.PathLike):
        if isinstance(source, File) or not os.path.exists(source) or os.path.isfile(source):
            return source
        with naming_faults(path := os.fspath(source)):
            return File.at(path, cleanup)
    return [cast(FilePath, rereadable(it, cleanup)) for it in source] if isinstance(source, Sequence) else source


def read_files(paths: Iterable[str | File], request: Request, cleanup: ExitStack) -> Iterator[Table]:
    for path in paths:
        with naming_faults(path):
            for file in unpack(File.at(path, cleanup), cleanup):
                yield from _read_file(file, request, cleanup)


def _read_file(file: File, request: Request, cleanup: ExitStack) -> Iterable[Table]:
    start = file.start()
    if is_parquet(start):
        return read_parquet(file, request)
    if is_zip(start) or start.startswith(_OLD_WORKBOOK):
        return _read_workbook(file, request, cleanup)
    return read_text(file, request, cleanup)


def _read_workbook(file: File, request: Request, cleanup: ExitStack) -> list[Table]:
    """Read the sheets that have the required columns. If there are none, the first is read, or says what it lacks."""
    sheets = [
        (it, dialect) for it in sheets_of(file, cleanup) if (dialect := find_dialect(first_lines(it), request.names))
    ]
    if not sheets:
        raise InputError(f"{file.name}: the workbook is empty")
    fitting = [sheet for sheet in sheets if request.required and has_columns(sheet[1].header, request.required)]
    return [table for sheet in fitting or sheets[:1] for table in read_csv(*sheet, request)]
