"""The fast paths for times, each sure of some spellings and silent on the rest."""

import numpy as np
import polars as pl

from twlearn.events import Times
from twlearn.reading.isotimes import iso_microseconds
from twruntime.durations import DAY, SECOND
from twruntime.instants import MAX_TIME, MIN_TIME
from twruntime.reading.times import MICROSECONDS_FROM, MILLISECONDS_FROM, NANOSECONDS_FROM
from twruntime.source import Reading

_MOST_SPELLINGS = 3
_TO_THE_SECOND = (
    r"^(?P<minute>[^:]*[ T][0-9]{1,2}:[0-9]{2}:|[0-9]{4}-[0-9]{2}-[0-9]{2}[- ][0-9]{2}\.[0-9]{2}\.)"
    r"(?P<second>[0-5][0-9])(?:\.(?P<fraction>[0-9]{1,6}))?$"
)


def split_seconds(texts: pl.Series, reading: Reading) -> tuple[pl.Series, Times]:
    """Set to 0 the seconds of the texts that end with them, and give the microseconds taken off."""
    if reading.time_format and not reading.time_format.endswith(("%M:%S", "%M:%S.%f", "%M.%S", "%M.%S.%f")):
        return texts, np.zeros(len(texts), np.int64)
    minute, second, fraction = pl.col("minute"), pl.col("second"), pl.col("fraction")
    zero = pl.when(fraction.is_null()).then(pl.lit("00")).otherwise(pl.lit("00.0"))
    microseconds = second.cast(pl.Int64) * SECOND + fraction.str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    parts = (
        texts.to_frame("text").lazy().with_columns(parts=pl.first().str.extract_groups(_TO_THE_SECOND)).unnest("parts")
    )
    split = parts.select(pl.coalesce(minute + zero, "text"), microseconds.fill_null(0)).collect(engine="streaming")
    return split.to_series(0), split.to_series(1).to_numpy()


def iso_times(expr: pl.Expr) -> pl.Expr:
    """Spell a Datetime column as `format_time` does. A column without a zone is taken as UTC."""
    utc = expr.dt.epoch("us").cast(pl.Datetime("us"))
    return utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ").str.replace(".000000Z", "Z", literal=True)


def python_cells(cells: pl.Series) -> list[object]:
    if cells.dtype in (pl.Datetime, pl.Date):
        # Python has no datetime for those that are out of range.
        return [
            None if missing else np.datetime64(cell)
            for missing, cell in zip(cells.is_null(), cells.to_numpy(), strict=True)
        ]
    return cells.to_list()


def usual_times(cells: pl.Series, reading: Reading) -> pl.Series:
    """The microseconds of the cells that a fast path is sure of, and null for the others."""
    dtype = cells.dtype
    is_plain = not (reading.time_format or reading.time_unit)
    if cells.null_count() < len(cells):
        if dtype == pl.String and not reading.time_format:
            return _from_text(cells, reading)
        if dtype.is_integer() and is_plain:
            return _from_integers(cells.cast(pl.Int64, strict=False))
        if dtype.is_float() and is_plain:
            return _from_floats(cells.cast(pl.Float64))
        if dtype == pl.Date and not reading.zone:
            return _scaled(cells.to_physical().cast(pl.Int64), DAY)
        if isinstance(dtype, pl.Datetime) and (dtype.time_zone or not reading.zone):
            ticks = cells.to_physical()
            return (
                ticks // 1_000 if dtype.time_unit == "ns" else _scaled(ticks, 1 if dtype.time_unit == "us" else 1_000)
            )
    return pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)


def _bounds(numbers: pl.Series) -> tuple[int, int]:
    low, high = numbers.min(), numbers.max()
    return (low, high) if isinstance(low, int) and isinstance(high, int) else (0, 0)


def _scaled(counts: pl.Series, unit: int, bounds: tuple[int, int] | None = None) -> pl.Series:
    low, high = bounds or _bounds(counts)
    if low * unit < MIN_TIME or high * unit > MAX_TIME:
        counts = counts.set(~counts.is_between(-(-MIN_TIME // unit), MAX_TIME // unit), None)
    return counts if unit == 1 else counts * unit


def _from_integers(numbers: pl.Series) -> pl.Series:
    low, high = _bounds(numbers)
    if low >= NANOSECONDS_FROM:
        return numbers // 1_000
    for start, end, unit in (
        (1 - MILLISECONDS_FROM, MILLISECONDS_FROM, SECOND),
        (MILLISECONDS_FROM, MICROSECONDS_FROM, 1_000),
        (MICROSECONDS_FROM, NANOSECONDS_FROM, 1),
    ):
        if start <= low and high < end:
            return _scaled(numbers, unit, (low, high))
    return _in_range(numbers, _microseconds(pl.first(), pl.lit(0.0)))


def _from_floats(numbers: pl.Series) -> pl.Series:
    whole = pl.first().cast(pl.Int64, strict=False)
    return _in_range(numbers, _microseconds(whole, pl.first() - whole))


def _microseconds(whole: pl.Expr, fraction: pl.Expr) -> pl.Expr:
    def below(limit: int) -> pl.Expr:
        return whole.is_between(-limit, limit, closed="none")

    unit = pl.when(below(MILLISECONDS_FROM)).then(SECOND).when(below(MICROSECONDS_FROM)).then(1_000).otherwise(1)
    scaled = whole * unit + (fraction * unit).round(mode="half_to_even").cast(pl.Int64, strict=False)
    return pl.when(below(NANOSECONDS_FROM)).then(scaled).otherwise(whole // 1_000)


def _in_range(cells: pl.Series, microseconds: pl.Expr) -> pl.Series:
    return _scaled(cells.to_frame().lazy().select(microseconds).collect(engine="streaming").to_series(), 1)


def _from_text(texts: pl.Series, reading: Reading, spellings: int = _MOST_SPELLINGS) -> pl.Series:
    """Read the texts that are spelled like the first, then those like the first one left, and so on."""
    first = (texts[0] or "").strip()
    if ":" in first or reading.time_unit:
        times = iso_microseconds(texts, zone_needed=reading.zone is not None)
    elif first.lstrip("+-").isdigit():
        times = _from_integers(texts.cast(pl.Int64, strict=False))
    else:
        # A double would round the integers that are longer than this.
        numbers = texts.cast(pl.Float64, strict=False)
        times = _from_floats(numbers.set((numbers.abs() >= 2**53) | (texts.str.len_bytes() > 30), None))
    if spellings == 1 or not times.has_nulls():
        return times
    left = times.is_null().arg_true()
    return times.scatter(left, _from_text(texts.gather(left).str.strip_chars(" \t"), reading, spellings - 1))
