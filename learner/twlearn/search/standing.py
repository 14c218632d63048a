"""What a further rule would add to the area of a rule list, and how far that holds across time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.search.ledger import Coverage, Ledger, Units
from twruntime.matching.jit import jit, subroutine

Floats = NDArray[np.float64]

_TINY = 1e-9


class Standing(NamedTuple):
    """A rule list as the ledger sees it."""

    ranks: NDArray[np.uint8]
    """For each unit, the first rule that covers it, or the number of rules."""
    worth: NDArray[np.float32]
    blocks: NDArray[np.uint8]
    totals: Floats
    """`totals[b, 0, r]` are the hits and `totals[b, 1, r]` the misses of rank `r`, with block `b` left out.
    The last `b` leaves nothing out."""
    areas: Floats
    """The list's area, for each `b`."""


class Offer(NamedTuple):
    merit: float
    """The gain in area, less a margin for chance."""
    level: int
    position: int
    gain: float
    error: float


def stand(ledger: Ledger, rules: Sequence[Units]) -> Standing:
    ranks = np.full(len(ledger.worth), len(rules), np.uint8)
    for rank in reversed(range(len(rules))):
        ranks[rules[rank]] = rank
    shape = ledger.block_count + 1, len(rules) + 1
    places = ledger.blocks * np.int64(shape[1]) + ranks
    by_block = np.stack([np.bincount(places, side, shape[0] * shape[1]).reshape(shape) for side in ledger.worth.T], 1)
    totals = by_block.sum(axis=0) - by_block
    hits, misses = totals[:, 0, :-1].cumsum(axis=1), totals[:, 1, :-1].cumsum(axis=1)
    areas = (totals[:, 0, :-1] * hits / (hits + misses + _TINY)).sum(axis=1) / (totals[:, 0].sum(axis=1) + _TINY)
    return Standing(ranks, ledger.worth, ledger.blocks, totals, areas)


def best_offer(standing: Standing, coverage: Coverage, caution: float, least_gain: float) -> Offer:
    """The best level and place in the list, with a margin of `caution` standard errors."""
    return Offer(*_best_offer(standing, coverage.units, coverage.stops, caution, least_gain))


@jit
def _best_offer(
    standing: Standing, units: Units, stops: Units, caution: float, least_gain: float
) -> tuple[float, int, int, float, float]:
    ranks, worth, blocks, totals, areas = standing
    block_count, rank_count = len(totals) - 1, totals.shape[2]
    by_block, covered = np.zeros((block_count, 2, rank_count)), np.zeros((2, rank_count))
    rest, new_areas = np.zeros((2, rank_count)), np.zeros(rank_count)
    best, done = (-np.inf, 0, 0, 0.0, 0.0), 0
    for level in range(len(stops)):
        if stops[level] == done:
            continue
        for unit in units[done : stops[level]]:
            for side in range(2):
                by_block[blocks[unit], side, ranks[unit]] += worth[unit, side]
                covered[side, ranks[unit]] += worth[unit, side]
        done = int(np.int64(stops[level]))
        _areas_with(totals[block_count], covered, new_areas)
        position = 0
        for other in range(rank_count):
            if new_areas[other] > new_areas[position] + _TINY:
                position = other
        gain = new_areas[position] - areas[block_count]
        if gain <= max(best[0], least_gain):
            continue
        # The jackknife: a gain that one block of time holds alone has an error as large as itself.
        total = squares = 0.0
        for block in range(block_count):
            for side in range(2):
                for rank in range(rank_count):
                    rest[side, rank] = covered[side, rank] - by_block[block, side, rank]
            _areas_with(totals[block], rest, new_areas)
            shift = new_areas[position] - areas[block] - gain
            total += shift
            squares += shift * shift
        error = np.sqrt(max(0.0, squares - total * total / block_count) * (block_count - 1) / block_count)
        if gain - caution * error > best[0]:
            best = gain - caution * error, level, position, gain, error
    return best


@subroutine
def _areas_with(totals: Floats, covered: Floats, areas: Floats) -> None:
    """For each place in the list, the area if a rule that covers these units went there."""
    rules = totals.shape[1] - 1
    targets = new_hits = new_misses = 0.0
    for rank in range(rules + 1):
        targets += totals[0, rank]
        new_hits += covered[0, rank]
        new_misses += covered[1, rank]
    hits = misses = before = after = 0.0
    for rank in range(rules + 1):
        # The rules after the new one reach the same points wherever it stands, so their share is a running sum.
        areas[rank] = before + new_hits * _precision(hits + new_hits, misses + new_misses) - after
        if rank < rules:
            hits, misses = hits + totals[0, rank], misses + totals[1, rank]
            new_hits, new_misses = new_hits - covered[0, rank], new_misses - covered[1, rank]
            before += totals[0, rank] * _precision(hits, misses)
            after += (totals[0, rank] - covered[0, rank]) * _precision(hits + new_hits, misses + new_misses)
    for rank in range(rules + 1):
        areas[rank] = (areas[rank] + after) / (targets + _TINY)


@subroutine
def _precision(hits: float, misses: float) -> float:
    return hits / (hits + misses + _TINY)
