"""Events and targets side by side, entity by entity: what measures and learners work on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Events, Flags, Indices, Times
from twlearn.ordering import count_before
from twruntime.instants import MIN_TIME


@dataclass(frozen=True)
class Targets:
    """Sorted by entity, then time. Entity codes are those of the events; entities without events get higher ones."""

    times: Times
    entities: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.times)

    def take(self, chosen: Indices | Flags) -> "Targets":
        return Targets(self.times[chosen], self.entities[chosen])

    def gaps(self) -> Times:
        """The time since the entity's previous target; the largest integer for an entity's first."""
        gaps = np.full(len(self), np.iinfo(np.int64).max)
        same_entity = self.entities[1:] == self.entities[:-1]
        gaps[1:][same_entity] = np.diff(self.times)[same_entity]
        return gaps

    def merged(self, gap: int | None) -> "Targets":
        return self if gap is None else self.take(self.gaps() > gap)


@dataclass(frozen=True)
class Timeline:
    events: Events
    """Sorted by entity, then time, then input order."""
    targets: Targets
    """The targets that count, after merging."""
    target_rows: Targets
    """Every target row, before merging and whatever the window."""
    warning: int
    monitoring: int
    judged: Flags
    """The events at which a prediction counts, as true or false. The others are only context for the rules."""
    omitted: NDArray[np.int64] | None = None
    """In a thinned timeline, two numbers for each event, about those left out just before it, which are judged as it
    is: how many they are, and how many microseconds predictions at them would add to the time under a prediction."""

    def count(self, flagged: Flags) -> int:
        """How many events of the input the flagged ones stand for."""
        return int(np.count_nonzero(flagged) + (0 if self.omitted is None else self.omitted[:, 0] @ flagged))

    @cached_property
    def end(self) -> int:
        """The time of the last event or target row."""
        return int(self.target_rows.times.max(initial=self.events.times.max(initial=MIN_TIME)))

    @cached_property
    def predicts(self) -> tuple[Indices, Indices]:
        """`first, stop`: a prediction at event `i` predicts the targets `first[i]:stop[i]`, and is false if none."""
        targets, events = self.targets, self.events
        keys = targets.entities, targets.times, events.entities.codes, events.times
        return count_before(*keys, self.warning), count_before(*keys, self.monitoring + 1)

    @cached_property
    def is_true(self) -> Flags:
        first, stop = self.predicts
        return first < stop

    def predicted_by(self, event_indices: Indices) -> Flags:
        """Which targets the predictions at these events predict."""
        true = event_indices[self.is_true[event_indices] & self.judged[event_indices]]
        opened, closed = (np.bincount(ends[true], minlength=len(self.targets) + 1) for ends in self.predicts)
        return (opened - closed).cumsum()[:-1] > 0

    def merged(self, gap: int) -> "Timeline":
        return replace(self, targets=self.target_rows.merged(gap))

    def since(self, start: int) -> "Timeline":
        """Judge from `start` on, against the targets whose whole prediction period lies there."""
        return self.narrowed(self.targets.times - self.monitoring >= start, self.events.times >= start)

    def between(self, start: int, end: int) -> "Timeline":
        """Judge the targets and the false predictions from `start` up to `end`, so that adjacent stretches add up.

        A target keeps the predictions that came before `start`.
        """
        targets, events = ((times >= start) & (times < end) for times in (self.targets.times, self.events.times))
        return self.narrowed(targets, events | self.is_true)

    def first_failures(self) -> "Timeline":
        """Count only the targets whose entity had no target row in the monitoring time before."""
        keys = self.target_rows.entities, self.target_rows.times, self.targets.entities, self.targets.times
        return self.narrowed(count_before(*keys, -self.monitoring) == count_before(*keys, 0), self.judged)

    def before(self, end: int) -> "Timeline":
        """Forget every event and target from `end` on, as if the data stopped there."""
        return self._only(lambda times, entities: times < end)

    def of_entities(self, chosen: Flags) -> "Timeline":
        """Forget all but the entities whose code is flagged."""
        return self._only(lambda times, entities: chosen[entities])

    def _only(self, keeps: Callable[[Times, NDArray[np.uint32]], Flags]) -> "Timeline":
        kept = np.flatnonzero(keeps(self.events.times, self.events.entities.codes))
        targets, rows = (each.take(keeps(each.times, each.entities)) for each in (self.targets, self.target_rows))
        omitted = None if self.omitted is None else self.omitted[kept]
        return Timeline(
            self.events.take(kept), targets, rows, self.warning, self.monitoring, self.judged[kept], omitted
        )

    def narrowed(self, targets: Flags, events: Flags) -> "Timeline":
        """Count only the flagged targets, and judge only the flagged events."""
        if targets.all() and events.all():
            return self
        narrowed = replace(self, targets=self.targets.take(targets))
        # A prediction of a target that no longer counts is neither true nor false.
        return replace(narrowed, judged=self.judged & events & (narrowed.is_true | ~self.is_true))
