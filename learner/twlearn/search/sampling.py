"""A part of a large log that is enough to search on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Flags
from twlearn.search.pool import longest_duration
from twlearn.timeline import Timeline

MOST_EVENTS = 300_000
_FEWEST_TARGETS = 2_000
_TARGET_SHARE = 0.7
_STRETCH_HORIZONS = 8


class Sample(NamedTuple):
    timeline: Timeline
    weights: NDArray[np.float32]
    """How many false predictions one at each event stands for, in proportion to the targets that were kept."""


def sample(timeline: Timeline, seed: int, most_events: int = MOST_EVENTS) -> Sample:
    """Keep whole stretches of an entity's time, those with targets by preference, each with its past as context."""
    events, targets = timeline.events, timeline.targets
    if len(events) <= most_events:
        return Sample(timeline, np.ones(len(events), np.float32))
    horizon = longest_duration(events.times, timeline.monitoring)
    start, length = min(events.times.min(), targets.times.min()), _STRETCH_HORIZONS * horizon
    per_entity = (max(events.times.max(), targets.times.max()) - start) // length + 2
    event_keys = events.entities.codes * per_entity + (events.times - start) // length
    target_keys = targets.entities * per_entity + (targets.times - start) // length
    opens = np.flatnonzero(np.diff(event_keys, prepend=-1))
    keys = np.union1d(event_keys[opens], target_keys)
    stretches = np.searchsorted(keys, event_keys)
    has_targets = np.isin(keys, target_keys)

    with_targets = int(np.count_nonzero(has_targets[stretches]))
    chance = min(1.0, max(_TARGET_SHARE * most_events / max(1, with_targets), _FEWEST_TARGETS / len(targets)))
    room = max((1 - _TARGET_SHARE) * most_events, most_events - chance * with_targets)
    other_chance = min(chance, room / max(1, len(events) - with_targets))
    kept = np.random.default_rng(seed).random(len(keys)) < np.where(has_targets, chance, other_chance)
    kept[np.searchsorted(keys, target_keys[0])] |= not (kept & has_targets).any()

    def is_kept(wanted: NDArray[np.int64]) -> Flags:
        return np.isin(wanted, keys[kept])

    reach = horizon + timeline.monitoring
    ahead = events.entities.codes * per_entity + (events.times + reach - start) // length
    own = kept[stretches]
    chosen = np.flatnonzero(own | is_kept(ahead))
    if not len(chosen):
        return Sample(timeline, np.ones(len(events), np.float32))
    part = replace(timeline, events=events.take(chosen), judged=timeline.judged[chosen])
    # True predictions go with their target's stretch, and false ones with their own.
    part = part.narrowed(is_kept(target_keys), own[chosen] | part.is_true)
    return Sample(part, np.where(has_targets[stretches[chosen]], 1, chance / other_chance).astype(np.float32))
