"""The alerts that one sink still has to get, in an SQLite file."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from twruntime.errors import TimeweaverError

_VERSION = 1
_PAGE = 500
"""Rows handled under one hold of the lock, which bounds both memory and the wait of whoever adds alerts."""
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS waiting (id INTEGER PRIMARY KEY, ends REAL, line BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS waiting_by_end ON waiting (ends);
    CREATE TABLE IF NOT EXISTS firing (id INTEGER PRIMARY KEY, ends REAL, line BLOB NOT NULL, identity BLOB UNIQUE);
    PRAGMA user_version = {_VERSION};
"""


class BacklogError(TimeweaverError):
    """The file of a backlog cannot be read or written."""


class Entry(NamedTuple):
    id: int
    ends: float | None
    """When the prediction's window closes, in seconds by the wall clock."""
    line: bytes


class Backlog:
    """Alerts are `waiting` until a sink takes them. Those that must be sent again until they end are then `firing`.

    Any thread may call it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.refused_path = path.with_suffix(".refused.jsonl")
        self._lock = threading.RLock()
        self._unsynced = False
        with self._guarded():
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
            self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if self._database.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise BacklogError(f"{path}: a newer release wrote this backlog of alerts; upgrade Timeweaver")
            if self._database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("the file is damaged")
            self._database.executescript(_SCHEMA)
            self.waiting: int = self._database.execute("SELECT count(*) FROM waiting").fetchone()[0]

    def add(self, alerts: Iterable[tuple[float | None, bytes]]) -> None:
        with self._guarded():
            with self._database as database:
                added = database.executemany("INSERT INTO waiting (ends, line) VALUES (?, ?)", alerts).rowcount
            self.waiting += added
            self._unsynced = True

    def sync(self) -> None:
        with self._guarded():
            if self._unsynced:
                self._database.execute("PRAGMA wal_checkpoint(FULL)")
                self._unsynced = False

    def oldest(self, count: int) -> list[Entry]:
        return self._select("waiting ORDER BY id LIMIT ?", count)

    def ended(self, now: float) -> list[Entry]:
        """Some of the waiting alerts whose window has passed."""
        return self._select("waiting WHERE ends < ? LIMIT ?", now, _PAGE)

    def firing(self, after: int, count: int) -> list[Entry]:
        return self._select("firing WHERE id > ? ORDER BY id LIMIT ?", after, count)

    def remove(self, entries: Sequence[Entry], firing: Iterable[tuple[float, bytes, bytes]] = ()) -> None:
        """`firing` has the end, line and identity of those to send again. Of one identity the last is kept."""
        with self._guarded():
            with self._database as database:
                database.executemany("DELETE FROM waiting WHERE id = ?", [(entry.id,) for entry in entries])
                database.executemany("REPLACE INTO firing (ends, line, identity) VALUES (?, ?, ?)", firing)
            self.waiting -= len(entries)

    def forget_firing(self, ended_before: float) -> None:
        with self._guarded(), self._database as database:
            database.execute("DELETE FROM firing WHERE ends < ?", (ended_before,))

    def move_to_back(self, entry: Entry) -> None:
        with self._guarded(), self._database as database:
            database.execute("UPDATE waiting SET id = (SELECT max(id) + 1 FROM waiting) WHERE id = ?", (entry.id,))

    def set_aside(self, entry: Entry) -> None:
        """Move an alert to the file of refused ones."""
        with self._guarded():
            _append(self.refused_path, [entry.line])
            self.remove([entry])

    def export(self, path: Path) -> None:
        with self._guarded():
            _append(path, (line for (line,) in self._database.execute("SELECT line FROM waiting ORDER BY id")))

    def close(self) -> None:
        with self._guarded():
            self._database.close()

    def _select(self, source: str, *values: float) -> list[Entry]:
        with self._guarded():
            return [Entry(*row) for row in self._database.execute(f"SELECT id, ends, line FROM {source}", values)]

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                raise BacklogError(f"{self.path}: the backlog of alerts cannot be used: {error}") from None


def open_backlogs(folder: Path, keys: Sequence[str], report: Callable[[str], None]) -> list[Backlog]:
    """A backlog for each key, which is KIND-DIGEST.

    A new sink takes over from one of its kind that is gone, so that correcting a URL or changing its secret loses
    nothing.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths = [folder / f"{key}.sqlite" for key in keys]
    for stray in sorted(set(folder.glob("*.sqlite")) - set(paths)):
        left = Backlog(stray)
        left.close()  # This folds the write-ahead log into the file, which can then be moved alone.
        kind = stray.name.partition("-")[0]
        heir = next((path for path in paths if path.name.startswith(kind) and not path.exists()), None)
        if heir:
            stray.rename(heir)
        if left.waiting:
            fate = "go to the new one" if heir else "stay here until it is named again"
            report(f"{heir or stray}: {left.waiting:,} alerts for a former --{kind} {fate}")
    return [Backlog(path) for path in paths]


def _append(path: Path, lines: Iterable[bytes]) -> None:
    with path.open("ab") as file:
        file.writelines(line + b"\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())
