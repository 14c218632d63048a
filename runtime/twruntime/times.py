"""Times as people write them, and as whole microseconds since 1970-01-01 UTC."""

import math
import re
import reprlib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from twruntime.durations import DAY, SECOND
from twruntime.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)

MIN_TIME = (datetime.min - _NAIVE_EPOCH) // _MICROSECOND
MAX_TIME = (datetime.max - _NAIVE_EPOCH) // _MICROSECOND

# A number counts seconds or, from these magnitudes on, the unit named.
MILLISECONDS_FROM = 10**11
MICROSECONDS_FROM = 10**14
NANOSECONDS_FROM = 10**17

_NUMBER = re.compile(r"([+-]?[0-9]{1,30})|[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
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


def format_time(microseconds: int) -> str:
    """Spell a time as ISO 8601 in UTC, with six decimals or none.

    >>> format_time(0), format_time(1_500_000)
    ('1970-01-01T00:00:00Z', '1970-01-01T00:00:01.500000Z')
    """
    return (_NAIVE_EPOCH + _MICROSECOND * int(microseconds)).isoformat() + "Z"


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
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise _unreadable(text) from None
    return _from_datetime(moment)


def _from_datetime(moment: datetime) -> int:
    return (moment - (_NAIVE_EPOCH if moment.tzinfo is None else _EPOCH)) // _MICROSECOND


def _from_object(raw: object) -> int:
    """Read what programs and data frames hold besides JSON's scalars. numpy and pandas are known by shape alone."""
    if raw is None or type(raw).__name__ in ("NAType", "NaTType"):
        raise _missing()
    if isinstance(raw, datetime):
        return _from_datetime(raw)
    if isinstance(raw, date):
        return (raw - _EPOCH.date()).days * DAY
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
