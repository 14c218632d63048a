"""Finding the rules that an earlier one makes redundant, without comparing every pair.

Sets of rules are integers with a bit for each rule.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from twdsl.implication import covers, event_count, normal_form, required_conditions
from twruntime.model import Pattern, Test

_MAX_FAILED_PROOFS = 50
"""For each rule. It keeps the time linear where thousands of rules differ only in what the index does not see."""


class Redundancy(NamedTuple):
    earlier: int
    duplicate: bool


def find_redundant(patterns: Sequence[Pattern], alerting: Sequence[bool]) -> dict[int, Redundancy]:
    """By index, the patterns that fire only where an earlier one does. A silent rule cannot stand in for an alert."""
    forms = [normal_form(pattern) for pattern in patterns]
    first: dict[Pattern, int] = {}
    found: dict[int, Redundancy] = {}
    for at, form in enumerate(forms):
        if first.setdefault(form, at) != at:
            found[at] = Redundancy(first[form], duplicate=True)
    index = _Index(forms)
    unexplained = sum(1 << at for at in first.values())
    silent = sum(1 << at for at, alerts in enumerate(alerting) if not alerts)
    for broad, at in first.items():
        unexplained &= ~(1 << at)
        failures = 0
        for later in _members(index.candidates(broad, unexplained if alerting[at] else unexplained & silent)):
            if covers(broad, forms[later]):
                found[later] = Redundancy(at, duplicate=covers(forms[later], broad))
                unexplained &= ~(1 << later)
            elif (failures := failures + 1) == _MAX_FAILED_PROOFS:
                break
    return found


class _Index:
    """Answers which rules have all that a pattern would need to cover them."""

    def __init__(self, forms: Sequence[Pattern]) -> None:
        self.requiring: dict[tuple[str, str | None], int] = defaultdict(int)
        self.excluding: dict[tuple[str, str], int] = defaultdict(int)
        self.forbidding: dict[tuple[str, str] | None, int] = defaultdict(int)
        """Under None are the rules that forbid events without listing their values."""
        for at, form in enumerate(forms):
            self._add(form, 1 << at)
        self.no_longer = _at_most([form.duration for form in forms])
        self.no_smaller = _at_most([-event_count(form.groups) for form in forms])

    def _add(self, form: Pattern, bit: int) -> None:
        for condition in required_conditions(form):
            for value in condition.values:
                (self.excluding if condition.negated else self.requiring)[condition.feature, value] |= bit
            if not condition.negated:
                self.requiring[condition.feature, None] |= bit
        for test in _forbidden(form):
            keys: Sequence[tuple[str, str] | None] = _listed(test)
            for key in keys or [None]:
                self.forbidding[key] |= bit

    def candidates(self, broad: Pattern, rules: int) -> int:
        size = event_count(broad.groups)
        if size > 1:
            rules &= self.no_longer[broad.duration] & self.no_smaller[-size]
        for condition in required_conditions(broad):
            keys = [(condition.feature, value) for value in condition.values]
            if condition.negated:
                rules &= self.requiring[condition.feature, None] | reduce(and_, (self.excluding[key] for key in keys))
            else:
                rules &= reduce(or_, (self.requiring[key] for key in keys))
        for test in _forbidden(broad):
            rules &= reduce(or_, (self.forbidding[key] for key in _listed(test)), self.forbidding[None])
        return rules


def _forbidden(pattern: Pattern) -> list[Test]:
    between = [group.absent or () for group in pattern.groups if group.adjacent or group.absent is not None]
    return [*between, *(clause.test for clause in pattern.unless)]


def _listed(test: Test) -> list[tuple[str, str]]:
    return [(condition.feature, value) for condition in test if not condition.negated for value in condition.values]


def _at_most(numbers: Sequence[int]) -> dict[int, int]:
    """For each of the numbers, the rules whose number is no higher."""
    rules, table = 0, {}
    for at in sorted(range(len(numbers)), key=numbers.__getitem__):
        rules |= 1 << at
        table[numbers[at]] = rules
    return table


def _members(rules: int) -> Iterator[int]:
    while rules:
        yield (rules & -rules).bit_length() - 1
        rules &= rules - 1
