"""Recognising a raw log by its first lines."""

import os
import re
from contextlib import ExitStack, suppress
from typing import Final

from msgspec.structs import replace

from twlearn.problem.profiles import STAMP
from twlearn.problem.statement import PRESETS
from twlearn.reading.archives import unpack
from twlearn.reading.files import File
from twruntime.errors import InputError
from twruntime.reading.dialects import find_encoding
from twruntime.reading.rawlogs import LineParser
from twruntime.reading.times import TimeReader
from twruntime.source import Reading

_LINES_READ = 50
_CHARACTERS_SHOWN = 200
_WORDS_SEARCHED = 10
_DATE_ORDERS: Final = ("dmy", "mdy")
_LEVEL = re.compile(r"\W*(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\W*", re.IGNORECASE)
_LEADING_EPOCH = re.compile(r"\W?1\d{9}")


def _first_lines(path: str) -> list[str]:
    """The first lines that are not blank; none of a file that is not text."""
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        raise InputError(f"{path}: inspect reads its input more than once, so it cannot take a pipe; name a file")
    try:
        with ExitStack() as cleanup:
            start = next(unpack(File.at(path, cleanup), cleanup)).start()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    if start.startswith((b"PAR1", b"PK")):
        return []
    return [line.rstrip() for line in start.decode(find_encoding(start), "replace").split("\n") if line.strip()][
        :_LINES_READ
    ]


def recognised(path: str, reading: Reading) -> Reading:
    """The reading with the preset that fits. Raises InputError for a raw log that none fits."""
    lines = _first_lines(path)
    if reading.format or reading.pattern or not lines:
        return reading
    if lines[0].lstrip().startswith("{"):
        return replace(reading, format="journald") if f'"{PRESETS["journald"].time}"' in lines[0] else reading
    for preset in "rfc5424", "syslog":
        candidate = replace(reading, format=preset)
        parser = LineParser(candidate)
        if 2 * sum(_fits(parser, line) for line in lines) > len(lines):
            return candidate
    # A table has a header, which holds no time, though a title above it may.
    if all(map(_has_time, lines[:3])):
        raise _raw_log_error(path, lines[0])
    return reading


def _raw_log_error(path: str, line: str) -> InputError:
    return InputError(
        f"{path}: this looks like a raw log of no known format, or a table without a header. Its first line is\n"
        f"  {line[:_CHARACTERS_SHOWN]}\n"
        "Give --pattern, a regular expression whose named groups are the columns, such as\n"
        f"  --pattern '{_pattern_for(line)}'"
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


def _fits(parser: LineParser, line: str) -> bool:
    """Many logs start with a time and a word, so only a host and a program make a line syslog."""
    with suppress(InputError):
        record = parser(line) or {}
        return "msgid" in record or bool(record["host"] and record["program"] and not _LEVEL.fullmatch(record["host"]))
    return False
