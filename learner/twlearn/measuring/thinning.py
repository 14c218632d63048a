"""A timeline with few events that measures as the whole input would.

How an event is judged changes only at a few times on its entity: where a target's prediction period starts or ends,
at a target row, and at the ends of a span. Between two such cuts it is enough to keep the first event, the last, and
those with a firing, and to count the others. The cuts are known only once all is read, so until then the events'
times and entities wait in a temporary file.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from twlearn.events import Column, Events, Times
from twlearn.matching.chunking import ChunkMatcher
from twlearn.matching.firings import Firings
from twlearn.ordering import by_entity
from twlearn.problem.loading import ValueCounts, columns_needed, timeline_of, values_short_of_target
from twlearn.problem.spans import LearnedSpan, Moment, window_bounds
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twruntime.matching.jit import inner_loop
from twruntime.model import Ruleset
from twruntime.source import Reading

Integers = NDArray[np.int64]

_NEVER = 1 << 60
_NEXT_CUT, _LATEST, _UNKEPT, _COVERED, _KEPT_AT, _OWN_CUT = range(6)
"""An entity's state: the time of its next cut and of its latest event; how many events came since the one last kept,
and how much time they would put under a prediction; when that one was; and the index of its next own cut."""
_ENTITY, _TIME, _OMITTED, _ADDED, _FIRED = range(5)
"""A kept event: see `Timeline.omitted`."""


class Thinner(ExitStack):
    """Call `read`, then `finish`."""

    def __init__(self, ruleset: Ruleset, targets: Source | None) -> None:
        super().__init__()
        self.columns = columns_needed(ruleset, targets)
        self._ruleset, self._targets, self._reading = ruleset, targets, Reading.of(ruleset)
        self._code_of: dict[str | None, int] = {}
        self._chunks: list[tuple[int, Firings]] = []
        self._target_rows = [(np.zeros(0, np.int64), np.zeros(0, np.uint32))]
        self._values: ValueCounts | None = None

    def read(self, chunks: Iterator[Events]) -> None:
        ruleset, code_of = self._ruleset, self._code_of
        self._spool = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        for events, firings in ChunkMatcher(ruleset).match(chunks):
            codes = np.array([code_of.setdefault(name, len(code_of)) for name in events.entities.values], np.uint32)
            entities = codes.take(events.entities.codes, mode="clip")
            self._spool.writelines([np.ascontiguousarray(events.times).data, entities.data])
            self._chunks.append((len(events), firings))
            self._reading = events.reading
            if self._targets is None and ruleset.target is not None:
                passing = np.flatnonzero(events.passing(ruleset.target))
                self._target_rows.append((events.times[passing], entities[passing]))
            if self._values != {}:
                before, now = self._values, values_short_of_target(events, ruleset)
                self._values = {name: before[name] + now[name] for name in now} if before else now

    def finish(self, start: Moment | None, end: Moment | None) -> tuple[Timeline, Firings, ValueCounts]:
        """The timeline may be narrowed to the window from `start` to `end`, and to the parts of the learned span."""
        frame = self._targets_alone()
        kept = self._thin(frame, self._shared_cuts(start, end))
        entities = kept[_ENTITY].astype(np.uint32)
        order = by_entity(entities, kept[_TIME])
        events = Events(
            kept[_TIME][order], Column(entities[order], frame.events.entities.values), {}, None, self._reading
        )
        omitted = np.column_stack([kept[_OMITTED][order], kept[_ADDED][order]])
        timeline = replace(frame, events=events, judged=np.ones(len(events), np.bool_), omitted=omitted)

        rules = np.concatenate([np.zeros(0, np.int64), *(firings.rules for _, firings in self._chunks)])
        counts = kept[_FIRED][order]
        shifts = kept[_FIRED].cumsum()[order] - counts.cumsum()
        at = np.repeat(np.arange(len(events)), counts)
        return timeline, Firings(at, rules[shifts[at] + np.arange(len(at))]), self._values or {}

    def _targets_alone(self) -> Timeline:
        times, entities = map(np.concatenate, zip(*self._target_rows, strict=True))
        rows = Events(times, Column(entities, list(self._code_of)), {}, None, self._reading)
        # Every event passes a test without conditions.
        ruleset = msgspec.structs.replace(self._ruleset, target=())
        return timeline_of(ruleset, rows, self._targets)

    def _shared_cuts(self, start: Moment | None, end: Moment | None) -> Times:
        span = LearnedSpan.of(self._ruleset)
        cuts = [_NEVER, span.end] if span else [_NEVER]
        if start is not None or end is not None:
            cuts += window_bounds(start, end, self._reading)
        return np.sort(cuts)

    def _thin(self, frame: Timeline, shared_cuts: Times) -> Integers:
        targets, rows, everyone = frame.targets, frame.target_rows, np.arange(len(frame.events.entities.values))
        owners = np.concatenate([targets.entities, targets.entities, rows.entities, everyone]).astype(np.uint32)
        period = targets.times - frame.monitoring, targets.times - frame.warning + 1
        cuts = np.concatenate([*period, rows.times, np.full(len(everyone), _NEVER)])
        order = by_entity(owners, cuts)
        states = np.zeros((len(everyone), 6), np.int64)
        states[:, _NEXT_CUT], states[:, _OWN_CUT] = -_NEVER, np.searchsorted(owners[order], everyone)
        cuts, pieces = cuts[order], []
        self._spool.seek(0)
        for length, firings in self._chunks:
            times = np.frombuffer(self._spool.read(8 * length), np.int64)
            entities = np.frombuffer(self._spool.read(4 * length), np.uint32)
            kept = np.empty((5, 2 * length), np.int64)
            fired = np.append(firings.events, length).astype(np.int64)
            count = _keep((times, entities, fired), (cuts, shared_cuts), frame.monitoring, states, kept)
            pieces.append(kept[:, :count].copy())
        last = np.empty((5, len(states)), np.int64)
        return np.concatenate([*pieces, last[:, : _keep_last(states, frame.monitoring, last)]], axis=1)


@inner_loop
def _keep(
    chunk: tuple[Times, NDArray[np.uint32], Integers],
    cuts: tuple[Times, Times],
    monitoring: int,
    states: Integers,
    kept: Integers,
) -> int:
    (times, entities, fired), (own_cuts, shared_cuts) = chunk, cuts
    count = firing = 0
    for event in range(len(times)):
        entity, time = entities[event], times[event]
        is_first = time >= states[entity, _NEXT_CUT]
        if is_first:
            count = _keep_latest(states, entity, monitoring, kept, count)
            own, shared = states[entity, _OWN_CUT], 0
            while own_cuts[own] <= time:
                own += 1
            while shared_cuts[shared] <= time:
                shared += 1
            states[entity, _OWN_CUT], states[entity, _NEXT_CUT] = own, min(own_cuts[own], shared_cuts[shared])
            states[entity, _LATEST] = states[entity, _KEPT_AT] = time
        states[entity, _UNKEPT] += 1
        states[entity, _COVERED] += min(time - states[entity, _LATEST], monitoring)
        states[entity, _LATEST] = time
        if is_first or fired[firing] == event:
            count = _keep_latest(states, entity, monitoring, kept, count)
            while fired[firing] == event:
                kept[_FIRED, count - 1] += 1
                firing += 1
    return count


@inner_loop
def _keep_last(states: Integers, monitoring: int, kept: Integers) -> int:
    count = 0
    for entity in range(len(states)):
        count = _keep_latest(states, entity, monitoring, kept, count)
    return count


@inner_loop
def _keep_latest(states: Integers, entity: int, monitoring: int, kept: Integers, count: int) -> int:
    """Keep the entity's latest event, unless it is kept already. Returns the new count."""
    if not states[entity, _UNKEPT]:
        return count
    time = states[entity, _LATEST]
    kept[_ENTITY, count], kept[_TIME, count], kept[_FIRED, count] = entity, time, 0
    kept[_OMITTED, count] = states[entity, _UNKEPT] - 1
    kept[_ADDED, count] = states[entity, _COVERED] - min(time - states[entity, _KEPT_AT], monitoring)
    states[entity, _UNKEPT], states[entity, _COVERED], states[entity, _KEPT_AT] = 0, 0, time
    return count + 1
