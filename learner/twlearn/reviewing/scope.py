"""Which part of the data a review judges: where there is any, the part that the rules were not learned on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from twlearn.events import Times
from twlearn.problem.holdout import held_out_entities
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.timeline import Timeline
from twruntime.model import Ruleset


@dataclass(frozen=True)
class Scope:
    basis: Literal["unseen", "training", "unknown"]
    timeline: Timeline
    learned: LearnedSpan | None
    training: Timeline | None
    """What the baselines are fitted on, where that lies apart from what is judged."""
    start: int
    end: int
    watched_since: Times
    """For each entity code, when judging begins. Held-out entities are judged for longer than the others."""


def choose_scope(ruleset: Ruleset, whole: Timeline) -> Scope:
    span = LearnedSpan.of(ruleset)
    if span is None:
        return _all_of(whole, "unknown", span)
    if span.start < span.end and whole.events.times.max() < span.start:
        return _all_of(whole, "unseen", span)
    unseen = span.unseen(whole)
    if unseen is None or (len(whole.targets) and not len(unseen.targets)):
        return _all_of(whole, "training", span)

    start, end = _extent(unseen)
    seen, since = whole.before(span.end), np.full(len(whole.events.entities.values), max(start, span.end))
    if span.lot is not None:
        held = held_out_entities(whole, span.lot)
        seen, since[held] = seen.of_entities(~held), start
    return Scope("unseen", unseen, span, seen if len(seen.targets) and len(seen.events) else None, start, end, since)


def _all_of(whole: Timeline, basis: Literal["unseen", "training", "unknown"], span: LearnedSpan | None) -> Scope:
    start, end = _extent(whole)
    return Scope(basis, whole, span, None, start, end, np.full(len(whole.events.entities.values), start))


def _extent(timeline: Timeline) -> tuple[int, int]:
    times = timeline.events.times[timeline.judged]
    return int(times.min()), int(times.max())
