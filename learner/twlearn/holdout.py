"""Setting data aside that learning never sees."""

from typing import NamedTuple

import numpy as np

from twlearn.timeline import Timeline
from twruntime.errors import InputError


class Split(NamedTuple):
    training: Timeline
    held_out: Timeline | None
    cut: int | None = None
    """Training ends, and judging starts, at this time."""


def split_by_time(timeline: Timeline, share: float) -> Split:
    """Hold out the latest `share` of the targets, with their whole prediction periods.

    Targets whose period straddles the cut belong to neither side.
    """
    if share == 0:
        return Split(timeline, None)
    times = np.sort(timeline.targets.times)
    kept = min(len(times) - 1, round(len(times) * (1 - share)))
    cut = int(times[kept]) - timeline.monitoring
    if 2 * np.count_nonzero(times < cut) < kept:
        # Most targets lie within one monitoring time of the cut, and training has more need of them.
        cut = int(times[kept])
    training, held_out = timeline.before(cut), timeline.since(cut)
    if not (len(training.targets) and len(training.events) and len(held_out.targets)):
        raise InputError(
            f"the {len(times):,} targets are too few or too close together to hold some out; "
            "use --holdout 0 to learn on everything"
        )
    return Split(training, held_out, cut)
