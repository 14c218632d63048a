"""Matching one event at a time."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from typing import Any

from msgspec import Struct

from twruntime import kernel
from twruntime.errors import OutOfOrderError
from twruntime.index import StepIndex
from twruntime.lowering import Program
from twruntime.model import Ruleset
from twruntime.records import RecordReader
from twruntime.times import format_time
from twruntime.validation import validate

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLAN_BYTES = 8 * 2**20
"""The most that is spent on remembering the steps of each combination of values."""


class Firing(Struct, frozen=True, gc=False):
    rule: str
    entity: str
    microseconds: int
    index: int
    """The rule's place in the ruleset, from 0."""

    @property
    def time(self) -> datetime:
        return _EPOCH + timedelta(microseconds=self.microseconds)


class Monitor:
    """Runs a ruleset over a stream. One thread at a time may use a monitor.

    `compiled` chooses numba's kernel or the plain one, which fire alike; by default numba is used if it is installed.
    """

    def __init__(self, ruleset: Ruleset, compiled: bool | None = None) -> None:
        validate(ruleset)
        self.ruleset = ruleset
        self.skipped = 0
        """How many events had no entity."""
        program = Program(rule.pattern for rule in ruleset.rules)
        self._reader = RecordReader(ruleset)
        self._names = [rule.name for rule in ruleset.rules]
        self._features = ruleset.tested_features()
        self._index = StepIndex(program.tests, self._features)
        self._mentioned = [{value: value for value in self._index.mentions[name]} for name in self._features]
        self._plans: dict[tuple[str | None, ...], array[int]] = {}
        self._plan_bytes = 0
        self._fresh_state = bytes(8 * program.state_size)
        self._states: dict[str, array[int]] = {}
        self._fired = array("i", [0]) * max(1, program.rule_count)
        self._step, self._steps = _choose_kernel(
            program, find_spec("numba") is not None if compiled is None else compiled
        )

    def push(self, event: Mapping[str, Any]) -> list[Firing]:
        """Return every firing of this event, best rule first. Raises if it is older than its entity's latest."""
        reader = self._reader
        time, entity = reader.time(event), reader.entity(event)
        if entity is None:
            self.skipped += 1
            return []
        return self.push_values(entity, time, reader.values(event))

    def push_values(self, entity: str, time: int, values: Sequence[str | None]) -> list[Firing]:
        """`push` for an event that is already read: microseconds, and the text of each tested feature."""
        key = tuple(map(dict.get, self._mentioned, values))  # type: ignore[arg-type]
        plan = self._plans.get(key)
        if plan is None:
            plan = self._plan(key)
        state = self._states.get(entity)
        if state is None:
            state = self._states[entity] = array("q", self._fresh_state)
        count = self._step(self._steps, plan, state, time, self._fired)
        if not count:
            return []
        if count == kernel.OUT_OF_ORDER:
            latest = format_time(state[kernel.NOW] - kernel.CLOCK_SHIFT)
            raise OutOfOrderError(f"the event at {format_time(time)} is older than {latest}, the latest of {entity!r}")
        names = self._names
        return [Firing(names[index], entity, time, index) for index in self._fired[:count]]

    def _plan(self, values: tuple[str | None, ...]) -> "array[int]":
        mask = self._index.all_steps
        for feature, value in zip(self._features, values, strict=True):
            mask &= self._index.mask(feature, value)
        plan = self._index.steps_in(mask)
        self._plan_bytes += 256 + 8 * len(values) + plan.itemsize * len(plan)
        if self._plan_bytes > _PLAN_BYTES:
            self._plans.clear()
            self._plan_bytes = 0
        self._plans[values] = plan
        return plan


def _choose_kernel(program: Program, compiled: bool) -> tuple[Callable[..., int], object]:
    if not compiled:
        return kernel.step, (program.steps, program.limits)
    from twruntime import jit

    return jit.step_from_python(), jit.step_table(program)
