"""Parts of a log that stays on the cluster, such as its training and its held-out side."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import methodcaller
from typing import TypeVar

import numpy as np

from twlearn.events import Column, Events
from twlearn.problem.holdout import Split, held_out_entities
from twlearn.problem.loading import timeline_with
from twlearn.problem.timeline import Timeline
from twlearn.spark.partitions import collect_groups
from twlearn.spark.rows import Rows
from twruntime.model import Ruleset

Narrowing = Callable[[Timeline], Timeline]
"""Takes a part of any timeline of whole entities."""

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Side:
    rows: Rows
    problem: Ruleset
    whole: Timeline
    """The outline of all the rows."""
    narrowings: tuple[Narrowing, ...] = ()

    @cached_property
    def outline(self) -> Timeline:
        """All of this side's targets, but few of its events."""
        return _narrowed(self.whole, self.narrowings)

    def between(self, start: int, end: int) -> "Side":
        return self._then(methodcaller("between", start, end))

    def since(self, start: int) -> "Side":
        return self._then(methodcaller("since", start))

    def of_lot(self, lot: str, held_out: bool = True) -> "Side":
        return self._then(lambda timeline: timeline.of_entities(held_out_entities(timeline, lot) == held_out))

    def split(self, split: Split) -> tuple["Side", "Side | None"]:
        """Extend a split of the outline to all the rows."""
        if split.lot is not None:
            return self.of_lot(split.lot, held_out=False), self.of_lot(split.lot)
        if split.cut is not None:
            return self._then(methodcaller("before", split.cut)), self.since(split.cut)
        return self, None

    def collect(self, use: Callable[[Timeline], _Result]) -> list[_Result]:
        """Call `use` on the executors, with the events of each group of entities that has any, and all targets."""
        return collect_sides([self], use)[0]

    def _then(self, narrowing: Narrowing) -> "Side":
        return replace(self, narrowings=(*self.narrowings, narrowing))


def collect_sides(sides: list[Side], use: Callable[[Timeline], _Result]) -> list[list[_Result]]:
    """`Side.collect` for several sides of one log, in one pass over it."""
    log = sides[0]
    run = partial(_use_group, log.problem, target_rows(log.whole), [side.narrowings for side in sides], use)
    groups = collect_groups(log.rows, run)
    return [[group[place] for group in groups if place in group] for place in range(len(sides))]


def target_rows(timeline: Timeline) -> Events:
    rows = timeline.target_rows
    return Events(rows.times, by_name(Column(rows.entities, timeline.events.entities.values)), {})


def by_name(entities: Column) -> Column:
    """Code the entities in use in the order of their names, so that nothing depends on the partitioning."""
    used, codes = np.unique(entities.codes, return_inverse=True)
    names, places = np.unique(np.array([entities.values[code] for code in used.tolist()], object), return_inverse=True)
    return Column(places[codes].astype(np.uint32), names.tolist())


def _narrowed(timeline: Timeline, narrowings: tuple[Narrowing, ...]) -> Timeline:
    return reduce(lambda part, narrow: narrow(part), narrowings, timeline)


def _use_group(
    problem: Ruleset,
    targets: Events,
    sides: list[tuple[Narrowing, ...]],
    use: Callable[[Timeline], _Result],
    events: Events,
) -> dict[int, _Result]:
    timeline = timeline_with(problem, events, targets)
    parts = (_narrowed(timeline, narrowings) for narrowings in sides)
    return {place: use(part) for place, part in enumerate(parts) if len(part.events)}
