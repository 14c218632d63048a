"""Reasons to doubt the figures, or to look closer."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twlearn.comparison import Comparison
from twlearn.events import Indices
from twlearn.measuring.evaluation import Evaluation, RuleFigures
from twlearn.reviewing.outcomes import Tally, period_length
from twlearn.reviewing.scope import Scope
from twlearn.reviewing.wording import counted, day, listed, percent, period_name, roughly

FEW_INCIDENTS = 10
_LEAST_ERRORS = 5
_LEAST_RATIO = 3
_LEAST_SHARE = 0.25
_LUCK = 0.05


@dataclass(frozen=True)
class Flag:
    name: str
    title: str
    text: str


def rests_on_little(rule: RuleFigures) -> bool:
    """Its alerts fall in few incidents, or its credit comes from few targets."""
    return rule.incidents < FEW_INCIDENTS or 0 < rule.support < FEW_INCIDENTS


def about_evidence(scope: Scope, evaluation: Evaluation, comparison: Comparison | None) -> Iterator[Flag]:
    if scope.basis == "training":
        assert scope.learned is not None
        yield Flag(
            "training-data",
            "These figures include data that the rules were learned from",
            f"Expect worse in use. For a fair test, review data with targets after {day(scope.learned.end)}.",
        )
    elif scope.basis == "unknown" and evaluation.rules:
        yield Flag(
            "unknown-origin",
            "The ruleset does not say what it was learned from",
            "If the rules were written or tuned with this data in view, expect worse in use.",
        )
    if comparison is not None and evaluation.rules:
        rules, *baselines = comparison.contenders
        best = max(baselines, key=lambda each: each.area)
        if not evaluation.beats_chance:
            text = "On this data, they cannot be told apart from raising an alarm at every event."
            yield Flag("chance", "The rules are not clearly better than chance", text)
        elif best.area >= rules.area:
            text = f"The method “{best.name}” scores {best.area:.3f} in the chart, and the rules {rules.area:.3f}."
            yield Flag("baseline", "A simple method does as well", text)
    if thin := [rule.name for rule in evaluation.rules if rule.alerting and rests_on_little(rule)]:
        yield Flag(
            "few-incidents",
            f"{counted(len(thin), 'alerting rule rests', 'alerting rules rest')} on few incidents",
            f"Fewer than {FEW_INCIDENTS} separate incidents or caught targets stand behind the figures of "
            f"{listed(thin)}, which could be far off.",
        )


def about_errors(scope: Scope, entities: Tally, periods: Tally) -> Iterator[Flag]:
    names, length = scope.timeline.events.entities.values, period_length(scope)
    yield from _concentrations(entities, "entity", "entities", "", lambda code: names[code] or "")
    lead_in = f"the {roughly(length).removeprefix('1 ')} from "
    yield from _concentrations(periods, "period", "periods", lead_in, lambda start: period_name(start, length))


def standing_out(errors: Indices, exposure: NDArray[Any]) -> Indices:
    """The groups with far more errors than their share of the exposure explains, worst first.

    Chernoff's bound on the binomial tail, shared among the groups, keeps luck from picking any.
    """
    total, whole = int(errors.sum()), float(exposure.sum())

    def stands_out(group: int) -> bool:
        seen, expected = errors[group] / total, exposure[group] / whole
        if not 0 < expected < 1 or seen * (1 - expected) < _LEAST_RATIO * expected * (1 - seen):
            return False
        divergence = sum(p * math.log(p / q) for p, q in ((seen, expected), (1 - seen, 1 - expected)) if p)
        return total * divergence > math.log(len(errors) / _LUCK)

    candidates = np.flatnonzero(errors >= _LEAST_ERRORS).tolist() if whole else []
    groups = np.array(sorted(filter(stands_out, candidates), key=lambda group: -errors[group]), np.int64)
    return groups if errors[groups].sum() >= _LEAST_SHARE * total else groups[:0]


def _concentrations(tally: Tally, noun: str, plural: str, lead_in: str, name: Callable[[int], str]) -> Iterator[Flag]:
    kinds = (
        ("false alarms", tally.false_alarms, tally.days, "the time watched"),
        ("misses", tally.misses, tally.targets, "the targets"),
    )
    for kind, errors, exposure, measure in kinds:
        if len(groups := standing_out(errors, exposure)):
            yield Flag(
                f"{kind.replace(' ', '-')}-by-{noun}",
                f"{kind.capitalize()} are concentrated in {counted(len(groups), noun, plural)}",
                f"{percent(errors[groups].sum() / errors.sum())} of the {kind}, against "
                f"{percent(exposure[groups].sum() / exposure.sum())} of {measure}, belong to "
                f"{lead_in}{listed([name(key) for key in tally.keys[groups].tolist()])}. Look for a local cause.",
            )
