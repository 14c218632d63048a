"""Keeping the file order of equal timestamps out of the rules."""

from dataclasses import replace
from functools import cache

import numpy as np

from twlearn.events import Column, Events, Indices
from twlearn.problem.timeline import Timeline
from twlearn.search.corpus import Corpus
from twruntime.model import Pattern

_COINCIDENCES = 0.015
"""In a long log a few unrelated events share an instant by chance, which must not rule out every sequence."""


def _instants(events: Events) -> Indices:
    """Number the runs of events that share an entity and a time."""
    codes = events.entities.codes
    return np.append(0, ((events.times[1:] != events.times[:-1]) | (codes[1:] != codes[:-1])).cumsum())


def _text_order(column: Column) -> Indices:
    return np.argsort(np.argsort(np.array([value or "" for value in column.values], object)))


def in_fixed_order(timeline: Timeline) -> Timeline:
    """Order equal times by their values, so that nothing downstream can tell how the file had them."""
    events, instants = timeline.events, _instants(timeline.events)
    tied = np.flatnonzero(np.bincount(instants)[instants] > 1)
    keys = [_text_order(column)[column.codes[tied]] for column in events.columns.values()]
    order = np.arange(len(events))
    order[tied] = tied[np.lexsort([*keys, instants[tied]])]
    return replace(timeline, events=events.take(order), judged=timeline.judged[order])


class TieCheck:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._instants = corpus, _instants(corpus.events)
        backwards = np.lexsort([-np.arange(len(self._instants)), self._instants])
        self._reversed = Corpus(corpus.events.take(backwards))
        self.depends_on_order = cache(self._depends_on_order)

    def _depends_on_order(self, pattern: Pattern) -> bool:
        """Whether the instants at which it fires change when every tie is reversed."""
        if len(pattern.groups) == 1 and not pattern.unless:
            return False
        one, other = (
            np.unique(self._instants[corpus.matches(pattern).events]) for corpus in (self._corpus, self._reversed)
        )
        return len(np.setxor1d(one, other, assume_unique=True)) > _COINCIDENCES * len(one)
