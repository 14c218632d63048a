"""Lines from a stream, as soon as they arrive."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase, BufferedReader
from itertools import chain
from typing import cast

from twruntime.errors import InputError

MAX_LINE_BYTES = 16 * 2**20

_READ_BYTES = 2**16
_SHORTEST_HEAD = 4


def decompressed(file: BufferedReader) -> BufferedIOBase:
    # Importing xopen would lengthen every start, so JSON Lines, the usual input, go without.
    if file.peek(1).startswith(b"{"):
        return file
    from xopen import xopen

    return cast(BufferedIOBase, xopen(file, "rb", threads=0))


def check_length(line: bytes) -> None:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")


def line_batches(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    """Yield the whole lines of each read, without their ends. The next read may wait, so flush between batches.

    UTF-16 comes out as UTF-8. A line past the limit is cut short, though still past it, so that a stream without line
    ends cannot fill memory.
    """
    unfinished = bytearray()
    for data in _with_line_feeds(_narrowed(_reads(stream))):
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0] = bytes(unfinished) + lines[0]
            unfinished.clear()
            yield lines
        if len(unfinished) <= MAX_LINE_BYTES:
            unfinished += rest
    if unfinished:
        yield [bytes(unfinished)]


def lines_again(descriptor: int, start: int) -> Iterator[list[bytes]]:
    """Read an open file anew from `start`, and then put it back where it was."""
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    try:
        with open(descriptor, "rb", closefd=False) as file:
            file.seek(start)
            yield from line_batches(decompressed(file))
    finally:
        with suppress(OSError):
            os.lseek(descriptor, position, os.SEEK_SET)


def _reads(stream: BufferedIOBase) -> Iterator[bytes]:
    try:
        while data := stream.read1(_READ_BYTES):
            yield data
    except Exception as error:  # Each decompressor has errors of its own.
        raise InputError(f"cannot read on: {error}") from None


def _narrowed(reads: Iterator[bytes]) -> Iterator[bytes]:
    from twruntime.dialects import find_encoding

    head = b""
    while len(head) < _SHORTEST_HEAD and (data := next(reads, b"")):
        head += data
    encoding = find_encoding(head)
    if not encoding.startswith("utf_16"):
        return chain([head.removeprefix(codecs.BOM_UTF8)], reads)
    return (text.encode() for text in codecs.iterdecode(chain([head], reads), encoding, "replace"))


def _with_line_feeds(reads: Iterator[bytes]) -> Iterator[bytes]:
    """Spreadsheets on a Mac may end lines with a bare carriage return."""
    head = next(reads, b"")
    is_bare = b"\n" not in head and b"\r" in head[:-1]
    return (data.replace(b"\r", b"\n") if is_bare else data for data in chain([head], reads))
