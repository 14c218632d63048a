"""Times as people write them, and as whole microseconds since 1970-01-01 UTC."""

import math
import re
import reprlib
from contextlib import suppress
from copy import copy
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import repeat
from numbers import Real
from operator import floordiv, itemgetter, sub
from typing import Any

from msgspec.structs import astuple

from twruntime.durations import DAY, SECOND
from twruntime.errors import InputError
from twruntime.instants import EPOCH, MAX_TIME, MICROSECOND, MIN_TIME, NAIVE_EPOCH
from twruntime.reading.clocks import ClockState, RepeatedHours, Years
from twruntime.reading.spellings import read_formatted, read_iso, read_spelled
from twruntime.source import Reading

# A number counts seconds or, from these magnitudes on, the unit named.
MILLISECONDS_FROM = 10**11
MICROSECONDS_FROM = 10**14
NANOSECONDS_FROM = 10**17

_UNITS_BY_MAGNITUDE = (
    (0, MILLISECONDS_FROM, SECOND),
    (MILLISECONDS_FROM, MICROSECONDS_FROM, 1_000),
    (MICROSECONDS_FROM, NANOSECONDS_FROM, 1),
)
_NANOSECONDS_IN = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1, "excel": 86_400 * 10**9}
_EXCEL_EPOCH = datetime(1899, 12, 30)

