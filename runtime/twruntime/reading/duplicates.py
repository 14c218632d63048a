"""Finds the rows of a stream that repeat an earlier one."""

from hashlib import blake2b

from twruntime.reading.records import Record
from twruntime.reading.values import value_text

LEAST_ROWS_REMEMBERED = 50_000
_DIGEST_BYTES = 8


class Duplicates:
    """Remembers the latest rows only, so that memory is bounded. It keeps their digests in `log`, to be saved."""

    def __init__(self, log: bytearray) -> None:
        self._log = log
        self._seen = self._logged()

    def repeats(self, record: Record) -> bool:
        cells = sorted((name, text) for name, raw in record.items() if (text := value_text(raw)) is not None)
        digest = blake2b(ascii(cells).encode(), digest_size=_DIGEST_BYTES).digest()
        if digest in self._seen:
            return True
        if len(self._seen) >= 2 * LEAST_ROWS_REMEMBERED:
            del self._log[: LEAST_ROWS_REMEMBERED * _DIGEST_BYTES]
            self._seen = self._logged()
        self._seen.add(digest)
        self._log += digest
        return False

    def _logged(self) -> set[bytes]:
        log = bytes(self._log)
        return {log[at : at + _DIGEST_BYTES] for at in range(0, len(log), _DIGEST_BYTES)}
