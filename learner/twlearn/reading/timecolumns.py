"""The time columns of a stream. The fast paths go first, and the runtime's `TimeReader` decides on what they leave."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace

from twlearn.events import Column, Times
from twlearn.reading.interning import intern
from twlearn.reading.skips import Skips
from twlearn.reading.table import Request, Table, bad_row
from twlearn.reading.times import python_cells, split_seconds, usual_times
from twruntime.durations import SECOND
from twruntime.errors import AmbiguousDateError, InputError
from twruntime.reading.spellings import DateOrder
from twruntime.reading.times import TimeReader, date_order_of
from twruntime.source import Reading


def stream_times(
    tables: Sequence[Table], request: Request, skips: Skips, notes: list[str], so_far: TimeReader
) -> tuple[Times, Reading]:
    """The times of all rows, and the reading with any order of day and month that they prove.

    The state of `so_far` is what earlier rows have told, and is brought up to date.
    """
    reading = request.reading
    columns = [TimeCells.of(table.times, reading) for table in tables]
    proofs = [column.date_order(table.origin, reading) for column, table in zip(columns, tables, strict=True)]
    if not reading.date_order and len(proven := set(proofs) - {None}) == 1:
        reading = replace(reading, date_order=proven.pop())
    parts, now = [], TimeReader(reading)
    now.state = so_far.state
    for number, (table, column, proof) in enumerate(zip(tables, columns, proofs, strict=True)):
        reader = now
        if proof and proof != reading.date_order:
            reader = TimeReader(replace(reading, date_order=proof))
            if reading.date_order:
                notes.append(
                    f"{table.origin} is read in the date order {proof}, which it proves, not {reading.date_order}"
                )
        bad: list[int] = []

        def refuse(row: int, error: InputError, table: Table = table, bad: list[int] = bad) -> None:
            # Skipping an ambiguous date would drop twelve days of each month.
            if isinstance(error, AmbiguousDateError):
                raise AmbiguousDateError(f"{table.place(row)}: {error}") from None
            if not request.skip_bad_rows:
                raise bad_row(table.place(row), error) from None
            bad.append(row)

        parts.append(column.read(reader, refuse))
        if not reading.time_unit and could_be_day_numbers(parts[-1]):
            raise InputError(
                f"{table.origin}: the times could be a spreadsheet's day numbers or seconds; "
                "give --time-unit excel or --time-unit s"
            )
        skips.add("cannot be read", number, np.array(bad, np.int64))
    so_far.state = now.state
    return parts[0] if len(parts) == 1 else np.concatenate(parts), reading


def could_be_day_numbers(times: Times) -> bool:
    """Whether these times, read as seconds, all are day numbers from 1990 to 2050, some with a time of day."""
    low, high = 32_874 * SECOND, 54_789 * SECOND
    if not (len(times) and low <= times[0] <= high):
        return False
    return bool(low <= times.min() and times.max() <= high and (times % SECOND).any())


def read_times(column: Column, reading: Reading) -> Times:
    """The microseconds of a column's rows. Raises InputError for the first that has none."""
    return encode_times(
        pl.Series(column.values, dtype=pl.String).gather(column.codes), lambda row: f"row {row + 1}", reading
    )


def encode_times(cells: pl.Series, place: Callable[[int], str], reading: Reading | None = None) -> Times:
    def refuse(row: int, error: InputError) -> None:
        raise type(error)(f"{place(row)}: {error}") from None

    reading = reading or Reading()
    column = TimeCells.of(cells, reading)
    order = column.date_order("the column", reading) or reading.date_order
    return column.read(TimeReader(replace(reading, date_order=order)), refuse)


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
        return cls(cells, usual, minutes, codes.astype(np.int64), past_minute)

    def date_order(self, origin: str, reading: Reading) -> DateOrder | None:
        try:
            return None if reading.time_format else date_order_of(self.minutes)
        except InputError as error:
            if reading.date_order:
                return None  # The rows that contradict it are then refused one by one, with their place.
            raise InputError(f"{origin}: {error}; give --date-order dmy or mdy") from None

    def read(self, reader: TimeReader, refuse: Callable[[int, InputError], None]) -> Times:
        if not self.usual.has_nulls():
            return self.usual.to_numpy()
        fixed: list[int | None] = [None] * len(self.minutes)
        for code, text in enumerate(self.minutes):
            with suppress(InputError):
                fixed[code] = reader.fixed(text)
        found = pl.Series(fixed, dtype=pl.Int64).gather(self.codes) + pl.Series(self.past_minute)
        rows = self.usual.is_null().arg_true()
        times = self.usual.fill_null(0).to_numpy(writable=True)
        times[rows.to_numpy()] = found.fill_null(0).to_numpy()
        rows = rows.filter(found.is_null())
        for row, cell in zip(rows.to_list(), python_cells(self.cells.gather(rows)), strict=True):
            try:
                times[row] = reader(cell)
            except InputError as error:
                refuse(row, error)
        return times
