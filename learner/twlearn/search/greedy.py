"""Weiss and Hirsh's greedy step from candidate patterns to an ordered list of rules."""

from collections.abc import Sequence

import numpy as np

from twlearn.measuring.measures import measure
from twlearn.problem.timeline import Timeline
from twlearn.search.candidate import Candidate, count_bits
from twlearn.search.corpus import Corpus
from twruntime.model import Pattern

PREDICTION_FACTOR = 2.0
"""The paper's PF: how much a point of precision weighs against a point of recall."""
THRESHOLD = 0.02
"""A rule must add more than this much recall."""


def greedy_list(
    timeline: Timeline,
    corpus: Corpus,
    candidates: Sequence[Candidate],
    prediction_factor: float = PREDICTION_FACTOR,
    threshold: float = THRESHOLD,
) -> list[Pattern]:
    if not candidates:
        return []
    # Of equally good candidates the first wins, so that is the shortest.
    candidates = sorted(candidates, key=lambda candidate: candidate.size)
    precision = np.array([candidate.precision for candidate in candidates])
    vectors = np.array([candidate.vector for candidate in candidates])
    predictions, covered = np.zeros(len(timeline.events), np.bool_), np.zeros_like(vectors[0])
    chosen: list[Pattern] = []
    list_precision = 0.0
    while True:
        added_recall = count_bits(vectors & ~covered) / len(timeline.targets)
        if added_recall.max() <= threshold:
            return chosen
        merit = prediction_factor * (precision - list_precision) + added_recall
        best = candidates[int(np.where(added_recall > threshold, merit, -np.inf).argmax())]
        chosen.append(best.pattern)
        covered |= best.vector
        predictions[corpus.matches(best.pattern).events] = True
        list_precision = measure(timeline, np.flatnonzero(predictions)).reduced_precision or 0.0
