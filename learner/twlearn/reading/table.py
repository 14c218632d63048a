"""What the reader of a format is asked for, and what it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from twlearn.events import Column
from twlearn.parallel import map_in_threads
from twlearn.reading.columns import encode_column
from twruntime.errors import InputError
from twruntime.records import no_such_column


@dataclass(frozen=True)
class Request:
    time: str
    columns: tuple[str, ...]
    """The categorical columns, the entity's included."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys((self.time, *self.columns)))

    def check(self, origin: str, header: Sequence[str]) -> None:
        """Raise InputError unless the header has each wanted column exactly once."""
        for name in self.names:
            if name not in header:
                raise InputError(f"{origin}: {no_such_column(name, header)}")
            if header.count(name) > 1:
                raise InputError(f"{origin}: {header.count(name)} columns are called {name!r}; rename all but one")


@dataclass(frozen=True)
class Table:
    """The data rows of one file or frame."""

    origin: str
    times: pl.Series
    """As written."""
    columns: Mapping[str, Column]
    place: Callable[[int], str]
    """Where the row with this index is. It is only asked for a message, so it may be slow."""
    absent: Mapping[str, str]
    """In a format without a header, the wanted columns that no row has, each with a message that says so."""

    @classmethod
    def of(
        cls,
        origin: str,
        frame: pl.DataFrame,
        request: Request,
        place: Callable[[int], str] | None = None,
        absent: Iterable[tuple[str, str]] = (),
    ) -> "Table":
        # Polars takes some names, such as `^a$`, for patterns, even in the methods of a series.
        cells = {name: frame[name].alias("cell") for name in request.names}
        encoded = map_in_threads(encode_column, [cells[name] for name in request.columns])
        columns = dict(zip(request.columns, encoded, strict=True))
        return cls(origin, cells[request.time], columns, place or place_by_row(origin), dict(absent))


def place_by_row(origin: str) -> Callable[[int], str]:
    return lambda index: f"{origin}, row {index + 1}"
