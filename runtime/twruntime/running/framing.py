"""From a log's bytes to whole lines, where a stop or the present end of a file may fall in the middle of one."""

from collections.abc import Callable
from typing import Protocol

from twruntime.errors import InputError
from twruntime.reading.jsonlines import decode_line
from twruntime.reading.layouts import Layout
from twruntime.reading.lines import LineSplitter


class Ends(Protocol):
    """The part of a feed's saved state that is about lines."""

    splitter: LineSplitter
    took_unfinished: bool
    cut: bytes


class Framer:
    """`reject` takes a line that a stop has cut off, and that cannot be made whole."""

    def __init__(self, state: Ends, reject: Callable[[bytes], None]) -> None:
        self._state, self._reject = state, reject

    def lines(self, data: bytes, layout: Layout) -> list[bytes]:
        lines = self._mended(self._state.splitter.split(data), layout)
        if lines and self._state.took_unfinished:
            self._state.took_unfinished = False
            if not lines[0].strip():
                del lines[0]
        return lines

    def rest(self, layout: Layout, may_grow: bool) -> tuple[list[bytes], bool]:
        """What is left at the end, and whether half a JSON object is kept back because the file `may_grow`."""
        lines = self._mended(self._state.splitter.rest(), layout)
        self._reject_cut()
        if lines and may_grow and layout.decode is decode_line and _is_half_written(lines[-1]):
            self._state.splitter.unfinished += lines.pop()
            return lines, True
        self._state.took_unfinished |= bool(lines)
        return lines, False

    def start_over(self, is_same_pipe: bool) -> None:
        state = self._state
        state.cut += state.splitter.unfinished
        if not is_same_pipe:
            self._reject_cut()
        state.splitter, state.took_unfinished = LineSplitter(), False

    def _mended(self, lines: list[bytes], layout: Layout) -> list[bytes]:
        """The first line after a stop is the rest of the one cut off, unless a new writer has begun with it."""
        state = self._state
        if not (lines and state.cut):
            return lines
        first, is_json = lines[0], state.cut.startswith(b"{")
        is_new = (first.startswith(b"{") and not _is_half_written(first)) if is_json else layout.is_header(first)
        if not is_new and is_json:
            lines[0], state.cut = state.cut + first, b""
        elif not is_new:
            # Neither the line nor the two joined can be trusted, as other formats do not show where a row begins.
            state.cut += lines.pop(0)
        self._reject_cut()
        return lines

    def _reject_cut(self) -> None:
        cut, self._state.cut = self._state.cut, b""
        if cut:
            self._reject(cut)


def _is_half_written(line: bytes) -> bool:
    try:
        decode_line(line)
    except InputError:
        return line.startswith(b"{")
    return False
