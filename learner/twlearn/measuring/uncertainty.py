"""How much a count proves, when one incident can show on many entities at once."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Flags, Times
from twlearn.measuring.measures import Measures, area
from twruntime.matching.jit import jit

_Z = 1.96
_PRIOR_INCIDENTS = 4
"""The weight of the belief that the alerts of an incident are all true or all false."""
_CLEAR_AREA_RATIO = 1.05
_CLEAR_LOG_LIKELIHOOD = 3.5
"""Luck reaches this about once in 250 tries, which leaves room for trying every point of a curve."""


def count_incidents(times: Times, monitoring: int) -> int:
    return int(_incidents(np.sort(times), monitoring).max(initial=-1)) + 1


def probability_interval(times: Times, is_true: Flags, monitoring: int) -> tuple[float, float] | None:
    """Wilson's 95% interval for the share of true alerts, at the number of independent alerts that they are worth."""
    if not len(times):
        return None
    order = np.argsort(times)
    incidents = _incidents(times[order], monitoring)
    share = float(is_true.mean())
    worth = len(times) / _design_effect(np.bincount(incidents), np.bincount(incidents, is_true[order]), share)
    centre = share + _Z**2 / (2 * worth)
    reach = _Z * math.sqrt(share * (1 - share) / worth + (_Z / (2 * worth)) ** 2)
    scale = 1 + _Z**2 / worth
    return (centre - reach) / scale if share > 0 else 0.0, (centre + reach) / scale if share < 1 else 1.0


def clearly_beats(curve: Sequence[Measures], naive: Measures, incidents: int) -> bool:
    """Whether the curve's area is above the naive predictor's, with some point more precise than luck would make it."""
    chance = naive.reduced_precision
    if not chance or area(curve) <= _CLEAR_AREA_RATIO * area([naive]):
        return False
    return any(
        _log_likelihood_ratio(point, chance) * min(1, incidents / point.targets_predicted) > _CLEAR_LOG_LIKELIHOOD
        for point in curve
        if (point.reduced_precision or 0) > chance
    )


def _log_likelihood_ratio(point: Measures, chance: float) -> float:
    outcomes = (point.targets_predicted, chance), (point.discounted_false_predictions, 1 - chance)
    trials = point.targets_predicted + point.discounted_false_predictions
    return sum(count * math.log(count / trials / expected) for count, expected in outcomes if count)


def _design_effect(sizes: NDArray[np.intp], true: NDArray[np.generic], share: float) -> float:
    """How many alerts are worth one independent alert: at worst a whole incident, and less as far as the data shows."""
    worst = float(sizes @ sizes / sizes.sum())
    if share in (0, 1):
        return worst
    seen = float(np.square(true.astype(float) - share * sizes).sum() / (sizes.sum() * share * (1 - share)))
    blended = (len(sizes) * seen + _PRIOR_INCIDENTS * worst) / (len(sizes) - 1 + _PRIOR_INCIDENTS)
    return min(max(blended, 1), worst) if len(sizes) > 1 else worst


@jit
def _incidents(times: Times, monitoring: int) -> NDArray[np.int64]:
    """Number the incidents of ascending times. Each takes in one monitoring time from its start, on all entities."""
    numbers = np.zeros(len(times), np.int64)
    start = 0
    for index in range(1, len(times)):
        if times[index] - times[start] > monitoring:
            start = index
        numbers[index] = numbers[index - 1] + (start == index)
    return numbers
