"""The bytes of a file, followed through rotation. Nothing here waits."""

import os
from collections.abc import Callable, Generator
from contextlib import suppress
from io import BufferedIOBase, BufferedReader

from msgspec.structs import replace

from twruntime.errors import InputError
from twruntime.reading.lines import READ_BYTES, decompressed, lines_again, read_some
from twruntime.running.marks import Mark, find_marked, next_rotated

STANDARD_INPUT = "-"


class LogFile:
    """A file, read from `mark` on. To `follow` it is to wait for more, and to go on in the file that takes its name."""

    def __init__(self, path: str, follow: bool, report: Callable[[str], None]) -> None:
        self._path, self.follow, self._report = path, follow, report
        self._file: BufferedReader | None = None
        self._stream: BufferedIOBase | None = None
        self.mark = Mark()
        try:
            self._open(path)
        except FileNotFoundError:
            if not follow:
                raise
            report(f"{path}: there is no such file yet; waiting for it")

    def resume(self, mark: Mark) -> bool:
        """Whether the place was found. If not, reading starts at the top."""
        if not mark.inode:
            return True
        path = find_marked(self._path, mark) if self.follow else self._path
        if path is None:
            return False
        file = self._open(path)
        if mark.is_in(file.fileno()) and mark.offset:
            self._stream = file
        elif mark.offset:
            self._stream = decompressed(file)
            if self._stream is file or not mark.is_reached_in(self._stream):
                return False
        if mark.offset:
            self.mark = replace(mark, inode=self.mark.inode)
        return True

    def read(self) -> bytes | None:
        """None if there is nothing yet, and no bytes at the end of a file, when `turn` is due."""
        if self._file is None:
            try:
                self._open(self._path)
            except FileNotFoundError:
                return None
        data = self._read_on()
        if data is None:
            return self.read() if self._resume_in_copy() else b""
        if data or not self.follow:
            return data
        # The old file has had its last line only when the writer has begun the new one.
        return (self._read_on() or b"") if self._is_replaced() else None

    def turn(self) -> bool:
        """Go on to the next file of a rotation. False if there is none to come."""
        if not (self.follow and self._file):
            return False
        done, end = os.fstat(self._file.fileno()), self.mark
        self.close()
        self.mark = Mark()
        with suppress(FileNotFoundError):
            is_truncated = os.path.samestat(done, os.stat(self._path))
            self._open((not is_truncated and next_rotated(self._path, done, end)) or self._path)
        return True

    def lines_again(self) -> Generator[list[bytes], None, None]:
        if self._file:
            yield from lines_again(self._file.fileno(), 0)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = self._stream = None

    def _open(self, path: str) -> BufferedReader:
        file = open(os.dup(0) if path == STANDARD_INPUT else path, "rb")  # noqa: SIM115
        self.close()
        status = os.fstat(file.fileno())
        self._file, self.mark = file, Mark(status.st_ino, modified=status.st_mtime_ns)
        return file

    def _read_on(self) -> bytes | None:
        """None if the file no longer has what was read from it."""
        file, tail = self._file, self.mark.tail
        if file is None or (self._stream is None and not file.peek(1)):
            return b""
        self._stream = self._stream or decompressed(file)
        if self._stream is file:
            # Reading the old bytes with the new shows a truncation even if the file has grown back since.
            data = os.pread(file.fileno(), len(tail) + READ_BYTES, self.mark.offset - len(tail))
            if not data.startswith(tail):
                return None
            data = data[len(tail) :]
        else:
            data = read_some(self._stream)
        if data:
            self.mark = self.mark.after(data)
        return data

    def _is_replaced(self) -> bool:
        try:
            status = os.stat(self._path)
        except FileNotFoundError:
            return False
        return status.st_ino != self.mark.inode and status.st_size > 0

    def _resume_in_copy(self) -> bool:
        if not self.follow:
            raise InputError("the file was truncated or rewritten while it was read; use --follow for a live log")
        if self.resume(self.mark):
            return True
        self._report(f"{self._path}: the file was truncated, and no copy is beside it; reading it from the top")
        return False