_TO_THE_SECOND = re.compile(r"[^:]*[ T][0-9]{1,2}:[0-9]{2}:[0-5][0-9]")
_SECONDS = {f"{second:02}": second * SECOND for second in range(60)}
_NUMBER = re.compile(r"([+-]?[0-9]{1,30})|[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_from_iso_format = datetime.fromisoformat
_shown = reprlib.Repr()
_shown.maxstring = _shown.maxother = 80


def parse_time(raw: object) -> int:
    """Return the microseconds that a cell stands for, or raise InputError.

    >>> parse_time(1.5), parse_time("1700000000123"), parse_time("1970-01-01T01:00:02+01:00")
    (1500000, 1700000000123000, 2000000)
    """
    if type(raw) is int:
        if 0 <= raw < MILLISECONDS_FROM:
            return raw * SECOND
        time = _from_number(raw)
    elif isinstance(raw, str):
        time = _from_text(raw.strip())
    elif isinstance(raw, float):
        time = _from_float(raw)
    else:
        time = _from_object(raw)
    if MIN_TIME <= time <= MAX_TIME:
        return time
    raise _out_of_range(raw)


class TimeReader:
    """Reads the time cells of one source, in the order of its rows, by a ruleset's settings.

    Only a time without a year, or in an hour that the zone repeats, depends on other rows. So a table may be read with
    `fixed` on its distinct cells, and a call for each row where that gave None.
    """

    def __init__(self, reading: Reading, now: datetime | None = None) -> None:
        self._format, self._order = reading.time_format, reading.date_order
        self._unit = _NANOSECONDS_IN[reading.time_unit] if reading.time_unit else None
        self._zone = reading.tzinfo()
        self.is_plain = not (self._format or self._unit or self._zone)
        self.years, self.hours = Years(reading, now), RepeatedHours(reading)
        self._minute: tuple[str | None, int, int] = (None, 0, 0)
        """The latest text up to its seconds, and that minute's instants. In a busy log the next row shares them."""

    @property
    def state(self) -> ClockState:
        return ClockState(self.years.last, self.hours.last, self.hours.previous, self.hours.is_inherited)

    @state.setter
    def state(self, state: ClockState) -> None:
        self.years.last, self.hours.last, self.hours.previous, self.hours.is_inherited = astuple(state)
        self._minute = None, 0, 0

    def many(self, cells: list[Any], entities: list[str]) -> list[int]:
        """A call for each of these cells from JSON. If one raises, the state stays as it was."""
        if self.is_plain and (times := times_of_one_kind(cells)):
            return times
        before = copy(self.years), copy(self.hours), self._minute
        try:
            return list(map(self.__call__, cells)) if self.is_plain else list(map(self.of_entity, cells, entities))
        except InputError:
            self.years, self.hours, self._minute = before
            raise

    def __call__(self, raw: object) -> int:
        if not self.is_plain:
            return self.of_entity(raw, None)
        if type(raw) is not str:
            return raw * SECOND if type(raw) is int and 0 <= raw < MILLISECONDS_FROM else parse_time(raw)
        # ISO 8601 with a time of day is the usual text, and is read in line to save calls.
        if raw[13:14] == ":":
            try:
                iso = _from_iso_format(raw)
            except ValueError:
                pass
            else:
                time = (iso - (NAIVE_EPOCH if iso.tzinfo is None else EPOCH)) // MICROSECOND
                if MIN_TIME <= time <= MAX_TIME:
                    return time
        return self.instants(raw)[0]

    def of_entity(self, raw: object, entity: str | None) -> int:
        """A call that knows the row's entity, and so can better place a repeated hour."""
        return self.hours.place(*self.instants(raw), entity)

    def instants(self, raw: object) -> tuple[int, int]:
        """The two instants that the next row's cell could be. They differ only in an hour that the zone repeats."""
        minute, first, second = self._minute
        if type(raw) is str and raw[:-2] == minute and (past := _SECONDS.get(raw[-2:])) is not None:
            return first + past, second + past
        read = self._read(raw)
        if isinstance(read, int):
            return read, read
        moment, has_year = read
        first, second = self._in_zone(moment if has_year else self.years.add_to(moment), raw)
        if type(raw) is str and not self._format and _TO_THE_SECOND.fullmatch(raw):
            past = _SECONDS[raw[-2:]]
            self._minute = raw[:-2], first - past, second - past
        return first, second

    def fixed(self, raw: object) -> int | None:
        """The cell's time, or None if that depends on the rows before it. Changes no state."""
        read = self._read(raw)
        if isinstance(read, int):
            return read
        if not read[1]:
            return None
        first, second = self._in_zone(read[0], raw)
        return first if first == second else None

    def _read(self, raw: object) -> int | tuple[datetime, bool]:
        """Microseconds, or a date and time of day and whether its year is known."""
        if not isinstance(raw, str):
            if isinstance(raw, date) or getattr(getattr(raw, "dtype", None), "kind", None) == "M":
                time = parse_time(raw)
                return time if getattr(raw, "tzinfo", None) else (NAIVE_EPOCH + MICROSECOND * time, True)
            if not (self._format or self._unit) or not isinstance(raw, Real | Decimal) or raw != raw:
                return parse_time(raw)
        text = str(int(raw) if isinstance(raw, float) and raw.is_integer() else raw).strip()
        if not text:
            raise _missing()
        number = _NUMBER.fullmatch(text)
        if self._format:
            with suppress(ValueError):
                return read_formatted(text, self._format)
            # Anything but ISO 8601 could be a damaged time of the format, which must not pass for another.
            if number or not (moment := read_iso(text)):
                raise InputError(f"the time {_shown.repr(text)} does not fit the format {self._format!r}")
            return moment, True
        if number and self._unit == _NANOSECONDS_IN["excel"]:
            # Spreadsheets count days of local time, and keep them to the millisecond.
            try:
                return _EXCEL_EPOCH + timedelta(milliseconds=round(float(text) * 86_400_000)), True
            except OverflowError:
                raise _out_of_range(text) from None
        if number:
            return _in_unit(text, bool(number[1]), self._unit) if self._unit else parse_time(text)
        if moment := read_iso(text):
            return moment, True
        if spelled := read_spelled(text, self._order, self._zone):
            return spelled
        raise _unreadable(text)

    def _in_zone(self, moment: datetime, raw: object) -> tuple[int, int]:
        first = second = _from_datetime(moment)
        if moment.tzinfo is None and self._zone:
            # A time that the zone skips has its larger offset after the change, and keeps the one from before.
            first -= (self._zone.utcoffset(moment) or timedelta()) // MICROSECOND
            second = max(first, second - (self._zone.utcoffset(moment.replace(fold=1)) or timedelta()) // MICROSECOND)
        if not MIN_TIME <= first <= MAX_TIME:
            raise _out_of_range(raw)
        return first, second


def times_of_one_kind(cells: list[Any]) -> list[int] | None:
    """Read numbers of one unit, or ISO 8601, without a Python call for each. Anything else gives None."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        with suppress(IndexError, TypeError, ValueError):
            if set(map(itemgetter(13), cells)) == {":"}:
                moments = list(map(_from_iso_format, cells))
                epoch = NAIVE_EPOCH if moments[0].tzinfo is None else EPOCH
                times = list(map(floordiv, map(sub, moments, repeat(epoch)), repeat(MICROSECOND)))
                return times if min(times) >= MIN_TIME and max(times) <= MAX_TIME else None
    elif kinds and kinds <= {int, float}:
        least, most = min(cells), max(cells)  # JSON has no NaN, which would upset these.
        for start, end, unit in _UNITS_BY_MAGNITUDE:
            if start <= least and most < end:
                if float in kinds:
                    return [(whole := int(cell)) * unit + round((cell - whole) * unit) for cell in cells]
                return [cell * unit for cell in cells]
    return None


def _in_unit(text: str, is_whole: bool, nanoseconds: int) -> int:
    if is_whole:
        time = int(text) * nanoseconds // 1_000
    elif math.isfinite(number := float(text)):
        time = int(number) * nanoseconds // 1_000 + round((number - int(number)) * (nanoseconds // 1_000))
    else:
        raise _out_of_range(text)
    if not MIN_TIME <= time <= MAX_TIME:
        raise _out_of_range(text)
    return time


def _from_number(whole: int, fraction: float = 0.0) -> int:
    magnitude = abs(whole)
    if magnitude >= NANOSECONDS_FROM:
        return whole // 1_000
    unit = SECOND if magnitude < MILLISECONDS_FROM else 1_000 if magnitude < MICROSECONDS_FROM else 1
    return whole * unit + round(fraction * unit)


def _from_float(number: float) -> int:
    if not math.isfinite(number):
        raise _out_of_range(number) if math.isinf(number) else _missing()
    # Scaling the fraction apart from the whole keeps every microsecond that a double can hold.
    whole = int(number)
    return _from_number(whole, number - whole)


def _from_text(text: str) -> int:
    if not text:
        raise _missing()
    if ":" not in text and (number := _NUMBER.fullmatch(text)):
        # Decimals go through a double, as they do in JSON, so that both spellings give one time.
        return _from_number(int(text)) if number[1] else _from_float(float(text))
    moment = read_iso(text)
    if moment is None:
        raise _unreadable(text)
    return _from_datetime(moment)


def _from_datetime(moment: datetime) -> int:
    return (moment - (NAIVE_EPOCH if moment.tzinfo is None else EPOCH)) // MICROSECOND


def _from_object(raw: object) -> int:
    """Read what programs and data frames hold besides JSON's scalars. numpy and pandas are known by shape alone."""
    if raw is None or type(raw).__name__ in ("NAType", "NaTType"):
        raise _missing()
    if isinstance(raw, datetime):
        return _from_datetime(raw)
    if isinstance(raw, date):
        return (raw - EPOCH.date()).days * DAY
    if isinstance(raw, Decimal):
        return _from_text(str(raw))
    if hasattr(raw, "dtype") and hasattr(raw, "astype") and not getattr(raw, "ndim", 0):
        if raw.dtype.kind == "M":
            if raw != raw:
                raise _missing()
            # numpy would overflow without a word.
            if not 1 <= 1970 + int(raw.astype("datetime64[Y]").astype("int64")) <= 9999:
                raise _out_of_range(raw)
            return int(raw.astype("datetime64[us]").astype("int64"))
        if raw.dtype.kind in "iuf":
            return parse_time(raw.astype("float64" if raw.dtype.kind == "f" else raw.dtype).item())
    raise _unreadable(raw)


def _missing() -> InputError:
    return InputError("the time is missing")


def _unreadable(raw: object) -> InputError:
    return InputError(
        f"cannot read the time {_shown.repr(raw)}; write ISO 8601, such as 2024-03-01T12:00:00Z, or seconds since 1970"
    )


def _out_of_range(raw: object) -> InputError:
    return InputError(f"the time {_shown.repr(raw)} is outside the years 1 to 9999")
