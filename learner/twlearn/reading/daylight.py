"""Places the rows of an hour that their zone repeats, in a table that may be sorted by entity, or newest first."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from twlearn.events import Column, Times
from twruntime.durations import DAY
from twruntime.reading.clocks import SKEW, RepeatedHours


class Twofold(NamedTuple):
    """A row whose local time came twice."""

    row: int
    first: int
    second: int


def place_repeated(
    times: Times, unreadable: list[int], twofold: Sequence[Twofold], entities: Column, hours: RepeatedHours
) -> list[int]:
    """Fill in the times of these rows, and return those whose order does not tell. They get their first instant.

    `hours` has followed the tables before this one, and is left as this one ends.
    """
    readable = np.ones(len(times), np.bool_)
    readable[unreadable] = False
    certain = readable.copy()
    certain[[it.row for it in twofold]] = False
    newest_first = bool(np.sign(np.diff(times[certain])).sum() < 0)
    untold = []
    for night in _by_night(twofold):
        rows = sorted(night, reverse=newest_first)
        # Only a table that begins within the hour goes on from the one before.
        if newest_first or certain[: rows[0].row].any():
            hours.forget()
        for row, first, second in rows:
            times[row] = hours.place(first, second, entities.values[entities.codes[row]])
        start, last = sorted((rows[0].row, rows[-1].row))
        around = slice(max(0, start - 1), last + 2)
        if (np.diff(times[around][readable[around]]) * (-1 if newest_first else 1) < -SKEW).any():
            hours.forget()
            untold += _place_by_entity(times, rows, entities, hours.disorder)
    return untold


def _by_night(twofold: Sequence[Twofold]) -> list[list[Twofold]]:
    nights: list[list[Twofold]] = []
    for it in sorted(twofold, key=lambda it: it.first):
        if not nights or it.first - nights[-1][-1].first > DAY:
            nights.append([])
        nights[-1].append(it)
    return nights


def _place_by_entity(times: Times, rows: Sequence[Twofold], entities: Column, disorder: int) -> list[int]:
    by_entity, untold = defaultdict[int, list[Twofold]](list), []
    for it in rows:
        by_entity[int(entities.codes[it.row])].append(it)
    for own in by_entity.values():
        steps = [after.row for before, after in pairwise(own) if after.first + disorder < before.first]
        has_stepped = False
        for row, first, second in own:
            has_stepped |= steps == [row]
            times[row] = second if has_stepped else first
        if len(steps) != 1:
            untold += [it.row for it in own]
    return untold
