"""The lines that did not reach the rules: counted, reported without flooding, and kept if there is a state folder."""

import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from twruntime.running.output import append

UNREADABLE, NO_ENTITY, LATE = "unreadable", "without an entity", "late"
MOST_FILE_BYTES = 32 * 2**20
MOST_LINE_BYTES = 2**16

_REPORTED_IN_FULL = 10
_SECONDS_BETWEEN_REPORTS = 60


class RejectFile:
    """Two files that take turns. `position` is the inode and length at the last checkpoint.

    What lies past that is taken back, as those lines will be read again.
    """

    def __init__(self, folder: Path, position: tuple[int, int] | None) -> None:
        self.path, self._previous = folder / "rejects.jsonl", folder / "rejects.1.jsonl"
        if position:
            with suppress(FileNotFoundError):
                if self._previous.stat().st_ino == position[0]:
                    self._previous.replace(self.path)
            with suppress(FileNotFoundError):
                status = self.path.stat()
                if status.st_ino == position[0] and status.st_size > position[1]:
                    os.truncate(self.path, position[1])
        self._open()

    @property
    def position(self) -> tuple[int, int]:
        status = os.fstat(self.descriptor)
        return status.st_ino, status.st_size

    def write(self, data: bytes) -> None:
        if self.position[1] + len(data) > MOST_FILE_BYTES:
            with suppress(FileNotFoundError):
                self.path.replace(self._previous)
            self.close()
            self._open()
        append(self.descriptor, data, str(self.path))

    def close(self) -> None:
        os.close(self.descriptor)

    def _open(self) -> None:
        self.descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


class Rejects:
    """Reports the first few of each cause, and after those one a minute."""

    def __init__(
        self,
        report: Callable[[str], None],
        file: RejectFile | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.report, self.file, self._clock = report, file, clock
        self._last_report: dict[str, float] = {}

    def add(self, cause: str, origin: str, number: int, line: bytes, reason: str) -> None:
        self.counts[cause] += 1
        count, now = self.counts[cause], self._clock()
        if count <= _REPORTED_IN_FULL or now - self._last_report[cause] >= _SECONDS_BETWEEN_REPORTS:
            self._last_report[cause] = now
            note = f" ({count:,} {cause} so far; at most one a minute is shown)" if count >= _REPORTED_IN_FULL else ""
            self.report(f"{origin}:{number}: {reason}{note}")
        if self.file:
            text = line[:MOST_LINE_BYTES].decode(errors="backslashreplace")
            kept = {"file": origin, "line": number, "cause": cause, "reason": reason, "text": text}
            self.file.write(msgspec.json.encode(kept) + b"\n")
