"""How well predictions foretell targets. Only predictions at a timeline's judged events count."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Indices, Times
from twlearn.matching.firings import Firings
from twlearn.ordering import count_before
from twlearn.problem.timeline import Timeline
from twruntime.matching.jit import jit

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Measures:
    """The counts of one set of predictions, and the ratios that follow from them. 0/0 is None."""

    targets: int
    targets_predicted: int
    true_predictions: int
    false_predictions: int
    discounted_false_predictions: float

    @property
    def recall(self) -> float | None:
        return _ratio(self.targets_predicted, self.targets)

    @property
    def simple_precision(self) -> float | None:
        return _ratio(self.true_predictions, self.predictions)

    @property
    def normalized_precision(self) -> float | None:
        return _ratio(self.targets_predicted, self.targets_predicted + self.false_predictions)

    @property
    def reduced_precision(self) -> float | None:
        return _ratio(self.targets_predicted, self.targets_predicted + self.discounted_false_predictions)

    @property
    def f1(self) -> float:
        """The harmonic mean of recall and reduced precision, or 0 if no target is predicted."""
        whole = self.targets + self.targets_predicted + self.discounted_false_predictions
        return _ratio(2 * self.targets_predicted, whole) or 0.0

    @property
    def predictions(self) -> int:
        return self.true_predictions + self.false_predictions

    def to_dict(self) -> dict[str, Any]:
        ratios = "recall", "simple_precision", "normalized_precision", "reduced_precision"
        return asdict(self) | {name: getattr(self, name) for name in ratios}


@dataclass(frozen=True)
class LeadTimes:
    """Microseconds from a predicted target's earliest prediction to the target."""

    lower_quartile: int
    median: int
    upper_quartile: int

    @classmethod
    def of(cls, leads: Times) -> "LeadTimes | None":
        return cls(*map(round, np.quantile(leads, [0.25, 0.5, 0.75]).tolist())) if len(leads) else None


def measure(timeline: Timeline, event_indices: Indices) -> Measures:
    """Measure the predictions at these events, which are ascending and distinct."""
    return _measure_by_rank(timeline, event_indices, np.zeros(len(event_indices), np.int64), 1)[0]


def curve(timeline: Timeline, firings: Firings, n_rules: int) -> list[Measures]:
    """The measures of the first rule, the first two, and so on, in one pass over the firings."""
    return _measure_by_rank(timeline, *best_firings(firings), n_rules)


def best_firings(firings: Firings) -> tuple[Indices, Indices]:
    """The predictions, and the best rule that fires at each."""
    is_best = np.ones(len(firings.events), np.bool_)
    is_best[1:] = firings.events[1:] != firings.events[:-1]
    return firings.events[is_best], firings.rules[is_best]


def area(curve: Sequence[Measures]) -> float:
    """The integral over r from 0 to 1 of the best reduced precision among points with recall at least r."""
    points = sorted(((point.reduced_precision or 0.0, point.recall or 0.0) for point in curve), reverse=True)
    total = reached = 0.0
    for precision, recall in points:
        if recall > reached:
            total += precision * (recall - reached)
            reached = recall
    return total


def lead_times(timeline: Timeline, event_indices: Indices) -> LeadTimes | None:
    """How far ahead these predictions come, over the targets they predict; None if they predict none."""
    return LeadTimes.of(leads_by_target(timeline, event_indices))


def leads_by_target(timeline: Timeline, event_indices: Indices) -> Times:
    true = event_indices[timeline.judged[event_indices] & timeline.is_true[event_indices]]
    if not len(true):
        return np.zeros(0, np.int64)
    first, stop = (bounds[true] for bounds in timeline.predicts)
    targets = np.arange(stop[-1])
    earliest = np.searchsorted(stop, targets, side="right")
    predicted = first[earliest] <= targets
    return timeline.targets.times[targets[predicted]] - timeline.events.times[true[earliest[predicted]]]


def recall_ceiling(timeline: Timeline) -> float | None:
    """The share of targets with any event in their prediction period. No rule can predict the others."""
    return measure(timeline, np.flatnonzero(timeline.is_true)).recall


