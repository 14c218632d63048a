"""The state folder. `checkpoint` is replaced atomically, and vouches for a length of the journal of snapshots."""

import fcntl
import os
import threading
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from twruntime.errors import StateError
from twruntime.files import write_atomically
from twruntime.running.logs import Position
from twruntime.running.output import OutputState, append

VERSION = 1

_SIGNATURE = b"timeweaver-state\n"
_SLACK_BYTES = 2**22
_MOST_PARTS = 4_000
_encode = msgspec.msgpack.Encoder().encode


class Progress(msgspec.Struct):
    position: Position
    output: OutputState | None
    rejects: tuple[int, int] | None
    is_final: bool
    """Whether nothing was written after it."""


class Saved(msgspec.Struct):
    progress: Progress
    ruleset: bytes
    snapshots: list[bytes]
    """A whole one, and the changes since."""


class _Journal(msgspec.Struct):
    number: int = 0
    lengths: list[int] = []
    """Of its parts: the ruleset, and then the snapshots."""
    checksum: int = 0


class _Checkpoint(msgspec.Struct):
    journal: _Journal
    progress: bytes


class StateFolder:
    """Locked for as long as it is open. Saving is done by a thread, so that the disk delays no firing."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)
        if self.path.is_file():
            raise StateError(f"{path}: this is a file, and the state needs a folder")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._descriptor = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._descriptor)
            raise StateError(f"{path}: another twrun is using this state folder; each needs its own") from None
        self._journal = _Journal()
        self._writer: threading.Thread | None = None
        self._failure: Exception | None = None

    @property
    def is_busy(self) -> bool:
        return self._writer is not None and self._writer.is_alive()

    @property
    def wants_whole(self) -> bool:
        """Whether the changes have outgrown the snapshot that they follow."""
        lengths = self._journal.lengths
        return len(lengths) > _MOST_PARTS or sum(lengths[2:]) > 2 * sum(lengths[:2]) + _SLACK_BYTES

    def load(self) -> Saved | None:
        """None if nothing has been saved yet."""
        for draft in self.path.glob(".checkpoint.*.tmp"):
            draft.unlink()
        path = self.path / "checkpoint"
        if not path.exists():
            if any(self.path.glob("journal-*")):
                raise self.damaged("checkpoint is missing")
            # With this, a journal without a checkpoint is never the doing of a kill.
            self._commit(b"")
        checkpoint = self._read_checkpoint(path.read_bytes())
        self._journal = journal = checkpoint.journal
        if not journal.number:
            return None
        path = self._journal_path(journal.number)
        if not path.exists():
            raise self.damaged(f"{path.name} is missing")
        parts, checksum = [], 0
        with path.open("rb") as file:
            for length in journal.lengths:
                parts.append(file.read(length))
                checksum = zlib.crc32(parts[-1], checksum)
        if checksum != journal.checksum:
            raise self.damaged(f"{path.name} is truncated or altered")
        return Saved(msgspec.msgpack.decode(checkpoint.progress, type=Progress), parts[0], parts[1:])

    def save(
        self,
        progress: Progress,
        snapshot: bytes,
        ruleset: bytes | None,
        written: Sequence[int],
        sync: Callable[[], None] | None,
        spent: Sequence[Path],
    ) -> None:
        """Start to save, once the `written` files and whatever `sync` covers are on disk. Then remove `spent` files.

        A whole snapshot comes with its `ruleset`. A run's first snapshot must be whole.
        """
        self.wait()
        work = _encode(progress), snapshot, ruleset, [os.dup(descriptor) for descriptor in written], sync, spent
        self._writer = threading.Thread(target=self._write, args=work)
        self._writer.start()

    def wait(self) -> None:
        """Raise what kept the latest checkpoint from being saved."""
        if self._writer:
            self._writer.join()
            self._writer = None
        if isinstance(self._failure, OSError):
            raise StateError(f"{self.path}: cannot save the state: {self._failure.strerror}; the last one saved stands")
        if self._failure:
            raise self._failure

    def damaged(self, reason: str) -> StateError:
        return StateError(
            f"{self.path}: the state is damaged ({reason}); restore it, or move the folder away to start afresh"
        )

    def close(self) -> None:
        if self._writer:
            self._writer.join()
        os.close(self._descriptor)

    def _read_checkpoint(self, data: bytes) -> _Checkpoint:
        signed, checksum = data[:-4], int.from_bytes(data[-4:])
        if not signed.startswith(_SIGNATURE) or zlib.crc32(signed) != checksum:
            raise self.damaged("checkpoint is truncated or altered")
        version, _, body = signed.removeprefix(_SIGNATURE).partition(b"\n")
        if version != b"%d" % VERSION:
            raise StateError(
                f"{self.path}: the state has version {version.decode()}, and this release reads version {VERSION}; "
                "use the release that wrote it, or move the folder away to start afresh"
            )
        return msgspec.msgpack.decode(body, type=_Checkpoint)

    def _write(
        self,
        progress: bytes,
        snapshot: bytes,
        ruleset: bytes | None,
        written: list[int],
        sync: Callable[[], None] | None,
        spent: Sequence[Path],
    ) -> None:
        try:
            for descriptor in written:
                os.fsync(descriptor)
            if sync:
                sync()
            if ruleset is not None:
                self._journal = _Journal(self._journal.number + 1)
            self._add_to_journal([snapshot] if ruleset is None else [ruleset, snapshot])
            self._commit(progress)
            if ruleset is not None:
                spent = [*spent, *set(self.path.glob("journal-*")) - {self._journal_path(self._journal.number)}]
            for path in spent:
                path.unlink(missing_ok=True)
        except Exception as error:  # `wait` raises it in the main thread.
            self._failure = error
        finally:
            for descriptor in written:
                os.close(descriptor)

    def _add_to_journal(self, parts: list[bytes]) -> None:
        journal = self._journal
        path = self._journal_path(journal.number)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | (os.O_APPEND if journal.lengths else os.O_TRUNC), 0o600)
        try:
            for part in parts:
                append(descriptor, part, str(path))
                journal.lengths.append(len(part))
                journal.checksum = zlib.crc32(part, journal.checksum)
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _commit(self, progress: bytes) -> None:
        signed = b"%s%d\n%s" % (_SIGNATURE, VERSION, _encode(_Checkpoint(self._journal, progress)))
        write_atomically(self.path / "checkpoint", signed + zlib.crc32(signed).to_bytes(4))
        os.fsync(self._descriptor)

    def _journal_path(self, number: int) -> Path:
        return self.path / f"journal-{number}"
