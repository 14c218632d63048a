"""Which kind of text a file is: JSON Lines, a table or a raw log."""

import codecs
import io
import re
from collections.abc import Iterable
from contextlib import ExitStack

import polars as pl

from twlearn.reading.delimited import read_csv
from twlearn.reading.files import CHUNK_BYTES, File
from twlearn.reading.jsonlines import read_json_lines
from twlearn.reading.rawlogs import read_raw_log
from twlearn.reading.table import Request, Table
from twruntime.errors import InputError
from twruntime.reading.dialects import (
    MOST_TITLE_LINES,
    find_dialect,
    find_encoding,
    has_columns,
    is_json_line,
    raw_parser_for,
)
from twruntime.reading.rawlogs import LineParser

_HEAD_BYTES = 2**22


def read_text(file: File, request: Request, cleanup: ExitStack) -> Iterable[Table]:
    file = _in_utf8(file, cleanup)
    lines = first_lines(file)
    filled = [line for line in lines if line.strip()]
    if not filled:
        return [Table.of(file.name, (), dict.fromkeys(request.names, pl.Series(dtype=pl.String)), request)]
    first, reading, required = filled[0].lstrip(), request.reading, request.required
    if "\0" in first[:1024]:
        raise InputError(f"{file.name}: this is not text, Parquet or xlsx; save it as one of them")
    if is_json_line(first, required, reading) or (first.startswith("{") and reading.pattern is None):
        return [read_json_lines(file, request)]
    dialect = find_dialect(lines, request.names)
    if not (required and dialect and has_columns(dialect.header, required)):
        # The first line of a log that was cut may be a fragment.
        if parser := next(filter(None, (raw_parser_for(line, required, reading) for line in filled[:10])), None):
            return [read_raw_log(file, parser, request)]
        is_table = dialect and (any(has_columns(dialect.header, [it]) for it in required) or not required)
        if not is_table and (reading.pattern is not None or reading.format in ("syslog", "rfc5424")):
            return [read_raw_log(file, LineParser(reading), request)]
        if re.match(r"\[\s*\{", "".join(filled[:2]).lstrip()):
            raise InputError(f"{file.name}: this is one JSON array; write JSON Lines, with one object per line")
    if dialect is None:
        raise InputError(f"{file.name}: there is no header that names the columns")
    return read_csv(file, dialect, request)


def first_lines(file: File) -> list[str]:
    with io.TextIOWrapper(file.open(), "utf-8-sig", "replace") as text:
        return [text.readline(_HEAD_BYTES) for _ in range(MOST_TITLE_LINES + 1)]


def _in_utf8(file: File, cleanup: ExitStack) -> File:
    encoding = find_encoding(file.start(_HEAD_BYTES))
    if encoding == "utf-8-sig":
        return file
    with file.open() as stream:
        texts = codecs.iterdecode(iter(lambda: stream.read(CHUNK_BYTES), b""), encoding, "backslashreplace")
        return File.spooled(file.name, (text.encode() for text in texts), cleanup)