def naive_predictors(timeline: Timeline) -> dict[str, Measures]:
    """What can be had without learning anything. Rules are only worth their keep if they do better."""
    return {
        "every event": _measure_every_event(timeline),
        "a target just happened": measure(timeline, _events_after_target_rows(timeline)),
    }


def _measure_every_event(timeline: Timeline) -> Measures:
    true, false = timeline.judged & timeline.is_true, timeline.judged & ~timeline.is_true
    times = timeline.events.times[false]
    entities, ranks = timeline.events.entities.codes[false], np.zeros(len(times), np.int64)
    wasted = float(_covered_by_rank(entities, times, times + timeline.monitoring, ranks, 1)[0])
    if timeline.omitted is not None:
        wasted += float(timeline.omitted[false, 1].sum(dtype=np.float64))
    predicted = int(np.count_nonzero(timeline.predicted_by(np.flatnonzero(true))))
    counts = len(timeline.targets), predicted, timeline.count(true), timeline.count(false)
    return Measures(*counts, wasted / timeline.monitoring)


def _events_after_target_rows(timeline: Timeline) -> Indices:
    """For each target row, its entity's first event at that time or within the monitoring time after it."""
    events, rows = timeline.events, timeline.target_rows
    keys = events.entities.codes, events.times, rows.entities, rows.times
    first, stop = count_before(*keys, 0), count_before(*keys, timeline.monitoring + 1)
    return np.unique(first[first < stop])


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _measure_by_rank(timeline: Timeline, event_indices: Indices, ranks: Indices, n_ranks: int) -> list[Measures]:
    """Item `k` measures the predictions of rank `k` or less."""
    judged, is_true = timeline.judged[event_indices], timeline.is_true[event_indices]
    entities, (first, stop) = timeline.events.entities.codes, timeline.predicts

    chosen = np.flatnonzero(judged & is_true)
    true, true_ranks = event_indices[chosen], _wide(ranks[chosen])
    predicted = _covered_by_rank(entities[true], _wide(first[true]), _wide(stop[true]), true_ranks, n_ranks)

    chosen = np.flatnonzero(judged & ~is_true)
    false, false_ranks = event_indices[chosen], _wide(ranks[chosen])
    times = timeline.events.times[false]
    wasted = _covered_by_rank(entities[false], times, times + timeline.monitoring, false_ranks, n_ranks)

    counts = _wide(predicted), np.bincount(true_ranks, minlength=n_ranks), np.bincount(false_ranks, minlength=n_ranks)
    columns = [count.cumsum().tolist() for count in counts] + [(wasted.cumsum() / timeline.monitoring).tolist()]
    return [Measures(len(timeline.targets), *point) for point in zip(*columns, strict=True)]


def _wide(numbers: NDArray[Any]) -> Integers:
    """One integer type for every caller, so that the kernel is compiled once."""
    return numbers.astype(np.int64, copy=False)


@jit
def _covered_by_rank(
    entities: NDArray[np.uint32], starts: Times, stops: Times, ranks: Integers, n_ranks: int
) -> NDArray[np.float64]:
    """Share out each entity's union of the intervals [start, stop): a point goes to the lowest rank that covers it.

    Starts and stops both ascend within an entity, so this is a sliding minimum. The queue holds the open intervals
    that may yet be the lowest, in ascending rank. Lengths are floats because their sum over entities can pass 2**63.
    """
    covered = np.zeros(n_ranks, np.float64)
    queue = np.empty(len(starts), np.int64)
    head = tail = 0
    for index in range(len(starts)):
        while head < tail and ranks[queue[tail - 1]] >= ranks[index]:
            tail -= 1
        queue[tail] = index
        tail += 1
        is_last = index + 1 == len(starts) or entities[index + 1] != entities[index]
        position = starts[index]
        horizon = stops[index] if is_last else starts[index + 1]
        while head < tail:
            lowest = queue[head]
            end = min(stops[lowest], horizon)
            covered[ranks[lowest]] += end - position
            position = end
            if stops[lowest] > horizon:
                break
            head += 1
    return covered
