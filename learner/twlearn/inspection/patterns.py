"""A pattern to start from, for a raw log of no known format."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from twlearn.problem.profiles import STAMP
from twruntime.errors import InputError
from twruntime.reading.times import TimeReader
from twruntime.source import Reading

_CHARACTERS_SHOWN = 200
_WORDS_SEARCHED = 10
_DATE_ORDERS: Final = ("dmy", "mdy")
_LEADING_EPOCH = re.compile(r"\W?1\d{9}")


def refuse_raw_log(path: str, lines: Sequence[str]) -> None:
    """Raise InputError, with a pattern to try, unless these first lines could be those of a table or of JSON."""
    # A table has a header, which holds no time, though a title above it may.
    if lines and not lines[0].lstrip().startswith("{") and all(map(_has_time, lines[:3])):
        raise InputError(
            f"{path}: this looks like a raw log of no known format, or a table without a header. Its first line is\n"
            f"  {lines[0][:_CHARACTERS_SHOWN]}\n"
            "Give --pattern, a regular expression whose named groups are the columns, such as\n"
            f"  --pattern '{_pattern_for(lines[0])}'"
        )


def _pattern_for(line: str) -> str:
    """A pattern to start from, whose `time` is the first and longest run of words that reads as one."""
    words = line.split()[:_WORDS_SEARCHED]
    runs = ((start, end) for start in range(len(words)) for end in range(len(words), start, -1))
    for start, end in runs:
        text = " ".join(words[start:end])
        if _is_time(bare := text.removeprefix("[").removesuffix("]")):
            before = r"\S+\s+" * start + r"\[" * text.startswith("[")
            time = r"\s+".join([r"\S+"] * len(bare.split()))
            after = r"\]" * text.endswith("]")
            return rf"^{before}(?P<time>{time}){after}\s+(?P<host>\S+)\s+(?P<message>.*)"
    return r"^(?P<time>\S+ \S+) (?P<host>\S+) (?P<message>.*)"


def _is_time(text: str) -> bool:
    for order in _DATE_ORDERS if _has_time(text) else ():
        with suppress(InputError):
            TimeReader(Reading(date_order=order))(text)
            return True
    return False


def _has_time(line: str) -> bool:
    return bool(STAMP.search(line) or _LEADING_EPOCH.match(line))
