"""Setting data aside that learning never sees."""

import hashlib
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Flags
from twlearn.problem.timeline import Timeline
from twruntime.errors import InputError

HoldoutBy = Literal["time", "entity"]
DEFAULT_HOLDOUT = 0.3


class Split(NamedTuple):
    training: Timeline
    held_out: Timeline | None
    cut: int | None = None
    """Training ends, and judging starts, at this time."""
    lot: str | None = None
    """The entities whose lot is this or higher are held out."""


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


def split_by_entity(timeline: Timeline, share: float) -> Split:
    """Hold out whole entities, drawn by a hash of their names, that have as near as can be `share` of the targets."""
    if share == 0:
        return Split(timeline, None)
    lots = _lots(timeline)
    drawn, counts = np.unique(lots[timeline.targets.entities], return_counts=True)
    if len(drawn) > 1:
        kept = counts.cumsum()[:-1] / len(timeline.targets)
        lot = str(drawn[1 + np.argmin(abs(kept - (1 - share)))])
        training, held_out = timeline.of_entities(lots < lot), timeline.of_entities(lots >= lot)
        if len(training.events) and len(held_out.events):
            return Split(training, held_out, lot=lot)
    raise InputError("too few entities have both events and targets to hold some out; use --holdout-by time")


def held_out_entities(timeline: Timeline, lot: str) -> Flags:
    """By entity code."""
    return _lots(timeline) >= lot


def _lots(timeline: Timeline) -> NDArray[np.str_]:
    """A lot depends on the name alone, so that one lot names the held-out entities in any other file."""
    names = (name or "" for name in timeline.events.entities.values)
    return np.array([hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8] for name in names], np.str_)
