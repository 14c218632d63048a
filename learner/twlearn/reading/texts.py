"""Which kind of text a file is: JSON Lines, a table or a raw log."""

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
    refuse_headless,
)
from twruntime.reading.rawlogs import LineParser

_HEAD_BYTES = 2**22
_UTF8 = "utf-8-sig"


def read_text(file: File, request: Request, cleanup: ExitStack) -> Iterable[Table]:
    encoding = find_encoding(file.start(_HEAD_BYTES))
    # Only a table may be in a code page. In a log, one stray byte must not change how all others are read.
    is_wide = encoding.startswith("utf_16")
    file = _in_utf8(file, encoding if is_wide else _UTF8, cleanup)
    lines = first_lines(file)
    # The first line of a log that was cut may be a fragment.
    filled = [line for line in lines if line.strip()][:10]
    if not filled:
        return [Table.of(file.name, (), dict.fromkeys(request.names, pl.Series(dtype=pl.String)), request)]
    first, reading, required = filled[0].lstrip(), request.reading, request.required
    if is_json_line(first, required, reading) or (first.startswith("{") and reading.pattern is None):
        return [read_json_lines(file, request)]
    table = file if is_wide else _in_utf8(file, encoding, cleanup)
    dialect = find_dialect(first_lines(table), request.names)
    if not (required and dialect and has_columns(dialect.header, required)):
        parsers = (raw_parser_for(line, required, reading) for line in filled if required or reading.parses_lines)
        if parser := next(filter(None, parsers), None):
            return [read_raw_log(file, parser, request)]
        if "\0" in first[:1024]:
            raise InputError(f"{file.name}: this is not text, Parquet or xlsx; save it as one of them")
        is_table = dialect and (any(has_columns(dialect.header, [it]) for it in required) or not required)
        if reading.parses_lines and not is_table:
            return [read_raw_log(file, LineParser(reading), request)]
        if re.match(r"\[\s*\{", "".join(filled[:2]).lstrip()):
            raise InputError(f"{file.name}: this is one JSON array; write JSON Lines, with one object per line")
        if any(is_json_line(line, required, reading) for line in filled):
            return [read_json_lines(file, request)]
    if dialect is None:
        raise InputError(f"{file.name}: there is no header that names the columns")
    refuse_headless(file.name, dialect, request.names)
    return read_csv(table, dialect, request)


def first_lines(file: File) -> list[str]:
    with io.TextIOWrapper(file.open(), _UTF8, "replace") as text:
        return [text.readline(_HEAD_BYTES) for _ in range(MOST_TITLE_LINES + 1)]


def _in_utf8(file: File, encoding: str, cleanup: ExitStack) -> File:
    """Lines that end in a bare carriage return, as some from a Mac do, get a line feed instead."""
    start = file.start()
    has_bare_returns = b"\r" in start and b"\n" not in start
    if encoding == _UTF8 and not has_bare_returns:
        return file
    # Bytes that are not UTF-8 pass through, for the reader to name their line.
    errors = "surrogateescape" if encoding == _UTF8 else "backslashreplace"
    with io.TextIOWrapper(file.open(), encoding, errors, None if has_bare_returns else "") as text:
        pieces = iter(lambda: text.read(CHUNK_BYTES), "")
        return File.spooled(file.name, (piece.encode(errors=errors) for piece in pieces), cleanup)
