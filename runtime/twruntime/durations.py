"""Durations as text (`90`, `1.5h`, `250ms`) and as microseconds."""

import re
from datetime import timedelta

from twruntime.errors import InputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MAX_DURATION = 36_500 * DAY

Duration = str | float | timedelta
"""Text such as "8h", a number of seconds, or a timedelta."""

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1_000}
_DURATION = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?|\.[0-9]{1,30})(ms|s|m|h|d)?")


def in_microseconds(duration: Duration) -> int:
    if isinstance(duration, timedelta):
        return duration // timedelta(microseconds=1)
    return parse_duration(duration) if isinstance(duration, str) else round(duration * SECOND)


def parse_duration(text: str) -> int:
    """Return the microseconds that `text` spells.

    >>> parse_duration("1.5m")
    90000000
    """
    match = _DURATION.fullmatch(text)
    if match is None:
        raise InputError(
            f"{text!r} is not a duration; write a number with ms, s, m, h or d attached, such as 90s or 8h"
        )
    # Whole numbers, since `decimal` rounds to whatever precision the host program has set.
    whole, _, decimals = match[1].partition(".")
    microseconds, rest = divmod(int(whole + decimals) * _UNITS[match[2] or "s"], 10 ** len(decimals))
    if microseconds > MAX_DURATION:
        raise InputError(f"the duration {text} is past the limit; write at most {format_duration(MAX_DURATION)}")
    if rest:
        raise InputError(f"the duration {text} is finer than a microsecond; write a multiple of 0.001ms")
    return int(microseconds)


def format_duration(microseconds: int) -> str:
    """Spell a duration exactly, in the largest unit that divides it.

    >>> format_duration(90_000_000), format_duration(2 * HOUR), format_duration(1_500)
    ('90s', '2h', '1.5ms')
    """
    if microseconds == 0:
        return "0s"
    for unit, size in _UNITS.items():
        if microseconds % size == 0:
            return f"{microseconds // size}{unit}"
    whole, rest = divmod(abs(microseconds), 1_000)
    return f"{'-' * (microseconds < 0)}{whole}.{rest:03}".rstrip("0") + "ms"
