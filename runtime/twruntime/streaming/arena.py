"""The memory that `reorder.run` works on, and the calls into it."""

import mmap
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from twruntime.errors import InputError
from twruntime.matching.lowering import Program
from twruntime.streaming import reorder
from twruntime.streaming.kinds import Kinds
from twruntime.streaming.reorder import HEAD_SIZE, LONG_AGO, NODE_SIZE, Integers

Found = tuple[int, str, int, int]
"""Row, entity, time in microseconds, and the rule's place in the ruleset."""

_NOTICES_AT_ONCE = 4096
_TIMES = (reorder.LAST, reorder.WITNESSED, reorder.FLOOR, reorder.USEFUL, reorder.ALERT_TIME)


def packed(count: int, numbers: Iterable[int]) -> Integers:
    """Integers side by side. `struct` converts them in half the time that `array` takes."""
    return memoryview(struct.Struct(f"{count}q").pack(*numbers)).cast("q")


def looked_up(numbers: Mapping[Any, int], keys: Sequence[Any]) -> Integers:
    """The number of each key, in order. `itemgetter` is the fastest way, but gives no tuple for one key."""
    return packed(len(keys), itemgetter(*keys)(numbers) if len(keys) > 1 else [numbers[key] for key in keys])


def _zeros(count: int) -> Integers:
    """The system supplies each page when it is first written, so room that is never used costs nothing."""
    try:
        return memoryview(mmap.mmap(-1, 8 * max(count, 1), access=mmap.ACCESS_COPY)).cast("q")
    except (OSError, OverflowError):
        raise InputError(f"the system refuses {8 * count:,} bytes for state; set a smaller memory budget") from None


_FRESH_FIELDS = {**dict.fromkeys(_TIMES, LONG_AGO), reorder.SEEN: reorder.NEVER_SEEN}
_FRESH_HEAD = packed(HEAD_SIZE, [_FRESH_FIELDS.get(field, 0) for field in range(HEAD_SIZE)])


class Entities(dict[str, int]):
    """Numbers the live entities. Looking up a new one gives it a fresh head and state."""

    def __init__(self, capacity: int, state_size: int) -> None:
        self.heads, self.states = _zeros(capacity * HEAD_SIZE), _zeros(capacity * state_size)
        self.names: list[str] = []
        self.newcomers = 0
        self._size = state_size
        self._fresh_state = memoryview(bytes(8 * state_size)).cast("q")
        self._free: list[int] = []

    def __missing__(self, name: str) -> int:
        if self._free:
            entity = self._free.pop()
            self.names[entity] = name
            self.states[entity * self._size : (entity + 1) * self._size] = self._fresh_state
        else:
            entity = len(self.names)
            self.names.append(name)
        self.heads[entity * HEAD_SIZE : (entity + 1) * HEAD_SIZE] = _FRESH_HEAD
        self.newcomers += 1
        self[name] = entity
        return entity

    def state(self, entity: int) -> Integers:
        return self.states[entity * self._size : (entity + 1) * self._size]

    def field(self, field: int) -> list[int]:
        """One field of every head, by entity."""
        values: list[int] = self.heads[field : len(self.names) * HEAD_SIZE : HEAD_SIZE].tolist()
        return values

    def longest_idle_first(self) -> list[int]:
        return sorted(self.values(), key=self.field(reorder.SEEN).__getitem__)

    def drop(self, entity: int) -> None:
        """Forget an entity whose heap is empty."""
        del self[self.names[entity]]
        self.names[entity] = ""
        self.heads[entity * HEAD_SIZE + reorder.CHANGED] = 0
        self._free.append(entity)


