"""What a file's start tells of how it was saved: its encoding, its format, its separator and its header."""

import codecs
import csv
import re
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

    Where none has any, it is the first of the widest lines. Only blank lines give None.

    >>> find_dialect(["Alarms, March", "", "Time;Host", "1;a"], ["time", "host"])
    Dialect(separator=';', header_line=2, header=('Time', 'Host'))
    """
    best, best_rank, separators = None, (0, 0), SEPARATORS
    for number, line in zip(range(MOST_TITLE_LINES + 1), lines, strict=False):
        line = line.rstrip("\r\n")[:_LONGEST_HEADER]
        if declared := _DECLARED_SEPARATOR.fullmatch(line):
            separators = declared[1]
            continue
        for separator in separators:
            with suppress(csv.Error, ValueError):
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                found = sum(find_column(name, header) is not None for name in wanted)
                rank = (found, sum(bool(cell.strip()) for cell in header))
                if rank > best_rank:
                    best, best_rank = Dialect(separator, number, tuple(header)), rank
        if wanted and best_rank[0] == len(wanted):
            break
    return best


def has_columns(header: Sequence[str], wanted: Iterable[str]) -> bool:
    return all(find_column(name, header) is not None for name in wanted)


def refuse_headless(origin: str, dialect: Dialect, wanted: Sequence[str]) -> None:
    """Raise InputError if the best header to be found has no wanted column, and holds a time as no header does."""
    is_named = any(find_column(name, dialect.header) is not None for name in wanted)
    if wanted and not is_named and any(map(_CLOCK.search, dialect.header)):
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
