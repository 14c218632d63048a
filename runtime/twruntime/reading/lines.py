"""Lines from a stream, as soon as they arrive."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase, BufferedReader
from typing import cast

from msgspec import Struct, field

from twruntime.errors import InputError

MAX_LINE_BYTES = 16 * 2**20

READ_BYTES = 2**16

_SHORTEST_HEAD = 4


def decompressed(file: BufferedReader) -> BufferedIOBase:
    # Importing xopen would lengthen every start, so JSON Lines, the usual input, go without.
    if file.peek(1).startswith(b"{"):
        return file
    from xopen import xopen

    # xopen would trust the name over the content, though a download may have been unpacked on its way.
    file.raw.name = ""  # type: ignore[attr-defined]
    return cast(BufferedIOBase, xopen(file, "rb", threads=0))


def check_length(line: bytes | str) -> None:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")


class LineSplitter(Struct):
    """Cuts bytes into whole lines, without their ends. Its fields are all of its state, so it can be saved as it is.

    UTF-16 comes out as UTF-8. A line past the limit is cut short, though still past it, so that a stream without line
    ends cannot fill memory.
    """

    encoding: str | None = None
    undecoded: bytes = b""
    byte_order: int | None = None
    line_end: bytes | None = None
    unfinished: bytearray = field(default_factory=bytearray)

    def split(self, data: bytes, is_last: bool = False) -> list[bytes]:
        """The lines that `data` completes."""
        data = self._narrowed(data, is_last)
        if self.line_end is None and (b"\n" in data or b"\r" in data[:-1]):
            # Spreadsheets on a Mac may end lines with a bare carriage return.
            self.line_end = b"\n" if b"\n" in data else b"\r"
        lines = (data.replace(b"\r", b"\n") if self.line_end == b"\r" else data).split(b"\n")
        rest = lines.pop()
        if lines and self.unfinished:
            lines[0] = bytes(self.unfinished) + lines[0]
            self.unfinished.clear()
        if len(self.unfinished) <= MAX_LINE_BYTES:
            self.unfinished += rest
        return lines

    def rest(self) -> list[bytes]:
        """The lines that are left at the end of the stream."""
        lines = self.split(b"", is_last=True)
        if self.unfinished:
            lines.append(bytes(self.unfinished))
            self.unfinished.clear()
        return lines

    def _narrowed(self, data: bytes, is_last: bool) -> bytes:
        if self.encoding is None:
            from twruntime.reading.dialects import find_encoding

            data, self.undecoded = self.undecoded + data, b""
            if data.startswith(bytes(_SHORTEST_HEAD)):
                # The hole in a truncated log whose writer goes on at its old offset.
                data = data.lstrip(b"\0")
            if len(data) < _SHORTEST_HEAD and not (is_last and data):
                self.undecoded = data
                return b""
            self.encoding = find_encoding(data)
            data = data.removeprefix(codecs.BOM_UTF8)
        if not self.encoding.startswith("utf_16"):
            return data
        decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        if self.byte_order is not None:
            decoder.setstate((self.undecoded, self.byte_order))
        text = decoder.decode(data, is_last)
        self.undecoded, self.byte_order = decoder.getstate()
        return text.encode()


def line_batches(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    """Yield the whole lines of each read."""
    splitter = LineSplitter()
    while data := read_some(stream):
        if lines := splitter.split(data):
            yield lines
    yield splitter.rest()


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


def read_some(stream: BufferedIOBase, most: int = READ_BYTES) -> bytes:
    try:
        return stream.read1(most)
    except Exception as error:  # Each decompressor has errors of its own.
        raise InputError(f"cannot read on: {error}") from None
