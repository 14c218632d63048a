"""Features that foretell the targets so well that they were probably written in afterwards."""

from collections.abc import Sequence

import numpy as np

import twdsl
from twlearn.events import Flags
from twlearn.ordering import count_before
from twlearn.problem.timeline import Timeline
from twruntime.durations import MAX_DURATION
from twruntime.model import Condition

_PURITY = 0.97
_COVERAGE = 0.8
_FEWEST_TARGETS = 10
_MOST_VALUES = 5


def giveaways(timeline: Timeline, features: Sequence[str]) -> list[str]:
    """A note for each feature with a few values that precede nearly all targets and hardly occur elsewhere."""
    events, rows = timeline.events, timeline.target_rows
    predictable = np.count_nonzero(timeline.predicted_by(np.flatnonzero(timeline.is_true)))
    if predictable < _FEWEST_TARGETS:
        return []
    keys = rows.entities, rows.times, events.entities.codes, events.times
    following = count_before(*keys, 1)
    # The row of a target holds its own answer, and no rule gains by that.
    apart = count_before(*keys, 0) == following
    notes: dict[str, str] = {}
    # A label may mark the rows just before a target, a longer stretch, or all rows of an entity that went on to fail.
    for horizon in timeline.monitoring, min(10 * timeline.monitoring, MAX_DURATION), MAX_DURATION:
        precedes = apart & (count_before(*keys, horizon + 1) > following)
        elsewhere = apart & ~precedes
        if np.count_nonzero(precedes) > np.count_nonzero(elsewhere):
            break
        for name in (name for name in features if name not in notes):
            values = _telling_values(timeline, name, precedes, elsewhere)
            test = (Condition(name, values),)
            if not values:
                continue
            predicted = timeline.predicted_by(np.flatnonzero(events.passing(test)))
            # Over a long stretch, whatever is peculiar to a few failing entities would pass for a label.
            cases = (
                predicted.sum() if horizon == timeline.monitoring else len(set(timeline.targets.entities[predicted]))
            )
            if predicted.sum() >= _COVERAGE * predictable and cases >= _FEWEST_TARGETS:
                notes[name] = (
                    f"{name} may give the answer away: {twdsl.test_text(test, features)} comes before "
                    f"{predicted.sum():,} of the {len(predicted):,} targets and hardly ever otherwise. "
                    "Keep it if that is a true precursor; leave it out of --features if it is filled in afterwards."
                )
    return list(notes.values())


def _telling_values(timeline: Timeline, name: str, precedes: Flags, elsewhere: Flags) -> tuple[str, ...]:
    column = timeline.events.columns[name]
    before, other = (np.bincount(column.codes[rows], minlength=len(column.values)) for rows in (precedes, elsewhere))
    pure = np.flatnonzero((before > 1) & (before >= _PURITY * (before + other)))
    commonest = pure[np.argsort(-before[pure], kind="stable")[:_MOST_VALUES]]
    return tuple(sorted(filter(None, (column.values[code] for code in commonest))))
