"""Compressed files and zip archives, known by their first bytes."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import Any

from twlearn.reading.files import CHUNK_BYTES, File
from twruntime.errors import InputError
from twruntime.reading.lines import decompressed, read_some

FREE_BYTES = 2**28
MOST_GROWTH = 500
"""A file may unpack to `FREE_BYTES` or to this many times its size. Logs seldom shrink to less than a hundredth."""
MOST_LAYERS = 3

_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
# zipfile raises RuntimeError for a password, and for a method that it lacks.
_DAMAGE = (OSError, RuntimeError, zipfile.BadZipFile)


def unpack(file: File, cleanup: ExitStack) -> Iterator[File]:
    """The plain files and workbooks in a file, which may be one itself."""
    return _Unpacker(file, cleanup).files(file, 0)


def is_zip(start: bytes) -> bool:
    return start.startswith(_ZIP_STARTS)


class _Unpacker:
    """Holds all the layers and members of one file to one limit."""

    def __init__(self, file: File, cleanup: ExitStack) -> None:
        self._name = file.name
        self._bytes_left = max(FREE_BYTES, MOST_GROWTH * file.size)
        self._cleanup = cleanup

    def files(self, file: File, layers: int) -> Iterator[File]:
        start = file.start(512)
        if start[257:263] in (b"ustar\0", b"ustar "):
            raise InputError(f"{file.name}: this is a tar archive; unpack it with `tar -xf` and name the files to read")
        with file.open() as packed:
            stream = decompressed(packed)
            if stream is packed and not is_zip(start):
                yield file
            elif layers == MOST_LAYERS:
                raise InputError(
                    f"{file.name}: this is packed more than the limit of {MOST_LAYERS} times; unpack it first"
                )
            elif stream is not packed:
                yield from self.files(self._spooled(file.name, stream), layers + 1)
            else:
                try:
                    yield from self._members(file, zipfile.ZipFile(packed), layers + 1)
                except _DAMAGE as error:
                    raise InputError(f"{file.name}: cannot unpack this file: {error}") from None

    def _members(self, file: File, archive: zipfile.ZipFile, layers: int) -> Iterator[File]:
        if _WORKBOOK_PARTS & set(archive.namelist()):
            # The reader of workbooks has no limit of its own, and the sizes that a zip states may be false.
            for member in archive.infolist():
                for _ in self._chunks(archive.open(member)):
                    pass
            yield file
            return
        members = sorted(filter(_is_data, archive.infolist()), key=lambda member: member.filename)
        if not members:
            raise InputError(f"{file.name}: the archive holds no files")
        for member in members:
            yield from self.files(self._spooled(f"{file.name}/{member.filename}", archive.open(member)), layers)

    def _spooled(self, name: str, stream: Any) -> File:
        return File.spooled(name, self._chunks(stream), self._cleanup)

    def _chunks(self, stream: Any) -> Iterator[bytes]:
        with stream:
            while True:
                try:
                    chunk = read_some(stream, CHUNK_BYTES)
                except InputError as error:
                    raise InputError(f"{self._name}: {error}") from None
                if not chunk:
                    return
                self._bytes_left -= len(chunk)
                if self._bytes_left < 0:
                    raise InputError(
                        f"{self._name}: this unpacks to more than the limit of {FREE_BYTES >> 20} MiB and "
                        f"{MOST_GROWTH} times its size; if you trust it, unpack it first"
                    )
                yield chunk


def _is_data(member: zipfile.ZipInfo) -> bool:
    """Folders, hidden files, macOS's metadata and the notes that come with a data set are not."""
    path = PurePosixPath(member.filename)
    is_note = path.stem.upper() in ("README", "LICENSE", "LICENCE")
    return not (member.is_dir() or is_note or path.name.startswith(".") or "__MACOSX" in path.parts)
