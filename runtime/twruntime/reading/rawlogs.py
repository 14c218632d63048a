"""How a line of a raw log becomes a record."""

import re
import reprlib
from collections.abc import Callable
from functools import cache
from typing import Any

from twruntime.errors import InputError
from twruntime.reading.jsonlines import decode_line
from twruntime.reading.values import composed
from twruntime.regexes import compile_pattern
from twruntime.source import Reading

_FACILITIES = (
    *("kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp"),
    *("ntp", "audit", "alert", "clock", *(f"local{number}" for number in range(8))),
)
_SEVERITIES = ("emerg", "alert", "crit", "err", "warning", "notice", "info", "debug")
_shown = reprlib.Repr()
_shown.maxstring = 120

# Possessive repeats keep these linear in Python's own engine, which is the faster on short lines.
_SYSLOG = (
    r"(?:<(?P<priority>\d{1,3})>)? ?"
    # Some devices add the year. A host of such a name is told by the program that follows.
    r"(?P<time>[A-Za-z]{3} {1,2}\d\d? \d\d:\d\d:\d\d(?:\.\d++)?(?: (?:19|20)\d\d(?= [^\s\[]++(?<!:) ))?"
    r"|\d{4}-\d\d-\d\dT[\d:]++(?:[.,]\d++)?(?:[Zz]|[+-][\d:]++)?) ++"
    r"(?:(?P<host>\S++)(?<![^:]:)(?: ++|$))?"
    r"(?:(?P<program>[^\s:\[]++)(?:\[(?P<pid>[^\]\s]*+)\](?:: ?| |$)|:(?: |$)))?(?P<message>.*)"
)
_RFC5424 = (
    r"<(?P<priority>\d{1,3})>1 (?P<time>\S++) (?P<host>\S++) (?P<program>\S++) (?P<pid>\S++) (?P<msgid>\S++) "
    r'(?P<data>-|(?:\[(?:[^"\]]++|"(?:[^"\\]++|\\.)*+")*+\])++)(?: \ufeff?(?P<message>.*))?'
)


class LineParser:
    """Reads lines by a reading that `parses_lines`."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.columns: tuple[str, ...]
        """The keys of every record."""
        self._parse: Callable[[str], dict[str, Any] | None]
        if reading.pattern is not None:
            compiled = compile_pattern(composed(reading.pattern))
            self._match, self._parse = compiled.search, self._by_pattern
            self._groups = sorted((number, name) for name, number in compiled.groupindex.items())
            self.columns = tuple(name for _, name in self._groups)
        else:
            preset = re.compile(_SYSLOG if reading.format == "syslog" else _RFC5424, re.ASCII | re.DOTALL)
            self._match, self._parse = preset.fullmatch, self._by_preset
            self._nil_columns = () if reading.format == "syslog" else tuple(preset.groupindex.keys() - {"message"})
            self.columns = (*(name for name in preset.groupindex if name != "priority"), "facility", "severity")

    def __call__(self, line: str) -> dict[str, Any] | None:
        """Return the record on a line, or None if the line is blank. Raises InputError if it is neither."""
        line = line.rstrip("\r\n")
        if not line or line.isspace():
            return None
        if (record := self._parse(line)) is None:
            raise InputError(f"the line does not fit the {self.reading.format or 'log'} pattern: {_shown.repr(line)}")
        return record

    def _by_pattern(self, line: str) -> dict[str, Any] | None:
        # RE2 works on bytes, and mapping its offsets back to characters costs more than matching.
        data = (line if line.isascii() else composed(line)).encode()
        if (match := self._match(data)) is None:
            return None
        record = {}
        for number, name in self._groups:
            start, end = match.span(number)
            record[name] = None if start < 0 else data[start:end].decode(errors="backslashreplace")
        return record

    def _by_preset(self, line: str) -> dict[str, Any] | None:
        if (match := self._match(line)) is None:
            return None
        record: dict[str, Any] = match.groupdict()
        for name in self._nil_columns:
            if record[name] == "-":
                record[name] = None
        record["facility"], record["severity"] = _priority_names(record.pop("priority"))
        return record


def journal_record(line: bytes) -> dict[str, Any] | None:
    """Read a line of `journalctl -o json`."""
    record = decode_line(line)
    if record is None or list not in map(type, record.values()):
        return record
    return {name: _journal_cell(cell) if type(cell) is list else cell for name, cell in record.items()}


def _journal_cell(cell: object) -> object:
    """journald writes unprintable text as a list of bytes, and a repeated field as a list, whose first we take."""
    while isinstance(cell, list):
        if all(type(part) is int and 0 <= part < 256 for part in cell):
            return bytes(cell).decode(errors="backslashreplace")
        cell = cell[0]
    return cell


@cache
def _priority_names(priority: str | None) -> tuple[str | None, str | None]:
    if priority is None:
        return None, None
    facility, severity = divmod(int(priority), 8)
    return _FACILITIES[facility] if facility < len(_FACILITIES) else str(facility), _SEVERITIES[severity]
