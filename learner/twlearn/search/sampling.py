"""A part of a large log that is enough to search on."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Flags, Indices, Times
from twlearn.problem.timeline import Timeline
from twlearn.search.pool import longest_duration

Keys = NDArray[np.int64]

MOST_EVENTS = 300_000
_FEWEST_TARGETS = 2_000
_TARGET_SHARE = 0.7
_STRETCH_HORIZONS = 8


class Sample(NamedTuple):
    timeline: Timeline
    weights: NDArray[np.float32]
    """How many false predictions one at each event stands for, in proportion to the targets that were kept."""


class Stretches(NamedTuple):
    """A grid that cuts each entity's time into stretches, and gives each a key."""

    start: int
    length: int
    per_entity: int
    reach: int
    """How long before a stretch its context begins."""

    @classmethod
    def of(cls, events: Times, targets: Times, monitoring: int) -> "Stretches":
        """Only the earliest and the latest of the times matter."""
        horizon = longest_duration(events, monitoring)
        start, length = min(events.min(), targets.min()), _STRETCH_HORIZONS * horizon
        per_entity = (max(events.max(), targets.max()) - start) // length + 2
        return cls(start, length, per_entity, horizon + monitoring)

    def keys(self, entities: Indices, times: Times) -> Keys:
        return entities.astype(np.int64) * self.per_entity + (times - self.start) // self.length

    def needed(self, entities: Indices, times: Times, is_kept: Callable[[Keys], Flags]) -> Flags:
        """Which events lie in a kept stretch or in its context."""
        return is_kept(self.keys(entities, times)) | is_kept(self.keys(entities, times + self.reach))

    def weighted(self, part: Timeline, is_kept: Callable[[Keys], Flags], other_weight: float) -> Sample:
        """`part` has the needed events and all targets. `other_weight` is that of a stretch without targets."""
        event_keys = self.keys(part.events.entities.codes, part.events.times)
        target_keys = self.keys(part.targets.entities, part.targets.times)
        # True predictions go with their target's stretch, and false ones with their own.
        part = part.narrowed(is_kept(target_keys), is_kept(event_keys) | part.is_true)
        return Sample(part, np.where(np.isin(event_keys, target_keys), 1, other_weight).astype(np.float32))


def unsampled(timeline: Timeline) -> Sample:
    return Sample(timeline, np.ones(len(timeline.events), np.float32))


def chances(events: int, with_targets: int, targets: int, most_events: int) -> tuple[float, float]:
    """The chance to keep a stretch with targets, and one without. `with_targets` of the events lie in the former."""
    chance = min(1.0, max(_TARGET_SHARE * most_events / max(1, with_targets), _FEWEST_TARGETS / targets))
    room = max((1 - _TARGET_SHARE) * most_events, most_events - chance * with_targets)
    return chance, min(chance, room / max(1, events - with_targets))


def sample(timeline: Timeline, seed: int, most_events: int = MOST_EVENTS) -> Sample:
    """Keep whole stretches of an entity's time, those with targets by preference, each with its past as context."""
    events, targets = timeline.events, timeline.targets
    if len(events) <= most_events:
        return unsampled(timeline)
    grid = Stretches.of(events.times, targets.times, timeline.monitoring)
    event_keys, target_keys = grid.keys(events.entities.codes, events.times), grid.keys(targets.entities, targets.times)
    keys = np.union1d(event_keys[np.flatnonzero(np.diff(event_keys, prepend=-1))], target_keys)
    has_targets = np.isin(keys, target_keys)

    with_targets = int(np.count_nonzero(np.isin(event_keys, target_keys)))
    chance, other_chance = chances(len(events), with_targets, len(targets), most_events)
    kept = np.random.default_rng(seed).random(len(keys)) < np.where(has_targets, chance, other_chance)
    kept[np.searchsorted(keys, target_keys[0])] |= not (kept & has_targets).any()

    def is_kept(wanted: Keys) -> Flags:
        return np.isin(wanted, keys[kept])

    chosen = np.flatnonzero(grid.needed(events.entities.codes, events.times, is_kept))
    if not len(chosen):
        return unsampled(timeline)
    part = replace(timeline, events=events.take(chosen), judged=timeline.judged[chosen])
    return grid.weighted(part, is_kept, chance / other_chance)
