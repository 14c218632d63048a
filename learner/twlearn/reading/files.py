"""A file's bytes, which can be read again to find the place of a bad row."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO


@dataclass(frozen=True)
class File:
    name: str
    """As the user gave it."""
    content: Path | bytes
    """Either form suits Polars. A pipe can be read only once, so its bytes are kept."""

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> "File":
        location = Path(path)
        # An absolute path keeps Polars from taking a name for an address or expanding a `~`.
        return cls(os.fspath(path), location.absolute() if location.is_file() else location.read_bytes())

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")
