"""Tells a spreadsheet's day numbers, such as 45365.87847, from the seconds that they would be read as."""

from collections.abc import Collection

from twruntime.durations import SECOND
from twruntime.errors import InputError

_FIRST, _LAST = 32_874 * SECOND, 54_789 * SECOND
"""The years 1990 to 2050, read as seconds."""

TIMES_CHECKED = 1_000
_LEAST_EVIDENCE = 3
_SECONDS_IN_DAY = 86_400


def refuse_day_numbers(origin: str, times: Collection[int]) -> None:
    """Raise InputError if a source's first times, read with no unit given, are like day numbers."""
    if _is_like_day_numbers(times):
        raise InputError(
            f"{origin}: the times could be a spreadsheet's day numbers or seconds; "
            "give --time-unit excel or --time-unit s"
        )


def _is_like_day_numbers(times: Collection[int]) -> bool:
    if not all(_FIRST <= time <= _LAST for time in times):
        return False
    # Seconds are written with up to three decimals, or with any digits at all. A time of day needs more, and is a
    # whole second of the day, unless the spreadsheet has cut it to the five decimals that it shows.
    fractions = {time % SECOND for time in times if time % 1_000}
    are_cut = all(part % 10 == 0 for part in fractions) and any(part % 100 for part in fractions)
    return len(fractions) >= _LEAST_EVIDENCE and (are_cut or all(map(_is_second_of_day, fractions)))


def _is_second_of_day(millionths: int) -> bool:
    return round(round(millionths * _SECONDS_IN_DAY / SECOND) * SECOND / _SECONDS_IN_DAY) == millionths
