"""Numbering the distinct texts of a column, straight from its Arrow buffers.

This is where `score` spends most of its time on text columns, and Polars' cast to categories takes several times as
long.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twlearn.reading.views import LONGEST_INLINE, Words, view_chunks, word_at
from twruntime.matching.jit import inner_loop, subroutine

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FULL = -1
_HEAD, _TAIL, _ADDRESS, _CODE = range(4)
"""A slot of the hash table: a view's first word; its second or a long text's hash; where that lies; its code + 1."""


def intern(cells: pl.Series) -> tuple[NDArray[np.uint32], pl.Series]:
    """Return each row's code, and the text of each code. A null counts as the empty text."""
    cells = cells.fill_null("") if cells.has_nulls() else cells
    codes, bits = np.empty(len(cells), np.uint32), 13
    while True:
        table, first_rows = np.zeros((1 << bits, 4), np.uint64), np.empty(1 << bits - 1, np.int64)
        row = count = 0
        for addresses, length in view_chunks(cells):
            count = _intern(addresses, codes[row : row + length], row, table, first_rows, count)
            if count == _FULL:
                break
            row += length
        else:
            return codes, cells.gather(first_rows[:count])
        bits += 3


@subroutine
def _mix(state: np.uint64, word: np.uint64) -> np.uint64:
    mixed = (state ^ word) * _MIXER
    return mixed ^ mixed >> np.uint64(32)


@inner_loop
def _intern(
    addresses: Words, codes: NDArray[np.uint32], first_row: int, table: Words, first_rows: NDArray[np.int64], count: int
) -> int:
    last_slot, low_half = np.uint64(len(table) - 1), np.uint64(0xFFFFFFFF)
    for row in range(len(codes)):
        view = addresses[1] + np.uint64(16 * row)
        head, tail, text = word_at(view), word_at(view + np.uint64(8)), np.uint64(0)
        length = np.int64(head & low_half)
        if length > LONGEST_INLINE:
            text = addresses[np.uint64(2) + (tail & low_half)] + (tail >> np.uint64(32))
            # The last word overlaps the one before it, so that no byte past the text is read.
            tail = word_at(text + np.uint64(length - 8))
            for offset in range(0, length - 8, 8):
                tail = _mix(tail * _MIXER, word_at(text + np.uint64(offset)))
        slot = _mix(_mix(np.uint64(0), head), tail) & last_slot
        while table[slot, _CODE] and not (
            table[slot, _HEAD] == head
            and table[slot, _TAIL] == tail
            and (not text or _same_text(text, table[slot, _ADDRESS], length))
        ):
            slot = (slot + np.uint64(1)) & last_slot
        if not table[slot, _CODE]:
            if count == len(first_rows):
                return _FULL
            first_rows[count] = first_row + row
            count += 1
            table[slot, _HEAD], table[slot, _TAIL], table[slot, _ADDRESS], table[slot, _CODE] = head, tail, text, count
        codes[row] = table[slot, _CODE] - np.uint64(1)
    return count


@subroutine
def _same_text(one: np.uint64, other: np.uint64, length: np.int64) -> bool:
    difference = word_at(one + np.uint64(length - 8)) ^ word_at(other + np.uint64(length - 8))
    for offset in range(0, length - 8, 8):
        difference |= word_at(one + np.uint64(offset)) ^ word_at(other + np.uint64(offset))
    return not difference
