"""Which tests best tell a pattern's true firings from its false ones. A rough guide to what is worth trying exactly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Indices, Times
from twlearn.search.candidate import count_bits
from twlearn.search.corpus import Bits, Corpus
from twlearn.search.ledger import Ledger
from twruntime.matching.jit import jit
from twruntime.model import Pattern, Test

_NEVER = 31
"""Ages are kept as octaves below the longest duration, and this stands for all that is older."""
_SAMPLED_UNITS = 1_000
_USUAL_SHARE = 0.7
_LEAST_CONTRAST = 6
"""A chi-square below this comes up by chance among so many tests, and could never earn its place."""


class Clues(NamedTuple):
    """Tests, most telling first, that at true firings tend to have..."""

    recent: list[Test]
    """passed shortly before,"""
    quiet: list[Test]
    """not passed for a while,"""
    passing: list[Test]
    """passed at the firing's own event,"""
    failing: list[Test]
    """or failed there."""
    usual: list[Test]
    """Not by contrast: the rarest tests that pass within the pattern's duration of nearly every true firing."""


class Screen:
    def __init__(self, corpus: Corpus, ledger: Ledger, tests: list[Test], longest: int) -> None:
        self._ledger, self._tests = ledger, tests
        bits = np.array([corpus.passing(test) for test in tests])
        self._scale = 2.0 ** (_NEVER - 1) / longest
        self._ages = _tabulate_ages(*corpus.sequences, bits, self._scale)
        self._rarest_first = np.argsort(count_bits(bits), kind="stable")

    def clues(self, pattern: Pattern, firings: Indices, ranks: NDArray[np.uint8], position: int, count: int) -> Clues:
        """Units that the rules before `position` cover are left out."""
        low, high = _contrast(self._ages, self._ledger, firings, ranks, position)
        size = len(self._tests)
        recent, quiet, passing, failing = (
            [self._tests[i] for i in np.argsort(-contrast, kind="stable")[:count] if contrast[i] > _LEAST_CONTRAST]
            for contrast in (low[:size], high[:size], low[size:], high[size:])
        )
        return Clues(recent, quiet, passing, failing, self._usual(pattern, firings)[:count])

    def _usual(self, pattern: Pattern, firings: Indices) -> list[Test]:
        true = firings[self._ledger.is_true[firings]]
        rows, size = self._ages[true[:: len(true) // _SAMPLED_UNITS + 1]], len(self._tests)
        near = np.minimum(rows[:, :size], rows[:, size:]) <= np.log2(1 + pattern.duration * self._scale)
        is_usual = near.sum(axis=0) > _USUAL_SHARE * len(rows)
        named = set(pattern.tests())
        return [self._tests[i] for i in self._rarest_first if is_usual[i] and self._tests[i] not in named]


@jit
def _tabulate_ages(times: Times, entities: NDArray[np.uint32], bits: Bits, scale: float) -> NDArray[np.uint8]:
    """A row per event: how long ago each test last passed, and then 0 for each test that the event itself passes."""
    size = len(bits)
    table, latest = np.empty((len(times), 2 * size), np.uint8), np.empty(size, np.int64)
    ages, words = np.empty(size, np.float32), np.empty(size, np.uint64)
    exponents = ages.view(np.int32)
    for event in range(len(times)):
        if event == 0 or entities[event] != entities[event - 1]:
            for test in range(size):
                latest[test] = -(1 << 61)
        if event % 64 == 0:
            for test in range(size):
                words[test] = bits[test, event // 64]
        time, row, bit = times[event], table[event], np.uint64(event % 64)
        for test in range(size):
            ages[test] = (time - latest[test]) * scale + 1
        for test in range(size):
            row[test] = min(_NEVER, (exponents[test] >> 23) - 127)
        for test in range(size):
            passes = words[test] >> bit & np.uint64(1)
            row[size + test] = 0 if passes else _NEVER
            latest[test] = time if passes else latest[test]
    return table


@jit
def _contrast(
    table: NDArray[np.uint8], ledger: Ledger, firings: Indices, ranks: NDArray[np.uint8], position: int
) -> NDArray[np.float64]:
    """For each column, the largest chi-square of keeping only firings below a threshold, and only those above one."""
    starts, counts = np.empty(len(firings) + 1, np.int64), np.zeros(2, np.int64)
    runs, previous = 0, -1
    for place in range(len(firings)):
        unit = int(np.int64(ledger.first[firings[place]]))
        if unit != previous:
            starts[runs], runs, previous = place, runs + 1, unit
            counts[np.int64(unit >= ledger.target_count)] += 1
    starts[runs] = len(firings)

    width = table.shape[1]
    histogram, sums = np.zeros((2, 2, width, _NEVER + 1), np.float32), np.zeros(2)
    least, most = np.empty(width, np.uint8), np.empty(width, np.uint8)
    for run in range(runs):
        event = firings[starts[run]]
        unit = ledger.first[event]
        is_false = np.int64(unit >= ledger.target_count)
        stride = counts[is_false] // _SAMPLED_UNITS + 1
        if unit == ledger.stop[event] or ranks[unit] < position or run % stride:
            continue
        for column in range(width):
            least[column], most[column] = _NEVER, 0
        for place in range(starts[run], starts[run + 1]):
            row = table[firings[place]]
            for column in range(width):
                least[column], most[column] = min(least[column], row[column]), max(most[column], row[column])
        sums[is_false] += 1
        below, above = histogram[0, is_false], histogram[1, is_false]
        for column in range(width):
            below[column, least[column]] += 1
            above[column, _NEVER - most[column]] += 1

    contrast, total = np.zeros((2, width)), sums[0] + sums[1]
    rate = (sums[0] + 0.5) / (total + 1)
    for side in range(2):
        for column in range(width):
            hits = kept = 0.0
            for octave in range(_NEVER):
                hits += histogram[side, 0, column, octave]
                kept += histogram[side, 0, column, octave] + histogram[side, 1, column, octave]
                excess = hits - rate * kept
                if excess > 0:
                    variance = rate * (1 - rate) * kept * (1 - kept / total) + 1
                    contrast[side, column] = max(contrast[side, column], excess * excess / variance)
    return contrast
