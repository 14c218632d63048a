"""What all baselines have in common, and how a score for each event becomes a curve."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.matching.firings import Firings
from twlearn.measuring.measures import Measures, curve
from twlearn.problem.timeline import Timeline
from twruntime.errors import InputError
from twruntime.model import Ruleset

CUT_OFFS = 40


class Fitted(NamedTuple):
    curve: Callable[[Timeline], list[Measures]]
    """Measures the predictor on a timeline, with a point for each of its settings."""
    description: str


Baseline = Callable[[Timeline, Ruleset, int], Fitted]
"""Takes the training timeline, the problem and a seed. Both timelines hold all the problem's features."""


class UnavailableError(InputError):
    """This baseline cannot run here, though the others can."""


def curve_at(timeline: Timeline, scores: NDArray[Any], cut_offs: NDArray[Any]) -> list[Measures]:
    """Point `k` predicts at the events that score at least `cut_offs[k]`. The cut-offs descend."""
    ranks = len(cut_offs) - np.searchsorted(cut_offs[::-1], scores, side="right")
    predictions = np.flatnonzero(ranks < len(cut_offs))
    return curve(timeline, Firings(predictions, ranks[predictions]), len(cut_offs))


def curve_of_scores(timeline: Timeline, scores: NDArray[Any]) -> list[Measures]:
    """Predict at ever more of the best-scored events, from one to all in equal ratios."""
    descending = np.sort(scores[timeline.judged])[::-1]
    if not len(descending):
        return []
    places = np.geomspace(1, len(descending), CUT_OFFS).round().astype(np.int64) - 1
    return curve_at(timeline, scores, np.unique(descending[places])[::-1])
