"""Reading large files a chunk at a time, and falling back on reading them whole."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from twlearn.events import Events
from twlearn.reading.assembly import Assembly
from twlearn.reading.files import File
from twlearn.reading.parquet import count_rows, is_parquet
from twlearn.reading.sources import Input, Source, paths_of, read_files
from twlearn.reading.table import Table
from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.streaming.budget import available_memory

_Result = TypeVar("_Result")

_LEAST_BYTES = 2**20
_LEAST_BYTES_PER_ROW = 40
"""Of memory, for input that is read whole."""


class NeedsWholeInputError(InputError):
    """Chunks would not give the result of the whole input."""


def in_chunks_or_whole(
    source: Source,
    ruleset: Ruleset,
    columns: Sequence[str] | None,
    use_chunks: Callable[[Iterator[Events]], _Result],
    use_whole: Callable[[], _Result],
) -> _Result:
    """Call `use_chunks` on the events of large files. For other input, or if that call fails, call `use_whole`.

    So `use_chunks` must show nothing to the user. The warnings about the input come when it has returned.
    """
    given = Input.of(source)
    paths = _large_files(given)
    if not paths:
        return use_whole()
    assembly = Assembly(given, ruleset, columns)
    try:
        with closing(_read_chunks(paths, assembly)) as chunks:
            result = use_chunks(chunks)
    except InputError as error:
        # Later rows may settle what a chunk left open, such as the order of day and month.
        rows, memory = sum(map(_estimate_rows, paths)), available_memory()
        if memory and rows * _LEAST_BYTES_PER_ROW > memory:
            if not isinstance(error, NeedsWholeInputError):
                raise
            raise InputError(
                f"{error}, so the input must be read whole, but its roughly {rows:,} rows do not fit in "
                f"{memory / 2**30:.1f} GiB of memory; change that, or split the input by entity"
            ) from None
    else:
        assembly.warn()
        return result
    return use_whole()


def _large_files(given: Input) -> list[str]:
    """The paths, if they are worth reading in chunks and, unlike a pipe, can be read again."""
    try:
        paths = [os.fspath(path) for path in paths_of(given.source) or ()]
        sides = [] if given.attributes is None else list(paths_of(Input.of(given.attributes).source) or ())
    except InputError:
        return []
    return paths if all(map(os.path.isfile, paths + sides)) and sum(map(os.path.getsize, paths)) >= _LEAST_BYTES else []


def _read_chunks(paths: list[str], assembly: Assembly) -> Generator[Events, None, None]:
    request, first = replace(assembly.request, in_chunks=True), None
    if request.reading.drop_duplicates:
        raise NeedsWholeInputError("--drop-duplicates compares all rows")
    with ExitStack() as cleanup, closing(_ahead(read_files(paths, request, cleanup))) as tables:
        for table in tables:
            if not (table.length or table.header):
                continue
            first = first or table
            if table.columns.keys() != first.columns.keys():
                raise NeedsWholeInputError(f"{table.origin} and {first.origin} differ in their columns")
            events = assembly.events_of([table], cleanup)
            if assembly.table_notes:
                raise NeedsWholeInputError(assembly.table_notes[0])
            if events.reading.date_order != request.reading.date_order and assembly.skips.has("cannot be read"):
                raise NeedsWholeInputError("without --date-order, the skipped rows may prove another order of dates")
            yield events


def _ahead(tables: Iterator[Table]) -> Generator[Table, None, None]:
    """Read the next table while this one is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: next(tables, None))
        while table := coming.result():
            coming = pool.submit(lambda: next(tables, None))
            yield table


def _estimate_rows(path: str) -> int:
    file = File(path, Path(path).absolute())
    try:
        start = file.start()
        return count_rows(file) if is_parquet(start) else file.size * start.count(b"\n") // max(1, len(start))
    except (OSError, pl.exceptions.PolarsError):
        return 0
