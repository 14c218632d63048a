"""Matching one event at a time."""

import sys
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import compress, repeat, tee
from operator import itemgetter
from time import monotonic
from typing import Any

from msgspec import Struct

from twruntime.durations import SECOND
from twruntime.errors import InputError, OutOfOrderError
from twruntime.instants import EPOCH, format_time
from twruntime.matching import kernel
from twruntime.matching.index import StepIndex
from twruntime.matching.warmup import Warmup, has_numba
from twruntime.model import Ruleset
from twruntime.reading.records import RecordReader
from twruntime.reading.times import MILLISECONDS_FROM, times_of_one_kind
from twruntime.source import Reading
from twruntime.streaming import snapshots
from twruntime.streaming.snapshots import Layout, SavedEntity, Snapshot, Transfer
from twruntime.validation import validate

_FREELY_REMEMBERED = 1000
_EVENTS_IN_RUN = 256
_PLAN_BYTES = 8 * 2**20
"""The most that is spent on remembering the steps of each combination of values."""


class Firing(Struct, frozen=True, gc=False):
    """A rule fired at an event. `Stream` tells which firings are alerts."""

    rule: str
    entity: str
    microseconds: int
    index: int
    """The rule's place in the ruleset, from 0."""

    @property
    def time(self) -> datetime:
        return EPOCH + timedelta(microseconds=self.microseconds)


