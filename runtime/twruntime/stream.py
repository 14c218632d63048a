"""Reordering, alerting and bounded memory above the matcher."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, islice, takewhile
from time import monotonic
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from twruntime.alerts import Alerts
from twruntime.durations import MAX_DURATION, SECOND, Duration, format_duration, in_microseconds
from twruntime.errors import InputError
from twruntime.matching.warmup import Warmup, has_numba
from twruntime.model import Ruleset
from twruntime.notices import Notice, Notices
from twruntime.reading.records import RecordReader
from twruntime.streaming import reorder, snapshots
from twruntime.streaming.arena import Arena, Found, looked_up, packed
from twruntime.streaming.budget import Budget, default_memory
from twruntime.streaming.eviction import sweep
from twruntime.streaming.kinds import Kinds
from twruntime.streaming.saving import load_entities, save_entity
from twruntime.streaming.sizes import parse_size
from twruntime.streaming.snapshots import Layout, Snapshot, Transfer
from twruntime.validation import validate

DEFAULT_LATENESS = "2s"
DEFAULT_MEMORY = default_memory()

_SAVED_COUNTERS = {"arrivals": reorder.ARRIVALS, "evicted": reorder.EVICTED, "overtaken": reorder.OVERTAKEN}


class Outcome(Struct):
    """What a call released, in the order in which it was released."""

    found: list[Found]
    """The quick form of `notices`: row, entity, microseconds and the rule's index."""
    late: list[int]
    """The positions in the batch of the events that were refused as late."""
    describer: Notices

    @property
    def notices(self) -> list[Notice]:
        """The alerts, or with `every_firing` the firings, with the keys that `twrun` writes."""
        return self.describer.of(self.found)


