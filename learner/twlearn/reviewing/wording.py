"""Numbers, times and users' text as the report spells them."""

import re
from collections.abc import Sequence

from twruntime.durations import DAY, HOUR, MINUTE, SECOND
from twruntime.instants import MAX_TIME, MIN_TIME, format_time

_UNITS = ("day", 2 * DAY, DAY), ("hour", HOUR, HOUR), ("minute", MINUTE, MINUTE)
_NAMES_SHOWN = 6
# Control characters, halves of surrogate pairs, and the marks that would reorder the text around them.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    """Rounding never turns a few into none, or most into all.

    >>> percent(0.001), percent(0.5), percent(0.999), percent(1)
    ('<1%', '50%', '>99%', '100%')
    """
    if share is None:
        return "\N{EN DASH}"
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def rate(count: float, days: float) -> str:
    """Per day, to two significant digits or as a whole number."""
    if not days:
        return "\N{EN DASH}"
    per_day = count / days
    return f"{per_day:,.0f}" if per_day >= 10 else f"{float(f'{per_day:.2g}'):.10f}".rstrip("0").rstrip(".")


def roughly(microseconds: int | None) -> str:
    if microseconds is None:
        return "\N{EN DASH}"
    unit, _, size = next((each for each in _UNITS if microseconds >= each[1]), ("second", 0, SECOND))
    decimals = 0 if microseconds >= 10 * size else 1 if microseconds >= size else 6
    amount = f"{round(microseconds / size, decimals):,g}"
    return f"{amount} {unit}{'' if amount == '1' else 's'}"


def moment(microseconds: int) -> str:
    return format_time(min(max(microseconds, MIN_TIME), MAX_TIME))[:19].replace("T", " ")


def day(microseconds: int) -> str:
    return moment(microseconds)[:10]


def period_name(start: int, length: int) -> str:
    return day(start) if length >= DAY else moment(start)[: 16 if length >= MINUTE else None]


def clipped(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def listed(names: Sequence[str]) -> str:
    shown = [f"“{clipped(name)}”" for name in names[:_NAMES_SHOWN]]
    if len(names) > len(shown):
        shown.append(f"{len(names) - len(shown):,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
