"""The training and the held-out side of a log that stays on the cluster."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from twlearn.events import Column, Events
from twlearn.matching.chunking import join_events
from twlearn.problem.holdout import Split, held_out_entities
from twlearn.problem.loading import timeline_with
from twlearn.problem.timeline import Timeline
from twlearn.spark.partitions import collect_chunks
from twlearn.spark.rows import Rows
from twruntime.model import Ruleset

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Side:
    rows: Rows
    problem: Ruleset
    outline: Timeline
    """All of this side's targets, but few of its events."""
    narrow: Callable[[Timeline], Timeline]
    """Takes this side of any timeline of whole entities."""

    def collect(self, use: Callable[[Timeline], _Result]) -> list[_Result]:
        """Call `use` on the executors, with the events of each partition that has any, and the targets of all."""
        run = partial(_use_partition, self.problem, self.target_rows(), self.narrow, use)
        return [result for results in collect_chunks(self.rows, run) for result in results]

    def target_rows(self) -> Events:
        rows = self.outline.target_rows
        return Events(rows.times, by_name(Column(rows.entities, self.outline.events.entities.values)), {})


def sides(rows: Rows, problem: Ruleset, split: Split) -> tuple[Side, Side | None]:
    """Extend the split of a thinned timeline to all the rows."""
    cut, lot = split.cut, split.lot
    training = Side(rows, problem, split.training, partial(_training, cut, lot))
    if split.held_out is None:
        return training, None
    return training, Side(rows, problem, split.held_out, partial(_held_out, cut, lot))


def by_name(entities: Column) -> Column:
    """Code the entities in use in the order of their names, so that nothing depends on the partitioning."""
    used, codes = np.unique(entities.codes, return_inverse=True)
    names, places = np.unique(np.array([entities.values[code] for code in used.tolist()], object), return_inverse=True)
    return Column(places[codes].astype(np.uint32), names.tolist())


def _training(cut: int | None, lot: str | None, timeline: Timeline) -> Timeline:
    if lot is not None:
        return timeline.of_entities(~held_out_entities(timeline, lot))
    return timeline if cut is None else timeline.before(cut)


def _held_out(cut: int | None, lot: str | None, timeline: Timeline) -> Timeline:
    if lot is not None:
        return timeline.of_entities(held_out_entities(timeline, lot))
    return timeline if cut is None else timeline.since(cut)


def _use_partition(
    problem: Ruleset,
    target_rows: Events,
    narrow: Callable[[Timeline], Timeline],
    use: Callable[[Timeline], _Result],
    chunks: Iterator[Events],
) -> list[_Result]:
    timeline = narrow(timeline_with(problem, replace(join_events(list(chunks)), rows=None), target_rows))
    return [use(timeline)] if len(timeline.events) else []
