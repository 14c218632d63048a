"""Exact measures of many variants of one rule list."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from twlearn.matching.firings import Firings
from twlearn.measuring import measures
from twlearn.measuring.alerting import find_alerts
from twlearn.problem.timeline import Timeline
from twlearn.search.corpus import Corpus
from twruntime.model import Pattern

_PATTERNS_KEPT = 2_048


class Trials:
    """Each pattern is matched once, in however many lists it is tried."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, corpus = timeline, Corpus(timeline.events)
        self.firings = lru_cache(_PATTERNS_KEPT)(lambda pattern: corpus.matches(pattern).events.copy())

    def predictions(self, patterns: Sequence[Pattern]) -> Firings:
        """With the best rule that fires at each."""
        ranks = np.full(len(self._timeline.events), len(patterns), np.int32)
        for rank in reversed(range(len(patterns))):
            ranks[self.firings(patterns[rank])] = rank
        events = np.flatnonzero(ranks < len(patterns))
        return Firings(events, ranks[events])

    def area(self, patterns: Sequence[Pattern]) -> float:
        return measures.area(measures.curve(self._timeline, self.predictions(patterns), len(patterns)))

    def alerts(self, predictions: Firings) -> measures.Measures:
        return measures.measure(self._timeline, find_alerts(self._timeline, *predictions))
