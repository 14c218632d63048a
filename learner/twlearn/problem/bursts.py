"""Choosing the gap below which targets are one incident."""

import numpy as np

from twlearn.problem.timeline import Targets
from twruntime.durations import DAY, HOUR, MINUTE, SECOND

_GAPS = 0, SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, DAY, 7 * DAY
_TOLERATED_REPEATS = 0.1


def excess_repeats(rows: Targets, merge: int, monitoring: int) -> float:
    """The share of incidents that follow another within the monitoring time, beyond what chance would give."""
    gaps = rows.gaps()
    gaps = gaps[gaps > merge]
    repeats = np.count_nonzero(gaps <= monitoring)
    # Gaps longer than the monitoring time are taken to be free of bursts, and give the rate of chance.
    quiet = gaps[(gaps > monitoring) & (gaps < np.iinfo(np.int64).max)] - monitoring
    chance = -np.expm1(-max(0, monitoring - merge) / quiet.mean()) if len(quiet) else 0.0
    return float(max(0.0, repeats - chance * (repeats + len(quiet))) / max(1, len(gaps)))


def choose_merge(rows: Targets, monitoring: int) -> int:
    """The shortest round gap that leaves few repeats. It stays well below the monitoring time, as merging chains."""
    gaps = [gap for gap in _GAPS if 4 * gap <= monitoring]
    enough = next((gap for gap in gaps if excess_repeats(rows, gap, monitoring) <= _TOLERATED_REPEATS), gaps[-1])
    # Where no gap is enough, a longer one is chosen only if it merges more.
    return next(gap for gap in gaps if len(rows.merged(gap)) == len(rows.merged(enough)))
