"""A place in a file that can be found again after the file has grown, or was renamed, copied or packed."""

import os
import re
from collections.abc import Callable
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
    modified: int | None = None
    """At the top of a file, where no content tells it: its modification time in nanoseconds."""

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
    beside, is_rotated = _beside(path), _rotations(path, numbered=mark.offset > 0)
    same = [other for other, status in beside if status.st_ino == mark.inode]
    if mark.offset:
        copies = [other for other, _ in beside if is_rotated(other)]
        return next((other for other in (*same, path, *copies) if _has(other, mark)), None)
    # An inode alone proves little, since a new file may be given that of one removed.
    stem = Path(path).name.partition(".")[0]
    renamed = [other for other in same if Path(other).name.startswith(stem) and Path(other) not in _names(path)]
    since = [
        other
        for other, status in reversed(beside)
        if mark.modified is not None and status.st_mtime_ns > mark.modified and is_rotated(other)
    ]
    return next((other for other in (*renamed, *since, path) if _has(other, mark)), None)


def next_rotated(path: str, done: os.stat_result, end: Mark) -> str | None:
    """The file that was rotated next after the one that is `done`, if there was time for several rotations."""
    beside, is_rotated = _beside(path), _rotations(path, numbered=False)
    if any(os.path.samestat(status, done) and not is_rotated(other) for other, status in beside):
        is_rotated = _rotations(path, numbered=True)
    later = [
        other
        for other, status in beside
        if is_rotated(other) and status.st_mtime_ns > done.st_mtime_ns and status.st_ino != done.st_ino
    ]
    # A packed copy of the finished file may be newer than that.
    return next((other for other in reversed(later) if not _has(other, end, and_no_more=True)), None)


def _names(path: str) -> set[Path]:
    """A container's log is a link to a file that is rotated in another folder."""
    return {Path(os.path.realpath(Path(path).parent), Path(path).name), Path(os.path.realpath(path))}


def _beside(path: str) -> list[tuple[str, os.stat_result]]:
    """The files of the same folder, newest first."""
    found = []
    for folder in {name.parent for name in _names(path)}:
        with suppress(OSError):
            for other in folder.iterdir():
                with suppress(OSError):
                    if other.is_file():
                        found.append((str(other), other.stat()))
    return sorted(found, key=lambda each: -each[1].st_mtime_ns)


def _rotations(path: str, numbered: bool) -> Callable[[str], object]:
    """Tells paths such as `app.log.1`, `app.log.old`, `app.log-20240301.gz` or `app-2024-03-01.log` of `app.log`.

    `app.1.log` may as well be another program's, so it counts only where the caller has more proof: if `numbered`.
    """
    middle = r"[._-]\d{4}-?\d\d-?\d\d[\dT._-]*" + (r"|\.\d+" if numbered else "")
    parts = ((re.escape(name.stem), re.escape(name.suffix)) for name in _names(path))
    names = "|".join(rf"{stem}({suffix}[._-](old|\d[\dT._-]*)|({middle}){suffix})" for stem, suffix in parts)
    return re.compile(rf"/({names})(\.(gz|xz|bz2|zst))?$").search


def _has(path: str, mark: Mark, and_no_more: bool = False) -> bool:
    with suppress(OSError, InputError), open(path, "rb") as file:
        if mark.offset and mark.is_in(file.fileno()):
            return not (and_no_more and os.pread(file.fileno(), 1, mark.offset))
        stream = decompressed(file)
        is_reached = not mark.offset or (stream is not file and mark.is_reached_in(stream))
        return is_reached and not (and_no_more and read_some(stream, 1))
    return False
