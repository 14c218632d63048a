"""What a file's start tells of how it was saved: its encoding, its format, its separator and its header."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import Struct

from twruntime.errors import InputError
from twruntime.reading.columns import find_column
from twruntime.reading.jsonlines import decode_line
from twruntime.reading.rawlogs import LineParser
from twruntime.source import Reading

SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 100

_LONGEST_HEADER = 2**20
_CLOCK = re.compile(r"\d[:.]\d\d[:.]\d\d\b")
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)


class Dialect(Struct, frozen=True):
    separator: str
    header_line: int
    """How many lines stand above the header, blank ones included."""
    header: tuple[str, ...]


def find_encoding(head: bytes) -> str:
    """Name the codec for text that starts with these bytes, which may end within a character. It drops any BOM."""
    # Left to itself, charset_normalizer takes some short lines of UTF-8 for other encodings.
    if b"\0" not in head[:4]:
        with suppress(UnicodeError):
            codecs.utf_8_decode(head, "strict", False)
            return "utf-8-sig"
    from charset_normalizer import from_bytes

    wide = b"\0" in head[:64] or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    choices = ["utf_16", "utf_16_le", "utf_16_be"] if wide else ["cp1252"]
    best = from_bytes(head[: len(head) & ~1] if wide else head, cp_isolation=choices, threshold=10).best()
    return best.encoding if best else "utf-8-sig"


def find_dialect(lines: Iterable[str], wanted: Sequence[str]) -> Dialect | None:
    """Find the header among a file's first lines: the first with all wanted columns, or else with the most.

    Where none has any, it is the first that is as wide as most lines are. Only blank lines give None.

    >>> find_dialect(["Alarms, March", "", "Time;Host", "1;a"], ["time", "host"])
    Dialect(separator=';', header_line=2, header=('Time', 'Host'))
    """
    candidates: list[tuple[int, Dialect]] = []
    separators = SEPARATORS
    for number, line in zip(range(MOST_TITLE_LINES + 1), lines, strict=False):
        line = line.rstrip("\r\n")[:_LONGEST_HEADER]
        if declared := _DECLARED_SEPARATOR.fullmatch(line):
            separators = declared[1]
            continue
        for separator in separators:
            with suppress(csv.Error, ValueError):
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if _width(header):
                    candidates.append((count_columns(header, wanted), Dialect(separator, number, tuple(header))))
        if wanted and any(found == len(wanted) for found, _ in candidates[-len(separators) :]):
            break
    if not candidates:
        return None
    found, best = max(candidates, key=lambda it: (it[0], _width(it[1].header)))
    return best if found else _first_of_usual_width([dialect for _, dialect in candidates])


def _first_of_usual_width(lines: Sequence[Dialect]) -> Dialect:
    shapes = Counter((it.separator, _width(it.header)) for it in lines)
    separator, width = max(shapes, key=lambda shape: (shape[1] > 1, shapes[shape], shape[1]))
    return next(it for it in lines if it.separator == separator and _width(it.header) >= width)


def _width(cells: Sequence[str]) -> int:
    """Up to the last filled cell, as a spreadsheet pads its titles."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def count_columns(header: Sequence[str], wanted: Iterable[str]) -> int:
    return sum(find_column(name, header) is not None for name in wanted)


def has_columns(header: Sequence[str], wanted: Iterable[str]) -> bool:
    return all(find_column(name, header) is not None for name in wanted)


def refuse_headless(origin: str, dialect: Dialect, wanted: Sequence[str]) -> None:
    """Raise InputError if the best header to be found has no wanted column, and holds a time as no header does."""
    if wanted and not count_columns(dialect.header, wanted) and any(map(_CLOCK.search, dialect.header)):
        raise InputError(
            f"{origin}: no header names the column {wanted[0]!r}; this looks like a raw log, or a table without a "
            "header. `timeweaver inspect` suggests a --format or --pattern for a raw log"
        )


def is_json_line(line: str, wanted: Sequence[str], reading: Reading) -> bool:
    """Whether a line marks its file as JSON Lines. A pattern keeps the objects that lack the first wanted column."""
    with suppress(InputError):
        record = decode_line(line.encode())
        return record is not None and (reading.pattern is None or has_columns(list(record), wanted[:1]))
    return False


def raw_parser_for(line: str, wanted: Sequence[str], reading: Reading) -> LineParser | None:
    """The parser that fits a line: the ruleset's own or, if it has none, a syslog preset with the wanted columns."""
    for candidate in [reading] if reading.parses_lines else [Reading(format="rfc5424"), Reading(format="syslog")]:
        parser = LineParser(candidate)
        with suppress(InputError):
            if (reading.parses_lines or has_columns(parser.columns, wanted)) and parser(line):
                return parser
    return None
