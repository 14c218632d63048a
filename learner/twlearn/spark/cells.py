"""Raw cells as times and values: by Spark's own expressions for the usual types, and by the local readers otherwise."""

import sys
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from twlearn.reading import read_columns
from twlearn.reading.timecolumns import TimeCells
from twruntime.durations import DAY, SECOND
from twruntime.errors import AmbiguousDateError, InputError
from twruntime.instants import MAX_TIME, MIN_TIME
from twruntime.reading.times import MICROSECONDS_FROM, MILLISECONDS_FROM, NANOSECONDS_FROM, TimeReader
from twruntime.source import Reading

_BATCHES_PER_CHUNK = 16
"""Spark's batches, of 10,000 rows by default, are too small to be worth a round of calls each."""
_TIME_FIELDS = {"time": "long", "fault": "string", "fatal": "boolean", "date_order": "string"}
_MICROSECONDS_IN = {"s": SECOND, "ms": 1_000, "us": 1}


class _NeedsOrderError(InputError):
    pass


class _UnorderedTimeReader(TimeReader):
    def __call__(self, raw: object) -> int:
        if (time := self.fixed(raw)) is None:
            raise _NeedsOrderError(
                f"the time {str(raw)!r} has no year or lies in an hour that its zone repeats, so it depends on "
                "the order of the rows, which Spark does not keep; write times with their year and offset"
            )
        return time


def read_cells(raw: DataFrame, masked: Mapping[str, bool], reading: Reading, is_composed: bool) -> DataFrame:
    """Replace the column `time` by microseconds, and each key of `masked` by its values. Other columns stay.

    Where a time is null, `fault` says why, and `fatal` whether the row may not be skipped. `date_order` is the order
    of day and month that the row's batch proves. Spark cannot put text in NFC, so it reads only what `is_composed`.
    """
    kinds = {field.name: field.dataType for field in raw.schema}
    plain = (name for name in masked if is_composed and not masked[name])
    native = {name: value for name in plain if (value := _value(name, kinds[name])) is not None}
    left = {name: masked[name] for name in masked if name not in native}
    time = _time(kinds["time"], reading)
    raw = raw.withColumns(native | ({} if time is None else _checked(time)))
    if time is not None and not left:
        return raw
    changed = dict.fromkeys(left, "string") | (_TIME_FIELDS if time is None else {})
    schema = raw.withColumns({name: sql.lit(None).cast(kind) for name, kind in changed.items()}).schema
    return raw.mapInArrow(partial(_read_batches, left, reading if time is None else None), schema)


def may_need_composing(text: Column) -> Column:
    """NFC changes no text that lies wholly below the combining marks."""
    return (sql.octet_length(text) > sql.length(text)) & text.rlike(r"[^\x00-\u02ff]")


def in_tables(batches: Iterator[Any]) -> Iterator[Any]:
    """Join Arrow batches into larger tables, none of them empty."""
    waiting = []
    for batch in filter(len, batches):
        waiting.append(batch)
        if len(waiting) == _BATCHES_PER_CHUNK:
            yield pa.Table.from_batches(waiting)
            waiting = []
    if waiting:
        yield pa.Table.from_batches(waiting)


@cache
def _blanks() -> str:
    """What `str.strip` removes."""
    return "".join(filter(str.isspace, map(chr, range(sys.maxunicode + 1))))


def _value(name: str, kind: types.DataType) -> Column | None:
    cell = sql.col(name)
    if isinstance(kind, types.IntegralType | types.BooleanType):
        return cell.cast("string")
    if kind != types.StringType():
        return None
    # Trimming by a list of characters is slow, and needless between two visible ASCII characters.
    is_trim = cell.between("!", "~") & sql.substring(cell, -1, 1).between("!", "~")
    return sql.when(is_trim, cell).otherwise(sql.nullif(sql.btrim(cell, sql.lit(_blanks())), sql.lit("")))


def _time(kind: types.DataType, reading: Reading) -> Column | None:
    cell = sql.col("time")
    if isinstance(kind, types.TimestampType):
        return sql.unix_micros(cell)
    if isinstance(kind, types.TimestampNTZType) and not reading.zone:
        # A cast would apply the session's zone.
        return sql.expr("(`time` - TIMESTAMP_NTZ '1970-01-01 00:00:00') div INTERVAL '0.000001' SECOND")
    if isinstance(kind, types.DateType) and not reading.zone:
        return sql.try_multiply(sql.unix_date(cell).cast("long"), sql.lit(DAY))
    if not isinstance(kind, types.IntegralType) or reading.time_format or reading.time_unit == "excel":
        return None
    number, of_nanoseconds = cell.cast("long"), sql.expr("`time` div 1000 - int(`time` % 1000 < 0)")
    if reading.time_unit == "ns":
        return of_nanoseconds
    if reading.time_unit:
        return sql.try_multiply(number, sql.lit(_MICROSECONDS_IN[reading.time_unit]))
    time = of_nanoseconds
    for limit, unit in (NANOSECONDS_FROM, 1), (MICROSECONDS_FROM, 1_000), (MILLISECONDS_FROM, SECOND):
        time = sql.when(number.between(1 - limit, limit - 1), number * unit).otherwise(time)
    return time


def _checked(time: Column) -> dict[str, Column]:
    cell, in_range = sql.col("time"), time.between(MIN_TIME, MAX_TIME)
    outside = sql.format_string("the time %s is outside the years 1 to 9999", cell.cast("string"))
    return {
        "time": sql.when(in_range, time),
        "fault": sql.when(in_range, None).when(cell.isNull(), "the time is missing").otherwise(outside),
        "fatal": sql.lit(False),
        "date_order": sql.lit(None).cast("string"),
    }


def _read_batches(masked: Mapping[str, bool], reading: Reading | None, batches: Iterator[Any]) -> Iterator[Any]:
    for table in in_tables(batches):
        columns = dict(zip(table.column_names, table.columns, strict=True))
        for name, is_masked in masked.items():
            column = read_columns(_series(table[name]).to_frame(), Reading(mask=("cell",) * is_masked))["cell"]
            columns[name] = pa.array(column.values, pa.string()).take(column.codes)
        if reading is not None:
            columns |= _read_times(_series(table["time"]), reading)
        yield from pa.table(columns).to_batches()


def _series(cells: Any) -> pl.Series:
    if getattr(cells.type, "tz", None):
        # Polars does not know every name that Java has for a zone.
        cells = cells.cast(pa.timestamp(cells.type.unit, "UTC"))
    return pl.DataFrame(pa.table({"cell": cells})).to_series()


def _read_times(cells: pl.Series, reading: Reading) -> dict[str, Any]:
    column, faults = TimeCells.of(cells, reading), dict[int, InputError]()
    try:
        order: str | None = column.date_order("", Reading(time_format=reading.time_format))
    except InputError:
        order = "both"
    times = column.read(_UnorderedTimeReader(reading), faults.__setitem__)
    fault = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    fatal = pl.repeat(False, len(cells), eager=True)
    if faults:
        fault.scatter(list(faults), [str(error) for error in faults.values()])
        fatal.scatter(list(faults), [isinstance(it, AmbiguousDateError | _NeedsOrderError) for it in faults.values()])
    return {
        "time": pa.array(times, mask=fault.is_not_null().to_numpy()),
        "fault": fault.to_arrow().cast(pa.string()),
        "fatal": fatal.to_arrow(),
        "date_order": pa.repeat(pa.scalar(order, pa.string()), len(cells)),
    }
