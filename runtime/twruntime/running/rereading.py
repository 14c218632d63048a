"""What takes an extra pass over a whole file. Each pass needs a new layout, and leaves the run's own alone."""

from twruntime.errors import AmbiguousDateError, InputError
from twruntime.reading.columns import ABSENT, KeyFinder
from twruntime.reading.jsonlines import decode_line
from twruntime.reading.layouts import Batches, Layout
from twruntime.reading.spellings import date_order_of


def count_rows(layout: Layout, batches: Batches) -> int:
    """Unreadable ones included."""
    count = 0
    for _, lines in layout.taken(batches):
        is_json = layout.decode is decode_line
        for line in lines:
            try:
                count += (is_json and line[:1] == b"{") or layout.decode(line) is not None
            except InputError:
                count += 1
    return count + bool(layout.state.table.held)


def proved_date_order(layout: Layout, batches: Batches, column: str) -> str | None:
    """The order of day and month that the whole file proves, as in batch reading."""
    keys = KeyFinder((column,))
    cells = (keys.cell(column, row) for _, row in layout.records(batches) if isinstance(row, dict))
    try:
        return date_order_of(cell for cell in cells if cell is not ABSENT)
    except InputError as error:
        raise AmbiguousDateError(str(error)) from None