class Arena:
    """Room for a fixed number of entities and nodes. The loop checks no bounds, so its owner must keep within them."""

    def __init__(
        self, program: Program, kinds: Kinds, alerting: list[bool], entity_room: int, node_room: int, chunk: int
    ) -> None:
        self.kinds = kinds
        self.entities = Entities(entity_room, program.state_size)
        self.control, self.nodes = _zeros(reorder.CONTROL_SIZE), _zeros((node_room + 1) * NODE_SIZE)
        self.control[reorder.STATE_SIZE], self.control[reorder.ROOM] = program.state_size, 4 * _NOTICES_AT_ONCE
        self.control[reorder.FORGOTTEN] = LONG_AGO
        self.totals = _zeros(program.rule_count)
        self.found: list[Found] = []
        self.clock_resets = 0
        # After the last check for room, one more event may be run and two told.
        self._found, self._late = _zeros(4 * (_NOTICES_AT_ONCE + 3 * program.rule_count)), _zeros(chunk)
        self._tables: tuple[Integers, ...] = (
            *(self.control, self.entities.heads, self.nodes, self.entities.states),
            *(_zeros(program.state_size), _zeros(program.rule_count), packed(len(alerting), alerting)),
            *(self.totals, self._found, self._late),
        )
        self._program = program
        self._steps: object = program.steps, program.limits
        self._run: Callable[..., int] = reorder.run
        self._view: Callable[[Any], Integers] = lambda buffer: buffer

    def compile(self) -> None:
        from twruntime.matching import jit
        from twruntime.streaming import compiled

        self._run, self._view, self._steps = compiled.run, jit.view, jit.step_table(self._program)
        self._tables = tuple(map(jit.view, self._tables))

    def run(self, events: Sequence[Integers], stamp: int = 0) -> list[int]:
        """Run rows, entities, times and kinds, add to `found`, and return the positions of the late events."""
        control, view, name_of = self.control, self._view, self.entities.names.__getitem__
        arguments = self._tables, self._steps, view(self.kinds.table), view(self.kinds.chosen), tuple(map(view, events))
        late: list[int] = []
        position, status = 0, reorder.FULL
        while status != reorder.DONE:
            control[reorder.POSITION] = position
            status = self._run(*arguments, stamp, status == reorder.FULL_MIDWAY)
            position = control[reorder.POSITION]
            if control[reorder.FOUND]:
                found = self._found[: control[reorder.FOUND]].tolist()
                self.found += zip(found[::4], map(name_of, found[1::4]), found[2::4], found[3::4], strict=True)
            if control[reorder.LATE]:
                late += self._late[: control[reorder.LATE]]
            control[reorder.FOUND] = control[reorder.LATE] = 0
            if status == reorder.SET_BACK:
                self._reset_clock(events[1][position], events[2][position])
            elif status == reorder.NOT_A_TIME:
                row, time = events[0][position], events[2][position]
                raise InputError(f"row {row}: {time} is not a time in microseconds within the years 1 to 9999")
        return late

    def by_arrival(self) -> Iterator[int]:
        """The nodes of the held events, oldest first."""
        nodes, node = self.nodes, 0
        while node := nodes[node + reorder.NEWER]:
            yield node

    def nodes_of(self, entity: int) -> list[int]:
        """The nodes in an entity's heap."""
        nodes, root = self.nodes, self.entities.heads[entity * HEAD_SIZE + reorder.ROOT]
        found = [root] if root else []
        for node in found:
            child = nodes[node + reorder.CHILD]
            while child:
                found.append(child)
                child = nodes[child + reorder.SIBLING]
        return found

    def obey(self, command: int, subjects: Iterable[int]) -> None:
        """Give the loop this command for each of these nodes."""
        nodes, rows = self.nodes, list(subjects)
        if count := len(rows):
            entities, times = ([nodes[node + field] for node in rows] for field in (reorder.ENTITY, reorder.TIME))
            self.run([packed(count, column) for column in (rows, entities, times, [command] * count)])

    def drain(self, entities: Iterable[int]) -> None:
        """Run all that these entities hold."""
        heads = self.entities.heads
        holding = (entity * HEAD_SIZE for entity in entities if heads[entity * HEAD_SIZE + reorder.ROOT])
        self.obey(reorder.COMMIT, (heads[head + reorder.TAIL] for head in holding))

    def commit_told(self) -> None:
        """Free the nodes that are told, by trusting their times."""
        every = (node for entity in self.entities.longest_idle_first() for node in self.nodes_of(entity))
        self.obey(reorder.COMMIT, (node for node in every if self.nodes[node + reorder.STAMP] <= reorder.SILENT))

    def renumber_kinds(self) -> None:
        """Forget the kinds that no node has."""
        kinds, nodes, keys = self.kinds, self.nodes, self.kinds.keys_by_kind
        kinds.forget()
        for entity in self.entities.values():
            for node in self.nodes_of(entity):
                nodes[node + reorder.KIND] = kinds[keys[nodes[node + reorder.KIND]]]

    def _reset_clock(self, entity: int, time: int) -> None:
        """Start the entity afresh. An alert from before `time` still holds."""
        name, heads, head = self.entities.names[entity], self.entities.heads, entity * HEAD_SIZE
        self.drain([entity])
        alert_time, alert_rule = heads[head + reorder.ALERT_TIME], heads[head + reorder.ALERT_RULE]
        self.entities.drop(entity)
        self.entities.__missing__(name)  # The number freed last is given out first, so the entity keeps its own.
        heads[head + reorder.SEEN] = 0  # It was not forgotten.
        if LONG_AGO < alert_time <= time:
            heads[head + reorder.ALERT_TIME], heads[head + reorder.ALERT_RULE] = alert_time, alert_rule
            heads[head + reorder.USEFUL] = alert_time + self.control[reorder.MONITORING]
        self.clock_resets += 1
