"""ISO 8601 text to microseconds, straight from Arrow buffers. Polars takes longer over it than over the whole file."""

import numpy as np
import polars as pl

from twlearn.events import Times
from twlearn.reading.views import Words, byte_at, view_chunks, word_at
from twruntime.matching.jit import inner_loop, subroutine

_UNSURE = -(2**63)
_NO_NUMBER = 10**6
_SHORTEST, _LONGEST = len("2024-03-01T12:00:00"), len("2024-03-01T12:00:00.123456789+01:00")
_ZERO, _DASH, _COLON, _POINT, _PLUS, _SPACE, _T, _Z = b"0-:.+ TZ"
_DAYS_BEFORE = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_DAYS_BEFORE_1970 = 719_162


def iso_microseconds(cells: pl.Series, zone_needed: bool) -> pl.Series:
    """The times that are spelled in full, as in 2024-03-01 12:00:00.25+01:00, and null for all other texts."""
    cells = cells.fill_null("") if cells.has_nulls() else cells
    times, row, unsure = np.empty(len(cells), np.int64), 0, 0
    for addresses, length in view_chunks(cells):
        unsure += _read_all(addresses, times[row : row + length], zone_needed)
        row += length
    return pl.Series(times).set(pl.Series(times == _UNSURE), None) if unsure else pl.Series(times)


@subroutine
def _byte(text: np.uint64, position: int) -> int:
    return np.int64(byte_at(text + np.uint64(position)))  # type: ignore[return-value]


@subroutine
def _two_digits(text: np.uint64, position: int) -> int:
    tens, ones = _byte(text, position) - _ZERO, _byte(text, position + 1) - _ZERO
    return 10 * tens + ones if (np.uint64(tens) < np.uint64(10)) & (np.uint64(ones) < np.uint64(10)) else _NO_NUMBER


@subroutine
def _minute_start(text: np.uint64) -> int:
    """The seconds of `2024-03-01T12:00`."""
    year = 100 * _two_digits(text, 0) + _two_digits(text, 2)
    month, day, hour, minute = _two_digits(text, 5), _two_digits(text, 8), _two_digits(text, 11), _two_digits(text, 14)
    # In the first and last year, an offset could lead out of range.
    if not (1 < year < 9999 and 1 <= month <= 12 and hour < 24 and minute < 60):
        return _UNSURE
    if not (
        _byte(text, 4) == _byte(text, 7) == _DASH and _byte(text, 10) in (_T, _SPACE) and _byte(text, 13) == _COLON
    ):
        return _UNSURE
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not 1 <= day <= _DAYS_BEFORE[month] - _DAYS_BEFORE[month - 1] + (leap and month == 2):
        return _UNSURE
    past = year - 1
    days = 365 * past + past // 4 - past // 100 + past // 400 + _DAYS_BEFORE[month - 1] + (leap and month > 2) + day - 1
    return int(((days - _DAYS_BEFORE_1970) * 24 + hour) * 60 + minute) * 60


@subroutine
def _past_minute(text: np.uint64, length: int, zone_needed: bool) -> int:
    """The microseconds that seconds, fraction and offset add."""
    seconds, microseconds, at = _two_digits(text, 17), 0, _SHORTEST
    if seconds >= 60 or _byte(text, 16) != _COLON:
        return _UNSURE
    if at + 1 < length and _byte(text, at) == _POINT and 0 <= _byte(text, at + 1) - _ZERO <= 9:
        at, digits = at + 1, 0
        while at < length and 0 <= _byte(text, at) - _ZERO <= 9:
            if digits < 6:
                microseconds, digits = 10 * microseconds + _byte(text, at) - _ZERO, digits + 1
            at += 1
        for _ in range(digits, 6):
            microseconds *= 10
    fits_offset = length - at == 5 or (length - at == 6 and _byte(text, at + 3) == _COLON)
    if fits_offset and _byte(text, at) in (_PLUS, _DASH):
        hours, minutes = _two_digits(text, at + 1), _two_digits(text, length - 2)
        if hours >= 24 or minutes >= 60:
            return _UNSURE
        seconds += (hours * 60 + minutes) * (60 if _byte(text, at) == _DASH else -60)
    elif zone_needed if at == length else (length - at != 1 or _byte(text, at) != _Z):
        return _UNSURE
    return seconds * 1_000_000 + microseconds


@inner_loop
def _read_all(addresses: Words, times: Times, zone_needed: bool) -> int:
    """Fill in the times, and return how many are unsure."""
    low_half, unsure = np.uint64(0xFFFFFFFF), 0
    known, start = (np.uint64(0), np.uint64(0)), _UNSURE
    for row in range(len(times)):
        view = addresses[1] + np.uint64(16 * row)
        length, tail = np.int64(word_at(view) & low_half), word_at(view + np.uint64(8))
        rest = _UNSURE
        if _SHORTEST <= length <= _LONGEST:
            text = addresses[np.uint64(2) + (tail & low_half)] + (tail >> np.uint64(32))
            # Neighbouring rows mostly share their minute.
            minute = (word_at(text), word_at(text + np.uint64(8)))
            if minute != known:
                known, start = minute, _minute_start(text)
            if start != _UNSURE:
                rest = _past_minute(text, int(length), zone_needed)
        times[row] = _UNSURE if rest == _UNSURE else start * 1_000_000 + rest
        unsure += rest == _UNSURE
    return unsure
