"""Lines from a stream, as soon as they arrive."""

from collections.abc import Iterator
from io import BufferedIOBase

MAX_LINE_BYTES = 16 * 2**20

_READ_BYTES = 2**16


def line_batches(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    """Yield the whole lines of each read, without their ends. The next read may wait, so flush between batches.

    A line past the limit is cut short, though still past it, so that a stream without line ends cannot fill memory.
    """
    unfinished = bytearray()
    while data := stream.read1(_READ_BYTES):
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0] = bytes(unfinished) + lines[0]
            unfinished.clear()
            yield lines
        if len(unfinished) <= MAX_LINE_BYTES:
            unfinished += rest
    if unfinished:
        yield [bytes(unfinished)]
