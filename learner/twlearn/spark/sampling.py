"""Drawing the search's sample on the cluster. A hash decides, so that no partitioning changes it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from twlearn.events import Events, Flags
from twlearn.matching.chunking import join_events
from twlearn.problem.loading import timeline_with
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.timeline import Timeline
from twlearn.search.sampling import MOST_EVENTS, Keys, Sample, Stretches, chances, unsampled
from twlearn.spark.sides import Side, by_name, target_rows
from twruntime.errors import InputError

_MOST_ON_DRIVER = 10_000_000
"""In a dense log, the stretches of enough targets could hold more events than the driver has room for."""


@dataclass(frozen=True)
class _Draw:
    grid: Stretches
    seed: int
    chance: float
    other_chance: float

    def on(self, timeline: Timeline) -> Callable[[Keys], Flags]:
        """Which stretches are kept, by their keys in this timeline."""
        names = (f"{self.seed} {name}".encode(errors="replace") for name in timeline.events.entities.values)
        lots = np.frombuffer(b"".join(hashlib.sha256(name).digest()[:8] for name in names), "<u8")
        target_keys = self.grid.keys(timeline.targets.entities, timeline.targets.times)

        def is_kept(keys: Keys) -> Flags:
            entities, places = np.divmod(keys, self.grid.per_entity)
            # Steps of the golden ratio from a random start spread an entity's kept stretches evenly over its time.
            draws = (lots[entities] + places.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) / 2.0**64
            return np.asarray(draws <= np.where(np.isin(keys, target_keys), self.chance, self.other_chance))

        return is_kept

    def needed(self, timeline: Timeline) -> Events:
        events = timeline.events
        kept = events.take(np.flatnonzero(self.grid.needed(events.entities.codes, events.times, self.on(timeline))))
        return replace(kept, entities=by_name(kept.entities))


def sample(training: Side, span: LearnedSpan, seed: int, notes: list[str]) -> Sample:
    """`twlearn.search.sampling.sample`, bringing only the sample to the driver. The notes say if one was drawn."""
    targets = training.outline.targets
    grid = Stretches.of(np.array([span.start, span.end]), targets.times, training.outline.monitoring)
    events, with_targets = training.rows.count, 0
    if events > MOST_EVENTS:
        events, with_targets = np.sum(training.collect(partial(_count, grid)), axis=0).tolist()
    if events <= MOST_EVENTS:
        return unsampled(_gathered(training, _Draw(grid, seed, 1, 1)))
    chance, other_chance = chances(events, with_targets, len(targets), MOST_EVENTS)
    scale = min(1.0, _MOST_ON_DRIVER / (chance * with_targets + other_chance * (events - with_targets)))
    draw = _Draw(grid, seed, scale * chance, scale * other_chance)
    part = _gathered(training, draw)
    drawn = grid.weighted(part, draw.on(part), chance / other_chance)
    if not (len(part.events) and len(drawn.timeline.targets)):
        raise InputError(
            f"no sample of the {events:,} training events both fits the driver and holds a target; "
            "use a shorter monitoring time, or smaller entities"
        )
    notes.append(f"Searched a sample of {len(part.events):,} of the {events:,} training events, and measured on all.")
    return drawn


def _count(grid: Stretches, timeline: Timeline) -> tuple[int, int]:
    events, targets = timeline.events, timeline.targets
    keys = grid.keys(events.entities.codes, events.times)
    return len(events), int(np.count_nonzero(np.isin(keys, grid.keys(targets.entities, targets.times))))


def _gathered(training: Side, draw: _Draw) -> Timeline:
    events = join_events(training.collect(draw.needed))
    events = replace(events, entities=by_name(events.entities), rows=None)
    return timeline_with(training.problem, events, target_rows(training.outline))
