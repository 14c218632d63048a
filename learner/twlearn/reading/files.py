"""A file's bytes, which can be read again, as to find the place of a bad row."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from glob import glob
from itertools import chain
from pathlib import Path

from twruntime.errors import InputError

CHUNK_BYTES = 2**20

_MOST_BYTES_KEPT = 2**26


@dataclass(frozen=True)
class File:
    name: str
    """As the user gave it."""
    content: Path | bytes
    """Either form suits Polars."""

    @classmethod
    def at(cls, path: "str | File", cleanup: ExitStack) -> "File":
        if isinstance(path, File):
            return path
        location = Path(path)
        if location.is_file():
            # An absolute path keeps Polars from taking a name for an address or expanding a `~`.
            return cls(path, location.absolute())
        with location.open("rb") as pipe:
            return cls.spooled(path, iter(lambda: pipe.read(CHUNK_BYTES), b""), cleanup)

    @classmethod
    def spooled(cls, name: str, chunks: Iterable[bytes], cleanup: ExitStack) -> "File":
        """Keep these bytes in memory or, if they are many, in a private temporary folder that `cleanup` removes."""
        kept, size, chunks = [], 0, iter(chunks)
        for chunk in chunks:
            kept.append(chunk)
            if (size := size + len(chunk)) > _MOST_BYTES_KEPT:
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
                with (path := Path(folder, "input")).open("wb") as stream:
                    stream.writelines(chain(kept, chunks))
                return cls(name, path)
        return cls(name, b"".join(kept))

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def __fspath__(self) -> str:
        return self.name

    def open(self) -> io.BufferedReader:
        return io.BufferedReader(
            io.BytesIO(self.content) if isinstance(self.content, bytes) else io.FileIO(self.content)
        )

    def start(self, size: int = 2**16) -> bytes:
        with self.open() as stream:
            return stream.read(size)


@contextmanager
def naming_faults(path: str | File) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: {error.strerror or error}") from None


def matching_paths(pattern: str) -> Iterator[str]:
    """The files that a glob matches, in name order. The name of a file that exists is only a name."""
    if os.path.lexists(pattern) or not set("*?[") & set(pattern):
        yield pattern
    elif paths := [path for path in sorted(glob(pattern, recursive=True)) if not os.path.isdir(path)]:
        yield from paths
    else:
        raise InputError(f"{pattern}: no file matches")
