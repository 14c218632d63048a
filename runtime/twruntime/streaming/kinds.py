"""The combinations of feature values met lately, each with the steps that it runs."""

from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

from twruntime.matching import kernel
from twruntime.matching.index import StepIndex
from twruntime.matching.lowering import Program
from twruntime.model import Ruleset

Value = str | bool | None
"""The text of a tested feature, None where it is missing, or UNREAD."""

Values = tuple[Value, ...]

UNREAD = False
"""Stands for a feature that no rule tested when the event was read. Rules that test it now pass the event by."""

_BYTES_PER_ENTRY = 160
_BYTES_PER_VALUE = 60


class Dated(NamedTuple):
    """An event that was told before a reload. The rules whose `since` is `hidden_from` or more pass it by."""

    values: Values
    hidden_from: int


class Kinds(dict[Values | Value | Dated, int]):
    """Maps an event's values to its kind: an offset in `table`, whose fields `reorder.py` names.

    Values that no rule mentions are kept too, as a held event may meet other rules after a reload.
    `since` says for each rule how many events the stream had had when the rule was added.
    """

    def __init__(self, ruleset: Ruleset, program: Program, since: Sequence[int]) -> None:
        self.since = since
        self.features = ruleset.tested_features()
        self._program = program
        self._index = StepIndex(program.tests, self.features)
        self._patterns = [rule.pattern for rule in ruleset.rules]
        self._reaches = [
            self._patterns[rule].horizon
            if action == kernel.MUTE or (source == kernel.NOW and target != kernel.MATCHED and action <= kernel.DELAY)
            else -1
            for action, source, target, rule, _ in program.steps
        ]
        # Only a ring and a `.` link are written before the same event reads them.
        self._decides = [
            target == kernel.MATCHED or action in (kernel.DELAY, kernel.EXPIRE)
            for action, _, target, _, _ in program.steps
        ]
        self.forget()

    def forget(self) -> None:
        self.clear()
        self.table, self.chosen = array("q"), array("I")
        self.keys_by_kind: dict[int, Values | Dated] = {}
        self.size = 0
        """About how many bytes are in use."""
        self._plans: dict[int, Sequence[int]] = {}
        self._older_rules: dict[int, int] = {}
        self._masks: list[dict[Value, int]] = [{} for _ in self.features]

    def keys_of(self, columns: Sequence[Sequence[Value]], count: int) -> Sequence[Values | Value]:
        """A value that is alone stands for its tuple, which is slower to look up."""
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True)) or [()] * count

    def __missing__(self, key: Values | Value | Dated) -> int:
        if not isinstance(key, tuple):
            kind = self[key] = self[key,]
            return kind
        if isinstance(key, Dated):
            values, mask = key.values, self._added_before(key.hidden_from)
        else:
            values, mask = key, self._index.all_steps
        size = _BYTES_PER_ENTRY + _BYTES_PER_VALUE * len(values)
        for feature, masks, value in zip(self.features, self._masks, values, strict=True):
            if isinstance(value, str):
                size += len(value)
                if value not in self._index.mentions[feature]:
                    value = None
            if value not in masks:
                masks[value] = self._without(feature) if isinstance(value, bool) else self._index.mask(feature, value)
                size += _BYTES_PER_ENTRY + self._index.step_count // 8
            mask &= masks[value]
        kind = self[key] = len(self.table)
        self.table.extend(self._plans.get(mask) or self._plan(mask))
        self.keys_by_kind[kind] = key
        self.size += size
        return kind

    def _plan(self, mask: int) -> Sequence[int]:
        steps, start = self._index.steps_in(mask), len(self.chosen)
        self.chosen.extend(steps)
        self.chosen.extend(filter(self._decides.__getitem__, steps))
        reach = max(map(self._reaches.__getitem__, steps), default=-1)
        plan = self._plans[mask] = array("q", (start, start + len(steps), len(self.chosen), reach))
        self.size += _BYTES_PER_ENTRY + self._index.step_count // 8 + 4 * (len(self.chosen) - start)
        return plan

    def _without(self, feature: str) -> int:
        """The steps of the rules that do not test the feature."""
        tested = [any(c.feature == feature for test in each.tests() for c in test) for each in self._patterns]
        return self._steps_of_rules(lambda rule: not tested[rule])

    def _added_before(self, arrivals: int) -> int:
        if arrivals not in self._older_rules:
            self._older_rules[arrivals] = self._steps_of_rules(lambda rule: self.since[rule] < arrivals)
        return self._older_rules[arrivals]

    def _steps_of_rules(self, is_wanted: Callable[[int], bool]) -> int:
        return int("0" + "".join("01"[is_wanted(step[3])] for step in reversed(self._program.steps)), 2)
