"""A pattern with what it achieves on the training data."""

from typing import NamedTuple

import numpy as np

from twlearn.events import Indices
from twlearn.measuring.measures import measure
from twlearn.problem.timeline import Timeline
from twlearn.search.corpus import Bits, pack
from twruntime.model import Pattern


class Candidate(NamedTuple):
    pattern: Pattern
    precision: float
    """Reduced precision."""
    recall: float
    vector: Bits
    """A bit for each target, set if the pattern predicts it."""

    @property
    def size(self) -> int:
        return sum(member.count * (1 + len(member.test)) for group in self.pattern.groups for member in group.members)


def assess(timeline: Timeline, pattern: Pattern, firings: Indices) -> Candidate:
    measures = measure(timeline, firings)
    vector = pack(timeline.predicted_by(firings))
    return Candidate(pattern, measures.reduced_precision or 0.0, measures.recall or 0.0, vector)


def count_bits(bits: Bits) -> Indices:
    """The set bits of each vector."""
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))