class Stream:
    """Runs a ruleset over events that may be out of order by `lateness`, within `memory`: bytes, or text such as "1G".

    It gives alerts, or with `every_firing` all firings. `compiled` chooses numba's kernel or the plain one; by default
    the stream starts plain, and switches once if it is kept busy. One thread at a time may use a stream.
    """

    def __init__(
        self,
        ruleset: Ruleset,
        *,
        lateness: Duration = DEFAULT_LATENESS,
        memory: int | str = DEFAULT_MEMORY,
        every_firing: bool = False,
        compiled: bool | None = None,
    ) -> None:
        self._lateness, self.every_firing = in_microseconds(lateness), every_firing
        self.memory = parse_size(memory) if isinstance(memory, str) else memory
        if not 0 <= self._lateness <= MAX_DURATION:
            raise InputError(f"lateness is from 0 to {format_duration(MAX_DURATION)}, not {lateness}")
        self.skipped = 0
        """How many records given to `push` had no entity."""
        self._compiled = bool(compiled)
        self._warmup = Warmup() if compiled is None and has_numba() else None
        self._chunk_ended = False
        self._start(ruleset, None)

    @classmethod
    def restore(cls, ruleset: Ruleset, data: bytes | Iterable[bytes], **options: Any) -> "Stream":
        """Continue from a snapshot and the changes after it, joined or one by one. Raises StateError if damaged."""
        snapshot = snapshots.unpack(data, "Stream")
        stream = cls(ruleset, **options)
        stream._start(ruleset, snapshot)
        return stream

    def reload(self, ruleset: Ruleset) -> None:
        """Go on with other rules; those of unchanged meaning keep their state. On an error the old ones stay."""
        self._checksum: int | None = None
        self._start(ruleset, self._save(self._arena.entities.values()))

    @property
    def live_entities(self) -> int:
        return len(self._arena.entities)

    @property
    def held_events(self) -> int:
        return int(self._arena.control[reorder.HELD])

    @property
    def firings_per_rule(self) -> list[int]:
        """By the rule's place in the ruleset, whether or not they were alerts."""
        return list(self._arena.totals[: len(self.ruleset.rules)])

    @property
    def clock_resets(self) -> int:
        """How often an entity started afresh because its clock was set back."""
        return self._arena.clock_resets

    @property
    def evicted(self) -> int:
        """How often an entity was dropped for lack of memory while its state or held events could still matter."""
        return int(self._arena.control[reorder.EVICTED])

    @property
    def overtaken(self) -> int:
        """How many events were followed by one more than `lateness` older, which was still put in its place."""
        return int(self._arena.control[reorder.OVERTAKEN])

    def push(self, record: Mapping[str, Any], now: float | None = None) -> Outcome:
        """Take one event as `Monitor.push` does. Its row is the count of the stream's events, skipped ones included."""
        time, entity = self._reader.time(record), self._reader.entity(record)
        if entity is None:
            self.skipped += 1
            return self._outcome([])
        row = self._arena.control[reorder.ARRIVALS] + self.skipped + 1
        return self.push_batch([row], [entity], [time], [[value] for value in self._reader.values(record)], now)

    def push_batch(
        self,
        rows: Sequence[int],
        entities: Sequence[str],
        times: Sequence[int],
        columns: Sequence[Sequence[str | None]],
        now: float | None = None,
    ) -> Outcome:
        """Take events that are already read; `columns` has the texts of each of `ruleset.tested_features()`.

        `now` is their arrival by the clock given to `release_idle`, and by default `time.monotonic()`.
        """
        arena, total, chunk = self._arena, len(rows), self._budget.chunk
        if len(columns) != len(arena.kinds.features) or any(len(each) != total for each in (entities, times, *columns)):
            raise InputError(
                f"a batch needs rows, entities, times and {len(arena.kinds.features)} columns of one length"
            )
        stamp = _stamp(monotonic() if now is None else now)
        row_array, time_array = packed(total, rows), packed(total, times)
        values = arena.kinds.keys_of(columns, total)
        late: list[int] = []
        start = 0
        while start < total:
            if self._chunk_ended:  # The last call was interrupted, and the arena may have no room.
                self._keep_within_budget()
            started = monotonic()
            to_boundary = chunk - arena.control[reorder.ARRIVALS] % chunk
            count = min(to_boundary, total - start)
            end = start + count
            kinds = looked_up(arena.kinds, values[start:end])
            events = row_array[start:end], looked_up(arena.entities, entities[start:end]), time_array[start:end], kinds
            self._chunk_ended = count == to_boundary
            late += [start + position for position in arena.run(events, stamp)]
            if self._chunk_ended:
                self._keep_within_budget()
            if self._warmup and self._warmup.pays_after(started):
                self._warmup, self._compiled = None, True
                arena.compile()
            start = end
        return self._outcome(late)

    def next_release(self) -> float | None:
        """When `release_idle` will next have something to do, or None if no event is held."""
        nodes = self._arena.nodes
        oldest = nodes[reorder.NEWER]
        return (nodes[oldest + reorder.STAMP] + self._lateness) / SECOND if oldest else None

    def release_idle(self, now: float) -> Outcome:
        """Run the events that have been held for `lateness` by the wall clock. For live streams only."""
        arena, due = self._arena, _stamp(now) - self._lateness
        arena.obey(reorder.TELL, takewhile(lambda node: arena.nodes[node + reorder.STAMP] <= due, arena.by_arrival()))
        return self._outcome([])

    def flush(self) -> Outcome:
        """Run all held events, at the end of a finite input."""
        self._arena.obey(reorder.FLUSH, self._arena.by_arrival())
        return self._outcome([])

    def snapshot(self, changes_only: bool = False) -> bytes:
        """The whole state, or what changed since the last snapshot. The first after a start or a reload is whole."""
        # Saving clears the marks of change, so after a failure the next snapshot must be whole.
        entities, previous, self._checksum = self._arena.entities, self._checksum, None
        if changes_only and previous is not None:
            snapshot = self._save(compress(range(len(entities.names)), entities.field(reorder.CHANGED)))
            snapshot.follows, snapshot.dropped = previous, tuple(self._dropped)
            self._saved.update(snapshot.entities)
        else:
            snapshot = self._save(entities.values())
            self._saved: set[str] = set(snapshot.entities)
        self._dropped: list[str] = []
        data, self._checksum = snapshots.pack(snapshot)
        return data

    def _outcome(self, late: list[int]) -> Outcome:
        found, self._arena.found = self._arena.found, []
        return Outcome(found, late, self._describer)

    def _keep_within_budget(self) -> None:
        arena, budget = self._arena, self._budget
        if budget.wants_sweep(len(arena.entities), arena.entities.newcomers):
            names = sweep(arena, budget)
            self._dropped += filter(self._saved.__contains__, names)
            self._saved.difference_update(names)
        if (excess := self.held_events - budget.held) > 0:
            arena.obey(reorder.TELL, islice(arena.by_arrival(), excess))
        if self.held_events + arena.control[reorder.TOLD] > budget.nodes:
            arena.commit_told()
        if arena.kinds.size > self._kind_limit:
            arena.renumber_kinds()
            if arena.kinds.size > budget.kind_bytes:
                arena.obey(reorder.TELL, islice(arena.by_arrival(), (self.held_events + 1) // 2))
                arena.commit_told()
                arena.renumber_kinds()
            self._kind_limit: int = arena.kinds.size + budget.spare_kind_bytes
        self._chunk_ended = False

    def _save(self, entities: Iterable[int]) -> Snapshot:
        arena = self._arena
        counts = zip(self._layout.rules, self.firings_per_rule, arena.kinds.since, strict=True)
        return Snapshot(
            "Stream",
            snapshots.LAYOUT,
            [replace(rule, firings=count, since=since) for rule, count, since in counts],
            {arena.entities.names[entity]: save_entity(arena, entity) for entity in entities},
            {
                **{name: arena.control[field] for name, field in _SAVED_COUNTERS.items()},
                "newcomers": arena.entities.newcomers,
                "clock_resets": arena.clock_resets,
                "skipped": self.skipped,
            },
            arena.kinds.features,
            forgotten=arena.control[reorder.FORGOTTEN],
            clocks=self._reader.times.state,
        )

    def _start(self, ruleset: Ruleset, snapshot: Snapshot | None) -> None:
        validate(ruleset)
        alerts = None if self.every_firing else Alerts(ruleset)
        reader, layout = RecordReader(ruleset), Layout(ruleset)
        program = layout.program
        budget = Budget(self.memory, program.state_size)
        # A snapshot may hold more than the budget allows. The excess goes at the end of the first chunk.
        saved = snapshot.entities.values() if snapshot else ()
        entity_room = max(budget.entities, len(saved)) + budget.chunk
        node_room = max(budget.nodes, sum(len(entity.held) for entity in saved)) + budget.chunk
        known = {rule.meaning: rule.since for rule in snapshot.rules} if snapshot else {}
        arrivals = snapshot.counters.get("arrivals", 0) if snapshot else 0
        kinds = Kinds(ruleset, program, [known.get(rule.meaning, arrivals) for rule in layout.rules])
        arena = Arena(program, kinds, alerts.alerting if alerts else [], entity_room, node_room, budget.chunk)
        arena.control[reorder.LATENESS] = self._lateness
        arena.control[reorder.MONITORING] = alerts.monitoring if alerts else reorder.EVERY_FIRING
        if snapshot:
            transfer, counters = Transfer(snapshot.rules, layout), snapshot.counters
            load_entities(arena, snapshot, transfer, _stamp(monotonic()))
            for old, new in transfer.new_places.items():
                arena.totals[new] = snapshot.rules[old].firings
            for name, field in _SAVED_COUNTERS.items():
                arena.control[field] = counters.get(name, 0)
            arena.control[reorder.FORGOTTEN] = snapshot.forgotten
            arena.entities.newcomers, arena.clock_resets = counters.get("newcomers", 0), counters.get("clock_resets", 0)
            self.skipped, reader.times.state = counters.get("skipped", 0), snapshot.clocks
        if self._compiled:
            arena.compile()
        self.ruleset, self._reader, self._layout, self._budget, self._arena = ruleset, reader, layout, budget, arena
        self._describer, self._kind_limit = Notices(ruleset), budget.spare_kind_bytes
        self._checksum, self._saved, self._dropped = None, set(), []


def _stamp(seconds: float) -> int:
    return round(min(seconds, 1e12) * SECOND)
