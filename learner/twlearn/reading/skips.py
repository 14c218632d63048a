"""The rows that are left out of a stream, and the notes that count them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from twlearn.events import Column, Indices
from twlearn.reading.table import Table


@dataclass
class _Tally:
    first_place: str
    count: int = 0


class Skips:
    """A row is counted once, under the first reason given for it."""

    def __init__(self) -> None:
        self.row_count = 0
        self._tallies: dict[str, _Tally] = {}

    def begin(self, tables: Sequence[Table]) -> None:
        """Go on to the next tables of the stream."""
        self._tables = tables
        self._starts = np.cumsum([0, *(table.length for table in tables)])
        self._skipped = np.zeros(self._starts[-1], np.bool_)
        self.row_count += len(self._skipped)

    def has(self, reason: str) -> bool:
        return reason in self._tallies

    def add(self, reason: str, table_number: int, rows: Indices) -> None:
        skipped = self._skipped[self._starts[table_number] :]
        if len(rows := rows[~skipped[rows]]):
            skipped[rows] = True
            if reason not in self._tallies:
                self._tallies[reason] = _Tally(self._tables[table_number].place(int(rows.min())))
            self._tallies[reason].count += len(rows)

    def kept(self) -> Indices | None:
        """The other rows' indices in the present tables, or None if no row is skipped."""
        return np.flatnonzero(~self._skipped) if self._tallies and self._skipped.any() else None

    def notes(self) -> Iterator[str]:
        for reason, tally in sorted(self._tallies.items()):
            share = f"{tally.count:,} of {self.row_count:,}"
            yield f"skipped {share} rows that {reason}; the first is at {tally.first_place}"


def repeated_rows(table: Table) -> Indices:
    """The rows that equal an earlier one in all the table's columns."""
    if not table.columns:
        return np.empty(0, np.int64)
    codes = pl.DataFrame({str(number): column.codes for number, column in enumerate(table.columns.values())})
    return np.flatnonzero(~codes.to_struct().is_first_distinct().to_numpy())


def missing_rows(column: Column) -> Indices:
    if None not in column.values:
        return np.empty(0, np.int64)
    return np.flatnonzero(column.codes == column.values.index(None))
