"""Tells a spreadsheet's day numbers, such as 45365.87847, from the seconds that they would be read as."""

from collections.abc import Collection

from twruntime.durations import DAY, SECOND
from twruntime.errors import InputError

_FIRST, _LAST = 32_874 * SECOND, 54_789 * SECOND
"""The years 1990 to 2050, read as seconds."""

TIMES_CHECKED = 1_000
_LEAST_EVIDENCE = 3
_SECONDS_IN_DAY = DAY // SECOND


def refuse_day_numbers(origin: str, times: Collection[int]) -> None:
    """Raise InputError if a source's first times, read with no unit given, are like day numbers."""
    if _is_like_day_numbers(times):
        raise InputError(
            f"{origin}: the times could be a spreadsheet's day numbers or seconds; "
            "give --time-unit excel or --time-unit s"
        )


def _is_like_day_numbers(times: Collection[int]) -> bool:
    """Most rows decide, so that an odd one, such as an empty date saved as 0, does not."""
    in_range = [time for time in times if _FIRST <= time <= _LAST]
    # Seconds are written with up to three decimals, or with any digits at all. A time of day needs more, and is a
    # whole second of the day, unless the spreadsheet has cut it to the five decimals that it shows.
    fractions = {time % SECOND for time in in_range if time % 1_000}
    cut = sum(part % 10 == 0 for part in fractions) if any(part % 100 for part in fractions) else 0
    evidence = max(cut, sum(map(_is_second_of_day, fractions)))
    return 2 * len(in_range) > len(times) and evidence >= _LEAST_EVIDENCE and 2 * evidence > len(fractions)


def _is_second_of_day(millionths: int) -> bool:
    """To within the half of a millionth by which it was rounded, either way."""
    excess = millionths * _SECONDS_IN_DAY % SECOND
    return 2 * min(excess, SECOND - excess) <= _SECONDS_IN_DAY
