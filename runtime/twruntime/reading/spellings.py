"""The spellings of dates and times: ISO 8601, a given format, and regional ones. Nothing is guessed."""

import re
import reprlib
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from unicodedata import normalize

from twruntime.errors import AmbiguousDateError, InputError
from twruntime.source import DateOrder

LEAP_YEAR = 2000
"""Stands in for a missing year, since it has every day."""

_LONGEST = 100
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
# Hours from UTC. Only RFC 2822 gives these names one meaning: CST is also China's and Cuba's.
_MAIL_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]\.?m))"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?:(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?(?: \(?[a-z]{1,5}\)?)?"
    r"|(?P<zone>[a-z]{1,5})))?"
)
_THEN_CLOCK = rf"(?:(?:,? (?:at |- )?|[T:_-]){_CLOCK})?"
_DAY_AND_MONTH = rf"{_WEEKDAY}(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<other>\d\d?)(?P=mark) ?{_YEAR}{_THEN_CLOCK}"
_MAIL = rf"{_WEEKDAY}{_DAY}\.?[ /-]?{_MONTH},?[ /-]?{_YEAR}{_THEN_CLOCK}"
_SPELLINGS = (
    rf"{_WEEKDAY}{_MONTH} {_DAY} (?=\d\d?:){_CLOCK}(?: (?P<year>\d{{4}}))?",
    rf"(?P<year>\d{{4}})(?P<mark>[/.-])(?P<month>\d\d?|[a-z]{{3}})(?P=mark){_DAY}{_THEN_CLOCK}",
    _DAY_AND_MONTH,
    _MAIL,
    rf"{_WEEKDAY}{_MONTH}[ /-]{_DAY},?[ /-]{_YEAR}{_THEN_CLOCK}",
)


@cache
def _compiled(spelling: str) -> re.Pattern[str]:
    return re.compile(spelling, re.IGNORECASE | re.ASCII)


def read_iso(text: str) -> datetime | None:
    # Python would take the minutes of `21.05` for a fraction of a second.
    if text[13:14] == "." and text[4] == "-":
        return None
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        return None


def read_formatted(text: str, time_format: str) -> tuple[datetime, bool]:
    """Return the time and whether the format has a year. Raises ValueError if the text does not fit."""
    if not text.isascii() and len(text) <= _LONGEST:
        text, time_format = normalize("NFC", text), normalize("NFC", time_format)
    directives = set(re.findall("%(.)", time_format))
    has_year = not directives.isdisjoint("YyGcx")
    if not has_year:
        text, time_format = f"{LEAP_YEAR} {text}", f"%Y {time_format}"
    moment = datetime.strptime(text, time_format)
    if "Z" in directives and moment.tzinfo is None:
        # strptime drops the name, and besides these two knows only the host's own.
        if not re.search("UTC|GMT", text, re.IGNORECASE):
            raise ValueError
        moment = moment.replace(tzinfo=UTC)
    return moment, has_year


def read_spelled(text: str, order: DateOrder | None, zone: tzinfo | None) -> tuple[datetime, bool] | None:
    """Return the time and whether its year was written, or None if the text is no time."""
    if len(text) > _LONGEST:
        return None
    text = " ".join(text.split())
    for spelling in _SPELLINGS:
        if match := _compiled(spelling).fullmatch(text):
            parts = match.groupdict()
            if spelling is _DAY_AND_MONTH:
                parts["day"], parts["month"] = _day_and_month(match, order)
            try:
                wall = _wall_time(parts)
                offset = _offset(parts, wall, zone, spelling is _MAIL)
                return wall.replace(tzinfo=offset) if offset else wall, bool(parts["year"])
            except (ValueError, KeyError):
                return None
    return None


def date_order_of(texts: Iterable[object]) -> DateOrder | None:
    """Return the order of day and month that the cells prove, if any. Raises InputError if they prove both.

    >>> date_order_of(["1/2/2024", "13/2/2024"]), date_order_of(["1/2/2024", "2024-02-13"])
    ('dmy', None)
    """
    proofs: dict[DateOrder, str] = {}
    matches = _compiled(_DAY_AND_MONTH).fullmatch
    for text in texts:
        if isinstance(text, str) and len(text) <= _LONGEST and (match := matches(" ".join(text.split()))):
            if order := _proven_order(match):
                proofs.setdefault(order, text)
            if len(proofs) > 1:
                raise InputError(f"the time {proofs['dmy']!r} has its day first, but {proofs['mdy']!r} its month")
    return next(iter(proofs), None)


def _proven_order(match: re.Match[str]) -> DateOrder | None:
    first, other = int(match["first"]), int(match["other"])
    return "dmy" if 1 <= other <= 12 < first <= 31 else "mdy" if 1 <= first <= 12 < other <= 31 else None


def _day_and_month(match: re.Match[str], order: DateOrder | None) -> tuple[str, str]:
    first, other, proven = match["first"], match["other"], _proven_order(match)
    if order and proven and order != proven:
        raise InputError(f"the time {match[0]!r} does not fit the date order {order}; give --date-order {proven}")
    if not (order or proven) and int(first) != int(other) and all(1 <= int(part) <= 12 for part in (first, other)):
        raise AmbiguousDateError(
            f"cannot tell day from month in the time {reprlib.repr(match[0])}; give --date-order dmy or mdy"
        )
    return (first, other) if (order or proven) == "dmy" else (other, first)


def _wall_time(parts: dict[str, str]) -> datetime:
    year = int(parts["year"] or LEAP_YEAR)
    if len(parts["year"] or "") == 2:
        year += 1900 if year >= 69 else 2000
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS[parts["month"].lower()]
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        if hour > 12:
            raise ValueError
        hour = hour % 12 + 12 * (parts["half"] in "pP")
    return datetime(year, month, int(parts["day"]), hour, minute, second, int(f"{parts['fraction'] or '':0<6.6}"))


def _offset(parts: dict[str, str], wall: datetime, zone: tzinfo | None, is_mail: bool) -> tzinfo | None:
    if parts["sign"]:
        size = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        return timezone(-size if parts["sign"] == "-" else size)
    if not parts["zone"]:
        return None
    name = parts["zone"].upper()
    if name in ("Z", "UT", "UTC", "GMT"):
        return UTC
    for fold in (0, 1):
        local = wall.replace(tzinfo=zone, fold=fold)
        if local.tzname() == name:
            return timezone(local.utcoffset() or timedelta())
    if not is_mail:
        raise ValueError
    return timezone(timedelta(hours=_MAIL_ZONES[name]))