class Monitor:
    """Runs a ruleset over a stream. One thread at a time may use a monitor.

    `compiled` chooses numba's kernel or the plain one, which fire alike. By default the monitor uses numba's if the
    program has imported numba; otherwise it starts plain, and switches once if it is kept busy and numba is installed.
    """

    def __init__(self, ruleset: Ruleset, compiled: bool | None = None) -> None:
        validate(ruleset)
        self.ruleset = ruleset
        self.skipped = 0
        """How many events had no entity."""
        self._layout = Layout(ruleset)
        program, reading = self._layout.program, Reading.of(ruleset)
        self._reader = RecordReader(ruleset)
        self._names = [rule.name for rule in ruleset.rules]
        self._features = ruleset.tested_features()
        self._index = StepIndex(program.tests, self._features)
        self._mentioned = [{value: value for value in self._index.mentions[name]} for name in self._features]
        self._plans: dict[tuple[str | None, ...], array[int]] = {}
        self._plans_by_cells: dict[object, array[int]] = {}
        self._plan_bytes = 0
        self._states: dict[str, array[int]] = {}
        self._fired = array("i", [0]) * max(1, program.rule_count)
        self._cells = itemgetter(*self._features) if self._features else lambda event: ()
        # The columns whose cells `push` may take as they are. No record has the key None.
        self._entity_key: Any = ruleset.entity[0] if len(ruleset.entity) == 1 and not reading.mask else None
        self._seconds_key: Any = None if reading.time_format or reading.time_unit or reading.tzinfo() else ruleset.time
        self._step: Callable[..., int] = kernel.step
        self._steps: object = program.steps, program.limits
        if compiled or (compiled is None and sys.modules.get("numba")):
            self._compile()
        elif compiled is None and has_numba():
            self._warmup, self._step = Warmup(), self._step_while_warming_up

    def push(self, event: Mapping[str, Any]) -> list[Firing]:
        """Return every firing of this event, best rule first. Raises if it is older than its entity's latest."""
        # Whole seconds, a known entity and known values are the usual case, and take no call but the kernel's.
        if type(event) is not dict:
            return self._push_unusual(event)
        try:
            plan = self._plans_by_cells[self._cells(event)]
        except (KeyError, TypeError):
            return self._push_unusual(event)
        time = event.get(self._seconds_key)
        time = time * SECOND if type(time) is int and 0 <= time < MILLISECONDS_FROM else self._reader.time(event)
        entity = event.get(self._entity_key)
        if type(entity) is not str or (state := self._states.get(entity)) is None or not entity:
            if (entity := self._reader.entity(event)) is None:
                self.skipped += 1
                return []
            state = self._state(entity)
        count = self._step(self._steps, plan, state, time, self._fired)
        return self._firings(count, entity, time) if count else []

    def push_many(self, events: Iterable[Mapping[str, Any]]) -> list[Firing]:
        """`push` each event. An InputError has the bad event's `position`, and the `firings` of those before it."""
        firings: list[Firing] = []
        if not isinstance(events, list | tuple):
            # An iterator is not read ahead, so that its owner can go on after a bad event.
            self._push_each(events, 0, firings)
            return firings
        for start in range(0, len(events), _EVENTS_IN_RUN):
            run = events[start : start + _EVENTS_IN_RUN]
            done = self._push_usual(run, firings)
            self._push_each(run[done:], start + done, firings)
        return firings

    def push_values(self, entity: str, time: int, values: Sequence[str | None]) -> list[Firing]:
        """`push` for an event that is already read: microseconds, and the text of each tested feature."""
        count = self._step(self._steps, self._plan(values), self._state(entity), time, self._fired)
        return self._firings(count, entity, time) if count else []

    def snapshot(self) -> bytes:
        """All partial matches, as versioned and checksummed plain data."""
        entities = {name: SavedEntity(state.tobytes()) for name, state in self._states.items()}
        counters, clocks = {"skipped": self.skipped}, self._reader.times.state
        snapshot = Snapshot("Monitor", snapshots.LAYOUT, self._layout.rules, entities, counters, clocks=clocks)
        return snapshots.pack(snapshot)[0]

    @classmethod
    def restore(cls, ruleset: Ruleset, data: bytes, compiled: bool | None = None) -> "Monitor":
        """Continue from a snapshot. Rules that it did not know start clean. Raises StateError if it is damaged."""
        snapshot, monitor = snapshots.unpack(data, "Monitor"), cls(ruleset, compiled)
        transfer = Transfer(snapshot.rules, monitor._layout)
        monitor._states = {name: transfer.state(saved.slots) for name, saved in snapshot.entities.items()}
        monitor.skipped, monitor._reader.times.state = snapshot.counters.get("skipped", 0), snapshot.clocks
        return monitor

    def _push_each(self, events: Iterable[Mapping[str, Any]], start: int, firings: list[Firing]) -> None:
        push = self.push
        for position, event in enumerate(events, start):
            try:
                firings += push(event)
            except InputError as error:
                vars(error).update(position=position, firings=firings)
                raise

    def _push_usual(self, events: Sequence[Mapping[str, Any]], firings: list[Firing]) -> int:
        """Run events by column if all are of known entities and values, and return how many were taken."""
        if set(map(type, events)) != {dict} or self._step == self._step_while_warming_up:
            return 0
        try:
            entities = list(map(itemgetter(self._entity_key), events))
            states = list(map(self._states.__getitem__, entities))
            plans = list(map(self._plans_by_cells.__getitem__, map(self._cells, events)))
            times = times_of_one_kind(list(map(itemgetter(self._seconds_key), events)))
        except (KeyError, TypeError, ValueError):
            return 0
        if not times or set(map(type, entities)) != {str} or not all(entities):
            return 0
        # These iterators are lazy, so the loop sees what an event has fired before the next one is run.
        counts, chosen = tee(map(self._step, repeat(self._steps), plans, states, times, repeat(self._fired)))
        for place, count in compress(enumerate(counts), chosen):
            if count == kernel.OUT_OF_ORDER:
                return place
            firings += self._firings(count, entities[place], times[place])
        return len(events)

    def _push_unusual(self, event: Mapping[str, Any]) -> list[Firing]:
        reader = self._reader
        time, entity = reader.time(event), reader.entity(event)
        if entity is None:
            self.skipped += 1
            return []
        plan = self._plan(reader.values(event))
        cells = [event.get(feature) for feature in self._features]
        # Only text is remembered, as cells of other types can be equal and yet differ as values, like 1 and True.
        # Values that no rule mentions may be endless, so only the first few are.
        if {*map(type, cells)} <= {str} and (
            len(self._plans_by_cells) < _FREELY_REMEMBERED or all(map(dict.__contains__, self._mentioned, cells))
        ):
            self._spend(sum(map(sys.getsizeof, cells)))
            self._plans_by_cells[self._cells(event)] = plan
        count = self._step(self._steps, plan, self._state(entity), time, self._fired)
        return self._firings(count, entity, time) if count else []

    def _state(self, entity: str) -> "array[int]":
        state = self._states.get(entity)
        if state is None:
            state = self._states[entity] = array("q", [0]) * self._layout.program.state_size
        return state

    def _firings(self, count: int, entity: str, time: int) -> list[Firing]:
        if count == kernel.OUT_OF_ORDER:
            latest = format_time(self._states[entity][kernel.NOW] - kernel.CLOCK_SHIFT)
            raise OutOfOrderError(f"the event at {format_time(time)} is older than {latest}, the latest of {entity!r}")
        names = self._names
        return [Firing(names[index], entity, time, index) for index in self._fired[:count]]

    def _plan(self, values: Sequence[str | None]) -> "array[int]":
        key: tuple[str | None, ...] = (*map(dict.get, self._mentioned, values),)  # type: ignore[arg-type]
        plan = self._plans.get(key)
        if plan is None:
            mask = self._index.all_steps
            for feature, value in zip(self._features, key, strict=True):
                mask &= self._index.mask(feature, value)
            plan = self._index.steps_in(mask)
            self._spend(plan.itemsize * len(plan))
            self._plans[key] = plan
        return plan

    def _spend(self, size: int) -> None:
        self._plan_bytes += 256 + 8 * len(self._features) + size
        if self._plan_bytes > _PLAN_BYTES:
            self._plans.clear()
            self._plans_by_cells.clear()
            self._plan_bytes = 0

    def _step_while_warming_up(self, *arguments: Any) -> int:
        started = monotonic()
        count = kernel.step(*arguments)
        if self._warmup.pays_after(started):
            self._compile()
        return count

    def _compile(self) -> None:
        from twruntime.matching import jit

        self._step, self._steps = jit.step_from_python(), jit.step_table(self._layout.program)
