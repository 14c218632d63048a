"""What each subset of some rules predicts, from which the curve of any order of them follows.

Entities are independent, so the overlaps of parts that hold whole entities add up.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Indices
from twlearn.matching.firings import Firings
from twlearn.measuring.measures import Measures, area
from twlearn.problem.timeline import Timeline

Subsets = NDArray[np.int64]
"""Bit `r` stands for rule `r`."""

_LEAST_GAIN = 1e-4
"""The share of the area that a move must add."""


class Overlaps(NamedTuple):
    subsets: Subsets
    amounts: NDArray[np.float64]
    """For each subset, what exactly its rules have in common: targets, true and false predictions, and wasted time."""

    @classmethod
    def of(cls, timeline: Timeline, firings: Firings, n_rules: int) -> "Overlaps":
        fired = [firings.events[(firings.rules == rule) & timeline.judged[firings.events]] for rule in range(n_rules)]
        at_targets, at_events = np.zeros(len(timeline.targets), np.int64), np.zeros(len(timeline.events), np.int64)
        for rule, events in enumerate(fired):
            at_targets[timeline.predicted_by(events)] |= 1 << rule
            at_events[events] |= 1 << rule
        standing, lengths = _standing(timeline, [events[~timeline.is_true[events]] for events in fired])
        counted = at_targets, at_events[timeline.is_true], at_events[~timeline.is_true]
        kinds = [*((each, np.ones(len(each))) for each in counted), (standing, lengths / timeline.monitoring)]
        parts = []
        for kind, (subsets, amount) in enumerate(kinds):
            amounts = np.zeros((len(subsets), 4))
            amounts[:, kind] = amount
            parts.append(cls(subsets, amounts))
        return cls.sum(parts)

    @classmethod
    def sum(cls, parts: Sequence["Overlaps"]) -> "Overlaps":
        subsets, places = np.unique(np.concatenate([part.subsets for part in parts]), return_inverse=True)
        amounts = np.concatenate([part.amounts for part in parts])
        return cls(subsets, np.column_stack([np.bincount(places, kind, len(subsets)) for kind in amounts.T]))

    def curve(self, order: Sequence[int], targets: int) -> list[Measures]:
        points = []
        for rules in np.cumsum([1 << rule for rule in order], dtype=np.int64):
            predicted, true, false, wasted = ((self.subsets & rules != 0) @ self.amounts).tolist()
            points.append(Measures(targets, round(predicted), round(true), round(false), wasted))
        return points

    def best_order(self, n_rules: int, targets: int) -> list[int]:
        """Move one rule at a time to its best place, for as long as that adds area."""
        order, is_settled = list(range(n_rules)), False
        best = area(self.curve(order, targets))
        while not is_settled:
            is_settled = True
            for rule in range(n_rules):
                others = [other for other in order if other != rule]
                for moved in ([*others[:place], rule, *others[place:]] for place in range(n_rules)):
                    if (reached := area(self.curve(moved, targets))) > best * (1 + _LEAST_GAIN):
                        order, best, is_settled = moved, reached, False
        return order


def _standing(timeline: Timeline, false_by_rule: list[Indices]) -> tuple[Subsets, Indices]:
    """Cut time wherever a rule's false predictions begin or cease to stand: who stands in each piece, and how long."""
    switches = [np.zeros((3, 0), np.int64)]
    for rule, false in enumerate(false_by_rule):
        entities, times = timeline.events.entities.codes[false], timeline.events.times[false]
        begins = np.ones(len(false), np.bool_)
        begins[1:] = (entities[1:] != entities[:-1]) | (np.diff(times) > timeline.monitoring)
        for chosen, delay in (begins, 0), (np.roll(begins, -1), timeline.monitoring):
            switches.append(np.stack([times[chosen] + delay, entities[chosen], np.full(chosen.sum(), 1 << rule)]))
    joined = np.concatenate(switches, axis=1)
    times, _, bits = joined[:, np.lexsort(joined[:2])]
    return np.bitwise_xor.accumulate(bits)[:-1], np.diff(times)
