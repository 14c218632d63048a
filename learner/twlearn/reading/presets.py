"""Recognising syslog, RFC 5424 and journald by a source's first lines."""

import os
import re
from contextlib import ExitStack, suppress

from msgspec.structs import replace

from twlearn.reading.archives import is_zip, unpack
from twlearn.reading.files import File, naming_faults
from twlearn.reading.parquet import is_parquet
from twlearn.reading.sources import Input, Source, paths_of
from twruntime.errors import InputError
from twruntime.reading.dialects import find_encoding
from twruntime.reading.rawlogs import LineParser
from twruntime.source import Reading

_LINES_READ = 50
_LEVEL = re.compile(r"\W*(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\W*", re.IGNORECASE)


def with_preset(source: Source, reading: Reading) -> Reading:
    """The reading with the `format` that fits the first file, unless it has a format or a pattern."""
    if reading.format or reading.pattern or not (lines := opening_lines(source)):
        return reading
    if lines[0].lstrip().startswith("{"):
        return replace(reading, format="journald") if '"__REALTIME_TIMESTAMP"' in lines[0] else reading
    for preset in "rfc5424", "syslog":
        candidate = replace(reading, format=preset)
        parser = LineParser(candidate)
        if 2 * sum(_fits(parser, line) for line in lines) > len(lines):
            return candidate
    return reading


def opening_lines(source: Source) -> list[str]:
    """The first lines that are not blank. A frame or a binary file has none, and a pipe is left unread."""
    path = next(paths_of(Input.of(source).source) or iter(()), None)
    if path is None or not (isinstance(path, File) or os.path.isfile(path)):
        return []
    with naming_faults(path), ExitStack() as cleanup:
        start = next(unpack(File.at(path, cleanup), cleanup)).start()
    if is_parquet(start) or is_zip(start):
        return []
    lines = re.split("[\r\n]", start.decode(find_encoding(start), "replace"))
    return [line.rstrip() for line in lines if line.strip()][:_LINES_READ]


def _fits(parser: LineParser, line: str) -> bool:
    """Many logs start with a time and a word, so only a host and a program make a line syslog."""
    with suppress(InputError):
        record = parser(line) or {}
        return "msgid" in record or bool(record["host"] and record["program"] and not _LEVEL.fullmatch(record["host"]))
    return False
