"""What takes an extra pass over a whole file. Each pass needs a new layout, and leaves the run's own alone."""

from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import accumulate

from twruntime.errors import AmbiguousDateError, InputError
from twruntime.reading.columns import ABSENT, KeyFinder
from twruntime.reading.layouts import Batches, Layout
from twruntime.reading.spellings import date_order_of

_ROWS_PER_SAMPLE = 127
_BYTES_PER_EVENT = 400
"""Of one that waits, besides its line and the values cut from that."""


class Survey:
    """How many rows a file has, and how far they are from the order of time. It is kept for each read, not each row."""

    def __init__(self) -> None:
        self.rows = 0
        """Unreadable ones included."""
        self._ends: list[int] = []
        self._earliest: list[int] = []
        self._samples: list[Sequence[int]] = []
        self._line_bytes = self._last_line = 0

    def add(self, last_line: int, times: Sequence[int], lines: Sequence[bytes]) -> None:
        self._last_line = last_line
        if times:
            self._ends.append(last_line)
            self._earliest.append(min(times))
            self._samples.append(times[::_ROWS_PER_SAMPLE])
            self._line_bytes += len(lines[0])

    def floors(self) -> list[tuple[int, int]]:
        """For each read, from the last: its last line, and the earliest time in it or after it.

        The last read's line lies past the end, so that its floor stands until the file has ended, or has grown.
        """
        ends = [self._last_line + 1, *reversed(self._ends[:-1])]
        return list(zip(ends, accumulate(reversed(self._earliest), min), strict=False))

    def waiting_bytes(self) -> int:
        """An estimate of the most that the rows take which wait at one time for an earlier row further down."""
        waiting: list[int] = []
        most = 0
        for samples, (_, floor) in zip(self._samples, reversed(self.floors()[:-1]), strict=False):
            for time in samples:
                heappush(waiting, time)
            while waiting and waiting[0] <= floor:
                heappop(waiting)
            most = max(most, len(waiting))
        return most and most * _ROWS_PER_SAMPLE * (_BYTES_PER_EVENT + 2 * self._line_bytes // len(self._ends))


def proved_date_order(layout: Layout, batches: Batches, column: str) -> str | None:
    """The order of day and month that the whole file proves, as in batch reading."""
    keys = KeyFinder((column,))
    cells = (keys.cell(column, row) for _, row in layout.records(batches) if isinstance(row, dict))
    try:
        return date_order_of(cell for cell in cells if cell is not ABSENT)
    except InputError as error:
        raise AmbiguousDateError(str(error)) from None
