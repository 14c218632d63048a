"""Puts the output of a replay in order of time.

An entity's last event is held until the input ends, so its alert would come after those of much later events.
"""

from operator import itemgetter

from twruntime.streaming.arena import Found

MOST_SORTED = 10_000

_ROW, _TIME = itemgetter(0), itemgetter(2)


class Sorter:
    """Keeps back the latest `MOST_SORTED` notices at least, and twice as many at most."""

    def __init__(self) -> None:
        self._kept: list[Found] = []

    def take(self, notices: list[Found]) -> list[Found]:
        """Those for which there is no more room."""
        self._kept += notices
        return self.release(keep=MOST_SORTED) if len(self._kept) > 2 * MOST_SORTED else []

    def release(self, keep: int = 0) -> list[Found]:
        # Two sorts by a number take a fraction of the time of one by a tuple. An event's rules are in order already.
        self._kept.sort(key=_ROW)
        self._kept.sort(key=_TIME)
        count = len(self._kept) - keep
        released, self._kept = self._kept[:count], self._kept[count:]
        return released
