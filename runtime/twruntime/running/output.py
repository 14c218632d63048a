"""The output, which holds each firing once however often the monitor is killed.

Whole lines are never taken back, since a reader may have acted on them. After a kill, those past the checkpoint are
read, and are left out when they come again.
"""

import os
import stat
from collections import Counter
from contextlib import suppress

import msgspec

from twruntime.reading.lines import decompressed
from twruntime.running.marks import KEPT_BYTES, Mark, find_marked

STANDARD_OUTPUT = "-"

_LINE_START = b'{"row":'


class _Written(msgspec.Struct):
    row: int
    time: str
    entity: str
    rule: str


_decode = msgspec.json.Decoder(_Written).decode


class OutputState(msgspec.Struct):
    path: str
    mark: Mark
    ahead: dict[str, int]
    """The firings in the file that the input up to the checkpoint does not account for, and how often each is."""


def append(descriptor: int, data: bytes, name: str) -> None:
    rest = memoryview(data)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None


class Output:
    """Appends. Unless `rows_repeat`, a firing may have another row when it comes again."""

    descriptor: int
    is_file: bool
    _is_untouched: bool

    def __init__(self, path: str, rows_repeat: bool) -> None:
        self._path, self._rows_repeat = path, rows_repeat
        self._ahead: Counter[str] = Counter()
        self._open()

    def state(self) -> OutputState | None:
        if not self.is_file:
            return None
        status = os.fstat(self.descriptor)
        kept = min(KEPT_BYTES, status.st_size)
        head, tail = (os.pread(self.descriptor, kept, start) for start in (0, status.st_size - kept))
        mark = Mark(status.st_ino, status.st_size, head, tail)
        return OutputState(os.path.abspath(self._path), mark, dict(self._ahead))

    def resume(self, state: OutputState, was_killed: bool) -> None:
        if not self.is_file:
            return
        self._ahead.update(state.ahead)
        if not was_killed:
            return
        marked = find_marked(state.path, state.mark)
        if marked:
            self._note_written(marked, state.mark.offset)
        if os.path.isfile(state.path) and not (marked and os.path.samefile(marked, state.path)):
            self._note_written(state.path, 0)

    def write(self, lines: bytes) -> None:
        if self._ahead:
            lines = b"".join([line for line in lines.splitlines(keepends=True) if self._is_new(line)])
        if lines and self._is_untouched:
            self._is_untouched = False
            size = os.fstat(self.descriptor).st_size if self.is_file else 0
            if size and os.pread(self.descriptor, 1, size - 1) != b"\n":
                lines = b"\n" + lines
        append(self.descriptor, lines, "<stdout>" if self._path == STANDARD_OUTPUT else self._path)

    def reopen_if_rotated(self) -> bool:
        if not self.is_file:
            return False
        with suppress(FileNotFoundError):
            if os.path.samestat(os.stat(self._path), os.fstat(self.descriptor)):
                return False
        old = self.descriptor
        self._open()
        os.fsync(old)
        os.close(old)
        return True

    def close(self) -> None:
        os.close(self.descriptor)

    def _open(self) -> None:
        self._is_untouched = True
        if self._path == STANDARD_OUTPUT:
            self.descriptor, self.is_file = os.dup(1), False
            return
        self.is_file = not self._path.startswith(("/dev/std", "/dev/fd/", "/proc/"))
        with suppress(FileNotFoundError):
            self.is_file &= stat.S_ISREG(os.stat(self._path).st_mode)
        access = os.O_RDWR if self.is_file else os.O_WRONLY
        self.descriptor = os.open(self._path, access | os.O_APPEND | os.O_CREAT, 0o666)

    def _note_written(self, path: str, start: int) -> None:
        with open(path, "rb") as file:
            stream = file if os.pread(file.fileno(), 1, 0) == b"{" else decompressed(file)
            stream.seek(start)
            for line in stream:
                if line.endswith(b"\n"):
                    if key := self._key(line):
                        self._ahead[key] += 1
                elif stream is file and _LINE_START.startswith(line[: len(_LINE_START)]):
                    # Our own last write, cut short.
                    os.truncate(path, file.tell() - len(line))

    def _is_new(self, line: bytes) -> bool:
        key = self._key(line)
        if key is None or key not in self._ahead:
            return True
        self._ahead[key] -= 1
        if not self._ahead[key]:
            del self._ahead[key]
        return False

    def _key(self, line: bytes) -> str | None:
        try:
            written = _decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return None
        return repr((written.row if self._rows_repeat else 0, written.time, written.entity, written.rule))
