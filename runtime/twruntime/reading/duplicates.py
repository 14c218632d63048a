"""Finds the rows of a stream that repeat an earlier one."""

import struct
from hashlib import blake2b
from zlib import crc32

from twruntime.durations import SECOND
from twruntime.reading.records import Record
from twruntime.reading.values import value_text

LATEST_ROWS = 50_000
MOST_OLDER_ROWS = 200_000
_REACH = 10 * SECOND

_ROW = struct.Struct("<8sIq")
"""Its digest, a hash of its entity, and its time."""


class Duplicates:
    """Remembers the latest rows, and the older ones that are still among their entity's latest. `log` is to be saved.

    A copy has the entity and the time of its original, so that of any other row comes too late to be run anyway.
    """

    def __init__(self, log: bytearray) -> None:
        self._log = log
        self._seen = {digest for digest, _, _ in _ROW.iter_unpack(log)}
        self._limit = 2 * LATEST_ROWS

    def repeats(self, record: Record, entity: str, time: int) -> bool:
        cells = sorted((name, text) for name, raw in record.items() if (text := value_text(raw)) is not None)
        # One text is two times in an hour that the zone repeats.
        digest = blake2b(ascii((time, cells)).encode(), digest_size=8).digest()
        if digest in self._seen:
            return True
        if len(self._seen) >= self._limit:
            self._forget()
        self._seen.add(digest)
        self._log += _ROW.pack(digest, crc32(ascii(entity).encode()), time)
        return False

    def _forget(self) -> None:
        rows = list(_ROW.iter_unpack(self._log))
        latest = {entity: time for _, entity, time in rows}
        older = [row for row in rows[:-LATEST_ROWS] if row[2] + _REACH >= latest[row[1]]]
        kept = older[-MOST_OLDER_ROWS:] + rows[-LATEST_ROWS:]
        self._log[:] = b"".join([_ROW.pack(*row) for row in kept])
        self._seen = {digest for digest, _, _ in kept}
        self._limit = len(kept) + LATEST_ROWS
