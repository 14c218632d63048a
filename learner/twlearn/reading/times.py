"""Times in bulk. Polars and numpy take the usual spellings, and `parse_time` decides on whatever they leave."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from twlearn.events import Times
from twruntime.durations import DAY, SECOND
from twruntime.errors import InputError
from twruntime.times import MAX_TIME, MICROSECONDS_FROM, MILLISECONDS_FROM, MIN_TIME, NANOSECONDS_FROM, parse_time

# Polars alone would also take a leap second, the year 0 and one-digit months, all of which `parse_time` refuses.
_DATE = r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-5][0-9]"
_OFFSET = r"[+-](?:[01][0-9]|2[0-3]):[0-5][0-9]"
_ISO = re.compile(rf"{_DATE}([T ]){_CLOCK}(\.[0-9]{{1,9}})?(Z|{_OFFSET})?")
_MOST_SPELLINGS = 4


def encode_times(cells: pl.Series, place: Callable[[int], str]) -> Times:
    """Return each cell's microseconds, or raise InputError for the first that has none."""
    if isinstance(cells.dtype, pl.Categorical | pl.Enum):
        cells = cells.cast(pl.String)
    times = _usual_times(cells)
    if not times.has_nulls():
        return times.to_numpy()
    left = times.is_null().arg_true()
    decided: list[int] = []
    try:
        for cell in _python_cells(cells.gather(left)):
            decided.append(parse_time(cell))
    except InputError as error:
        raise InputError(f"{place(left[len(decided)])}: {error}") from None
    return times.scatter(left, pl.Series(decided, dtype=pl.Int64)).to_numpy()


def iso_times(expr: pl.Expr) -> pl.Expr:
    """Spell a Datetime column as `format_time` does. A column without a zone is taken as UTC."""
    utc = expr.dt.epoch("us").cast(pl.Datetime("us"))
    return utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ").str.replace(".000000Z", "Z", literal=True)


def _python_cells(cells: pl.Series) -> list[object]:
    if cells.dtype in (pl.Datetime, pl.Date):
        # These are missing or out of range, and Python has no datetime for the latter.
        return [
            None if missing else np.datetime64(cell)
            for missing, cell in zip(cells.is_null(), cells.to_numpy(), strict=True)
        ]
    return cells.to_list()


def _usual_times(cells: pl.Series) -> pl.Series:
    """The microseconds of the cells that a fast path is sure of, and null for the others."""
    dtype = cells.dtype
    if cells.null_count() < len(cells):
        if dtype == pl.String:
            return _from_text(cells)
        if dtype.is_integer():
            return _from_integers(cells.cast(pl.Int64, strict=False))
        if dtype.is_float():
            return _from_floats(cells.cast(pl.Float64))
        if dtype == pl.Date:
            return _scaled(cells.to_physical().cast(pl.Int64), DAY)
        if isinstance(dtype, pl.Datetime):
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


def _from_text(texts: pl.Series, spellings: int = _MOST_SPELLINGS) -> pl.Series:
    """Read the texts that are spelled like the first, then those like the first one left, and so on."""
    first = (texts[0] or "").strip()
    if iso := _ISO.fullmatch(first):
        times = _in_range(texts, _iso_microseconds(*iso.groups("")))
    elif first.lstrip("+-").isdigit():
        times = _from_integers(texts.cast(pl.Int64, strict=False))
    else:
        # A double would round the integers that are longer than this.
        numbers = texts.cast(pl.Float64, strict=False)
        times = _from_floats(numbers.set((numbers.abs() >= 2**53) | (texts.str.len_bytes() > 30), None))
    if spellings == 1 or not times.has_nulls():
        return times
    left = times.is_null().arg_true()
    return times.scatter(left, _from_text(texts.gather(left).str.strip_chars(" \t"), spellings - 1))


def _iso_microseconds(separator: str, fraction: str, zone: str) -> pl.Expr:
    digits = len(fraction) - 1
    if digits in (3, 6, 9):
        # Polars parses fixed widths several times faster.
        fraction_shape, fraction_format = rf"\.[0-9]{{{digits}}}", f"%.{digits}f"
    else:
        fraction_shape, fraction_format = (r"\.[0-9]{1,9}", "%.f") if fraction else ("", "")
    zone_shape, zone_format = (zone, zone) if zone in ("", "Z") else (_OFFSET, "%:z")
    shaped = pl.first().str.contains(f"^{_DATE}{separator}{_CLOCK}{fraction_shape}{zone_shape}$")
    spelling = f"%Y-%m-%d{separator}%H:%M:%S{fraction_format}{zone_format}"
    return (
        pl.when(shaped)
        .then(pl.first())
        .str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
        .to_physical()
    )
