"""A place in a file that can be found again after the file has grown, or was renamed, copied or packed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path

from msgspec import Struct

from twruntime.errors import InputError
from twruntime.reading.lines import READ_BYTES, decompressed, read_some

KEPT_BYTES = 1024


class Mark(Struct, frozen=True):
    inode: int = 0
    offset: int = 0
    """Counts unpacked bytes."""
    head: bytes = b""
    tail: bytes = b""
    """The bytes just before the offset."""

    def after(self, data: bytes) -> "Mark":
        head = self.head + data[: KEPT_BYTES - len(self.head)]
        return Mark(self.inode, self.offset + len(data), head, (self.tail + data[-KEPT_BYTES:])[-KEPT_BYTES:])

    def is_in(self, descriptor: int) -> bool:
        """For a file that is not packed."""
        return (
            os.pread(descriptor, len(self.head), 0) == self.head
            and os.pread(descriptor, len(self.tail), self.offset - len(self.tail)) == self.tail
        )

    def is_reached_in(self, stream: BufferedIOBase) -> bool:
        """Read a packed file up to the mark."""
        found = Mark(self.inode)
        while found.offset < self.offset and self.head.startswith(found.head):
            if not (data := read_some(stream, min(READ_BYTES, self.offset - found.offset))):
                return False
            found = found.after(data)
        return found == self


def find_marked(path: str, mark: Mark) -> str | None:
    """The file, at `path` or beside it, that the mark was made in: the very same, or else one with its content."""
    stem = Path(path).name.partition(".")[0]
    beside = list(_beside(path))
    same = [
        other
        for other, status in beside
        if status.st_ino == mark.inode and (mark.offset or Path(other).name.startswith(stem))
    ]
    copies = [other for other, _ in beside if mark.offset and _is_rotated(other, path)]
    return next((other for other in (*same, path, *copies) if _has(other, mark)), None)


def next_rotated(path: str, done: os.stat_result, end: Mark) -> str | None:
    """The file that was rotated next after the one that is `done`, if there was time for several rotations."""
    later = [
        other
        for other, status in _beside(path)
        if _is_rotated(other, path) and status.st_mtime_ns > done.st_mtime_ns and status.st_ino != done.st_ino
    ]
    # A packed copy of the finished file may be newer than that.
    return next((other for other in reversed(later) if not _has(other, end, and_no_more=True)), None)


def _beside(path: str) -> Iterator[tuple[str, os.stat_result]]:
    """The files of the same folder, newest first."""
    found = []
    with suppress(OSError):
        for other in Path(path).parent.iterdir():
            with suppress(OSError):
                if other.is_file():
                    found.append((str(other), other.stat()))
    return iter(sorted(found, key=lambda each: -each[1].st_mtime_ns))


def _is_rotated(other: str, path: str) -> bool:
    """As `app.log.1`, `app.log.old`, `app.log-20240301.gz` or `app-2024-03-01.log` are from `app.log`."""
    name, stem, suffix = (re.escape(part) for part in (Path(path).name, Path(path).stem, Path(path).suffix))
    rotated = rf"({name}[._-](old|\d[\dT._-]*)|{stem}[._-]\d{{4}}-?\d\d-?\d\d[\dT._-]*{suffix})(\.(gz|xz|bz2|zst))?"
    return re.fullmatch(rotated, Path(other).name) is not None


def _has(path: str, mark: Mark, and_no_more: bool = False) -> bool:
    with suppress(OSError, InputError), open(path, "rb") as file:
        if mark.offset and mark.is_in(file.fileno()):
            return not (and_no_more and os.pread(file.fileno(), 1, mark.offset))
        stream = decompressed(file)
        is_reached = not mark.offset or (stream is not file and mark.is_reached_in(stream))
        return is_reached and not (and_no_more and read_some(stream, 1))
    return False
