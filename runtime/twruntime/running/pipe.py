"""The bytes of a pipe, and the spool that keeps them until a checkpoint accounts for them."""

import os
import select
import stat
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path

from twruntime.reading.lines import READ_BYTES, decompressed, read_some
from twruntime.running.logfile import STANDARD_INPUT
from twruntime.running.output import append


class Pipe:
    """Also a terminal or a device. It never waits, except for the rest of a packed stream."""

    def __init__(self, path: str, follow: bool) -> None:
        if path == STANDARD_INPUT:
            self.descriptor = os.dup(0)
        else:
            # Holding a named pipe open for writing too lets its writers come and go.
            stays = follow and stat.S_ISFIFO(os.stat(path).st_mode) and not path.startswith("/dev/")
            self.descriptor = os.open(path, (os.O_RDWR if stays else os.O_RDONLY) | os.O_NONBLOCK)
            os.set_blocking(self.descriptor, True)
        status = os.fstat(self.descriptor)
        self.identity = status.st_dev, status.st_ino
        self._file = open(self.descriptor, "rb")  # noqa: SIM115
        self._stream: BufferedIOBase | None = None

    def read(self) -> bytes | None:
        """None if there is nothing yet, and no bytes at the end."""
        if self._stream in (None, self._file) and not select.select([self.descriptor], [], [], 0)[0]:
            return None
        self._stream = self._stream or decompressed(self._file)
        return read_some(self._stream)

    def close(self) -> None:
        self._file.close()


def is_pipe(path: str) -> bool:
    """Whether what it gives cannot be read again from the top."""
    if path == STANDARD_INPUT:
        return not stat.S_ISREG(os.fstat(0).st_mode) or os.lseek(0, 0, os.SEEK_CUR) > 0
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


class Spool:
    """Files `PREFIX.NUMBER`, a new one after each checkpoint. `position` is the last checkpoint's number and offset.

    Each run leaves a number out before it adds its own, which marks where one pipe ended and another began.
    """

    def __init__(self, prefix: Path, position: tuple[int, int]) -> None:
        self._prefix, (self._number, self._offset) = prefix, position
        self._first_own = max([self._number - 1, *self._numbers()]) + 2
        self._descriptor: int | None = None

    def replay(self) -> bytes | None:
        """What earlier runs took after the checkpoint. No bytes at the end of each pipe, and None after the last."""
        while self._number < self._first_own:
            data = b""
            with suppress(FileNotFoundError), self._path(self._number).open("rb") as file:
                data = os.pread(file.fileno(), READ_BYTES, self._offset)
            if data:
                self._offset += len(data)
                return data
            was_left_out = not self._offset
            self._number, self._offset = self._number + 1, 0
            if was_left_out:
                return b""
        return None

    def skip_pipe(self) -> None:
        """Pass over the rest of the pipe that is being replayed."""
        while self._path(self._number).exists():
            self._number, self._offset = self._number + 1, 0

    def add(self, data: bytes) -> None:
        if self._descriptor is None:
            self._descriptor = os.open(self._path(self._number), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        append(self._descriptor, data, str(self._prefix))

    def cut(self) -> tuple[int, int]:
        """The position for a checkpoint."""
        if self._descriptor is not None:
            self.close()
            self._number += 1
        return self._number, self._offset

    def spent(self) -> list[Path]:
        """The files that are of no use once the latest `cut` is saved."""
        return [self._path(number) for number in self._numbers() if number < self._number]

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def _numbers(self) -> list[int]:
        suffixes = (path.suffix[1:] for path in self._prefix.parent.glob(f"{self._prefix.name}.*"))
        return [int(suffix) for suffix in suffixes if suffix.isdecimal()]

    def _path(self, number: int) -> Path:
        return self._prefix.with_suffix(f".{number}")
