"""What the reader of a format is asked for, and what it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from twlearn.events import Column
from twlearn.parallel import map_in_threads
from twlearn.reading.columns import constant_column, encode_column
from twruntime.errors import InputError
from twruntime.reading.columns import find_column
from twruntime.reading.records import no_such_column
from twruntime.source import Reading


@dataclass(frozen=True)
class Request:
    reading: Reading
    time: str | None = None
    entity: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    """Unlike the time and the entity, these may be absent."""
    everything: bool = False
    """Whether all other columns are wanted too, and the time as a column."""
    skip_bad_rows: bool = False
    in_chunks: bool = False
    """Whether a CSV or Parquet file is to come as a series of small tables."""

    @property
    def required(self) -> tuple[str, ...]:
        return self.entity if self.time is None else (self.time, *self.entity)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys((*self.required, *self.features)))

    def is_categorical(self, name: str) -> bool:
        return self.everything or name in self.entity or name in self.features

    def locate(self, origin: str, header: Sequence[str]) -> dict[str, int]:
        """The position of each wanted column that the header has. Raises InputError if it lacks a required one."""
        positions = {}
        for name in self.names:
            matches = positions_of(name, header)
            if len(matches) > 1:
                raise InputError(f"{origin}: {len(matches)} columns are called {name!r}; rename all but one")
            if matches:
                positions[name] = matches[0]
            elif name in self.required:
                raise InputError(f"{origin}: {no_such_column(name, header)}")
        if not self.everything:
            return positions
        taken = set(positions.values())
        for position, label in enumerate(header):
            if position not in taken:
                name = label.strip()
                positions[name if name and name not in positions else f"{name or 'column'} {position + 1}"] = position
        return positions


def positions_of(name: str, header: Sequence[str]) -> list[int]:
    """The column that a name means or, if that is unclear, those that it could mean."""
    found = find_column(name, header)
    return [at for at, label in enumerate(header) if (label == found if found else find_column(name, [label]))]


@dataclass(frozen=True)
class Table:
    """The data rows of one file or frame."""

    origin: str
    header: Sequence[str]
    """The names of all its columns, if any wanted one is absent."""
    length: int
    times: pl.Series
    """As written, or as a Datetime column with a zone. Without a time column in the request, it means nothing."""
    columns: Mapping[str, Column]
    """The wanted ones that it has."""
    place: Callable[[int], str]
    """Where the row with this index is. It is only asked for a message, so it may be slow."""
    unreadable: Sequence[int] = field(default_factory=list)
    """The rows that stand in for unreadable ones, with all their cells missing."""

    @classmethod
    def of(
        cls,
        origin: str,
        header: Sequence[str],
        cells: Mapping[str, pl.Series],
        request: Request,
        place: Callable[[int], str] | None = None,
        unreadable: Iterable[int] = (),
    ) -> "Table":
        # Polars takes some names, such as `^a$`, for patterns, even in the methods of a series.
        cells = {name: series.alias("cell") for name, series in cells.items()}
        names = list(filter(request.is_categorical, cells))
        columns = dict(zip(names, map_in_threads(encode_column, [cells[name] for name in names]), strict=True))
        length = max(map(len, cells.values()), default=0)
        times = pl.Series() if request.time is None else cells[request.time]
        return cls(origin, header, length, times, columns, place or place_by_row(origin), list(unreadable))

    def column(self, name: str) -> Column:
        return self.columns.get(name) or constant_column(None, self.length)


def place_by_row(origin: str, rows_before: int = 0) -> Callable[[int], str]:
    return lambda index: f"{origin}, row {rows_before + index + 1}"


def bad_row(place: str, fault: object) -> InputError:
    return InputError(f"{place}: {fault} (--skip-bad-rows skips and counts such rows)")
