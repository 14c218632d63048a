"""Finds the rows of a stream that repeat an earlier one."""

from hashlib import blake2b

from twruntime.records import Record
from twruntime.values import value_text

MOST_ROWS_AT_ONE_TIME = 100_000


class Duplicates:
    """Remembers each entity's rows of its latest time only: a copy of an older row is out of order anyway."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[int, set[bytes]]] = {}

    def repeats(self, entity: str, time: int, record: Record) -> bool:
        cells = sorted((name, text) for name, raw in record.items() if (text := value_text(raw)) is not None)
        digest = blake2b(ascii(cells).encode(), digest_size=16).digest()
        latest = self._latest.get(entity)
        if latest is None or time > latest[0]:
            self._latest[entity] = time, {digest}
        elif digest in latest[1]:
            return True
        elif time == latest[0] and len(latest[1]) < MOST_ROWS_AT_ONE_TIME:
            latest[1].add(digest)
        return False
