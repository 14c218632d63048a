"""Whether a part of a pattern earns its place."""

import numpy as np
from numpy.typing import NDArray

from twlearn.search.ledger import Ledger, Units


def advantage(ledger: Ledger, narrow: Units, wide: Units) -> float:
    """By how many standard errors the narrow pattern is more precise than the wide one that it refines.

    The error is the larger of chance and of the spread between blocks of time, so that one incident proves nothing.
    """
    (hits, trials), (all_hits, all_trials) = _by_block(ledger, narrow), _by_block(ledger, wide)
    if not 0 < trials.sum() < all_trials.sum():
        return 0.0
    rate, share = all_hits.sum() / all_trials.sum(), trials.sum() / all_trials.sum()
    excess = (hits - rate * trials) - share * (all_hits - rate * all_trials)
    variance = max(trials.sum() * rate * (1 - rate) * (1 - share), len(excess) * excess.var())
    return float(excess.sum() / np.sqrt(variance + 1e-9))


def blocks_gained(ledger: Ledger, narrow: Units, wide: Units) -> int:
    """In how many blocks of time the wide pattern predicts more targets than the narrow one."""
    return int(np.count_nonzero(_by_block(ledger, wide)[0] > _by_block(ledger, narrow)[0]))


def share_kept(ledger: Ledger, narrow: Units, wide: Units) -> float:
    """The share of the wide pattern's targets that the narrow one predicts."""
    return float(_by_block(ledger, narrow)[0].sum() / max(1, _by_block(ledger, wide)[0].sum()))


def _by_block(ledger: Ledger, units: Units) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Targets and all units. Credit for late targets is left out: it is a hunch, not evidence."""
    blocks, is_target = ledger.blocks[units], units < ledger.target_count
    hits = np.bincount(blocks[is_target], minlength=ledger.block_count).astype(np.float64)
    return hits, np.bincount(blocks, ledger.weights[units], ledger.block_count).astype(np.float64)
