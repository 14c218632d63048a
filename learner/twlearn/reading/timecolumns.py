"""The time columns of a stream. The fast paths go first, and the runtime's `TimeReader` decides on what they leave."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace

from twlearn.events import Column, Times
from twlearn.reading.columns import constant_column
from twlearn.reading.daylight import Twofold, place_repeated
from twlearn.reading.interning import intern
from twlearn.reading.skips import Skips
from twlearn.reading.table import Request, Table, bad_row, place_by_row
from twlearn.reading.times import python_cells, split_seconds, usual_times
from twruntime.errors import AmbiguousDateError, InputError
from twruntime.reading.clocks import RepeatedHours, Years
from twruntime.reading.daynumbers import TIMES_CHECKED, refuse_day_numbers
from twruntime.reading.spellings import date_order_of
from twruntime.reading.times import TimeReader
from twruntime.source import DateOrder, Reading


class StreamTimes:
    """Reads the times of a stream's tables, all at once or in turn. What they leave in doubt goes to `notes`."""

    def __init__(self, request: Request, skips: Skips, notes: list[str]) -> None:
        self.reading = request.reading
        """With any order of day and month that the rows so far prove, and with where a log without years lies."""
        self._skip_bad_rows, self._skips, self._notes = request.skip_bad_rows, skips, notes
        self._years, self._hours = Years(self.reading), RepeatedHours(self.reading)
        self._origin: str | None = None

    def of(self, tables: Sequence[Table], entities: Sequence[Column]) -> Times:
        columns = [TimeCells.of(table.times, self.reading) for table in tables]
        proofs = [it.date_order(table.origin, self.reading) for it, table in zip(columns, tables, strict=True)]
        if not self.reading.date_order and len(proven := set(proofs) - {None}) == 1:
            self.reading = replace(self.reading, date_order=proven.pop())
        order = self.reading.date_order
        for table, proof in zip(tables, proofs, strict=True):
            if order and proof and proof != order:
                self._notes.append(f"{table.origin} is read in the date order {proof}, which it proves, not {order}")
        work = tables, columns, entities, [proof or order for proof in proofs]
        has_dated_rows, noted = self._years.first is not None, len(self._notes)
        read = list(map(self._read, *work))
        if years := self._years.set_back():
            if has_dated_rows:
                raise InputError(f"{self._origin}: the log would end in the future; give its first year with --year")
            self._years, self._hours, self._notes[noted:] = years, RepeatedHours(self.reading), []
            read = list(map(self._read, *work))
        for number, (times, bad) in enumerate(read):
            self._skips.add("cannot be read", number, np.array(bad, np.int64))
            if self._years.first and len(dated := np.append(np.delete(times, bad), self.reading.span or times[:0])):
                # A ruleset that is learned must keep the year for this log, and not give it to later ones.
                span = int(dated.min()), int(dated.max())
                self.reading = replace(self.reading, year=None, log_start=self._years.first, span=span)
        return read[0][0] if len(read) == 1 else np.concatenate([times for times, _ in read])

    def _read(
        self, table: Table, cells: "TimeCells", entities: Column, order: DateOrder | None
    ) -> tuple[Times, list[int]]:
        """The times, and the rows to skip."""
        is_new_file, self._origin = table.origin != self._origin, table.origin
        if is_new_file:
            self._years.next_file()
        reader = TimeReader(replace(self.reading, date_order=order))
        reader.years = self._years
        (times, left), bad, twofold = cells.fixed(reader), [], []
        for row, cell in left:
            try:
                first, second = reader.instants(cell)
            except AmbiguousDateError as error:
                # Skipping an ambiguous date would drop twelve days of each month.
                raise AmbiguousDateError(f"{table.place(row)}: {error}") from None
            except InputError as error:
                if not self._skip_bad_rows:
                    raise bad_row(table.place(row), error) from None
                bad.append(row)
            else:
                times[row] = first
                if second > first:
                    twofold.append(Twofold(row, first, second))
        if twofold and (untold := place_repeated(times, bad, twofold, entities, self._hours)):
            self._notes.append(
                f"{table.place(min(untold))}: the times of {len(untold):,} of the rows came twice in "
                f"{self.reading.zone}, and their order does not tell which is meant; the earlier is taken"
            )
        if is_new_file and not self.reading.time_unit:
            head = times[:TIMES_CHECKED].tolist()
            refuse_day_numbers(table.origin, [head[row] for row in set(range(len(head))).difference(bad)])
        return times, bad


def read_times(column: Column, reading: Reading) -> Times:
    """The microseconds of a column's rows. Raises InputError for the first that has none."""
    cells = pl.Series(column.values, dtype=pl.String).gather(column.codes)
    tables, skips = [Table("the column", (), len(cells), cells, {}, place_by_row("the column"))], Skips()
    skips.begin(tables)
    return StreamTimes(Request(reading), skips, []).of(tables, [constant_column("", len(cells))])


@dataclass(frozen=True)
class TimeCells:
    cells: pl.Series
    usual: pl.Series
    """The microseconds, or null in the rows that are left."""
    minutes: list[str]
    """The distinct texts of the rows left, with their seconds set to 0 where that is safe. Far fewer need reading."""
    codes: Times
    past_minute: Times

    @classmethod
    def of(cls, cells: pl.Series, reading: Reading) -> "TimeCells":
        if isinstance(cells.dtype, pl.Categorical | pl.Enum):
            cells = cells.cast(pl.String)
        usual = usual_times(cells, reading)
        if cells.dtype != pl.String or not usual.has_nulls():
            zeros = np.zeros(usual.null_count(), np.int64)
            return cls(cells, usual, [""], zeros, zeros)
        texts, past_minute = split_seconds(cells.filter(usual.is_null()), reading)
        codes, minutes = intern(texts)
        return cls(cells, usual, minutes.to_list(), codes.astype(np.int64), past_minute)

    def date_order(self, origin: str, reading: Reading) -> DateOrder | None:
        try:
            return None if reading.time_format else date_order_of(self.minutes)
        except InputError as error:
            if reading.date_order:
                return None  # The rows that contradict it are then refused one by one, with their place.
            raise InputError(f"{origin}: {error}; give --date-order dmy or mdy") from None

    def read(self, reader: TimeReader, refuse: Callable[[int, InputError], None]) -> Times:
        times, left = self.fixed(reader)
        for row, cell in left:
            try:
                times[row] = reader(cell)
            except InputError as error:
                refuse(row, error)
        return times

    def fixed(self, reader: TimeReader) -> tuple[Times, Iterable[tuple[int, object]]]:
        """The times that depend on no other row, and the rows and cells that are left: those that do, or are bad."""
        if not self.usual.has_nulls():
            return self.usual.to_numpy(), ()
        fixed: list[int | None] = [None] * len(self.minutes)
        for code, text in enumerate(self.minutes):
            with suppress(InputError):
                fixed[code] = reader.fixed(text)
        found = pl.Series(fixed, dtype=pl.Int64).gather(self.codes) + pl.Series(self.past_minute)
        rows = self.usual.is_null().arg_true()
        times = self.usual.fill_null(0).to_numpy(writable=True)
        times[rows.to_numpy()] = found.fill_null(0).to_numpy()
        rows = rows.filter(found.is_null())
        return times, zip(rows.to_list(), python_cells(self.cells.gather(rows)), strict=True)
