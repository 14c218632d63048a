"""All the firings of a ruleset on a table of events."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Column, Events, Indices, Times
from twlearn.ordering import by_entity, fold
from twlearn.parallel import map_in_threads, thread_count
from twruntime.index import StepIndex
from twruntime.jit import inner_loop, read_only, step_table
from twruntime.lowering import Program
from twruntime.model import Ruleset
from twruntime.scan import Kinds, empty_plans, mask_table, scan
from twruntime.validation import validate

_STATE_BYTES = 24 * 2**20
"""Past this, a state per entity falls out of the processor's cache, and sorting by entity is cheaper."""
_EVENTS_PER_THREAD = 50_000
_FIRINGS_PER_BATCH = 1 << 18


class Firings(NamedTuple):
    """Ordered by event, then rule."""

    events: Indices
    rules: Indices


class _Feature(NamedTuple):
    """A column whose values fall into classes: one for each mentioned value, and class 0 for all others."""

    codes: NDArray[np.uint32]
    class_of: NDArray[np.uint32]
    mask_rows: NDArray[np.int64]


def find_firings(ruleset: Ruleset, events: Events) -> Firings:
    validate(ruleset)
    program = Program(rule.pattern for rule in ruleset.rules)
    columns = {name: events.columns[name] for name in ruleset.tested_features()}
    entities = events.entities
    if 8 * program.state_size * len(entities.values) <= _STATE_BYTES and _ascends(events.times):
        return _find_in_order(program, columns, events.times, entities.codes, len(entities.values))
    order = by_entity(entities.codes, events.times)
    lanes, clock = fold(entities.codes[order], events.times[order], program.horizon)
    columns = {name: column.take(order) for name, column in columns.items()}
    found = _find_in_order(program, columns, clock, lanes, int(lanes.max(initial=0)) + 1)
    at = order[found.events]
    by_event = np.argsort(at, kind="stable")
    return Firings(at[by_event], found.rules[by_event])


def _find_in_order(
    program: Program, columns: dict[str, Column], times: Times, state_rows: NDArray[np.uint32], state_count: int
) -> Firings:
    steps = step_table(program)
    features, masks = _classify_values(program, columns)

    def find_in_part(part: tuple[int, int]) -> list[Firings]:
        start, stop = part
        # Nothing older than the horizon matters, so a part needs only that much of the events before it.
        first = _first_within(read_only(times), start, program.horizon)
        event_kinds, rows = _classify_events(features, first, stop)
        kinds, plans = Kinds(rows, masks), empty_plans(len(rows), len(steps))
        states = np.zeros((state_count, program.state_size), np.int64)
        batches, done = [], first
        while done < stop:
            found = np.empty((2, _FIRINGS_PER_BATCH + program.rule_count), np.int32)
            batch = read_only(times[done:stop]), read_only(state_rows[done:stop]), event_kinds[done - first :]
            run, count = scan(steps, kinds, plans, states, batch, found, _FIRINGS_PER_BATCH)
            own = np.searchsorted(found[0, :count], start - done)
            batches.append(Firings(found[0, own:count] + np.int64(done), found[1, own:count]))
            done += run
        return batches

    part_count = max(1, min(thread_count(), len(times) // _EVENTS_PER_THREAD))
    parts = list(pairwise(len(times) * part // part_count for part in range(part_count + 1)))
    batches = [Firings(np.zeros(0, np.int64), np.zeros(0, np.int32))]
    batches += [batch for part in map_in_threads(find_in_part, parts) for batch in part]
    return Firings(*map(np.concatenate, zip(*batches, strict=True)))


def _classify_values(program: Program, columns: dict[str, Column]) -> tuple[list[_Feature], NDArray[np.uint64]]:
    index = StepIndex(program.tests, list(columns))
    features, masks = [], [index.all_steps]
    for name, column in columns.items():
        mentioned = [code for code, value in enumerate(column.values) if value in index.mentions[name]]
        class_of = np.zeros(len(column.values), np.uint32)
        class_of[mentioned] = np.arange(1, len(mentioned) + 1)
        features.append(_Feature(column.codes, class_of, len(masks) + np.arange(len(mentioned) + 1)))
        masks += [index.mask(name, None), *(index.mask(name, column.values[code]) for code in mentioned)]
    return features, mask_table(index, masks)


def _classify_events(features: list[_Feature], start: int, stop: int) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Number the combinations of classes. Returns each event's kind, and each kind's mask rows."""
    kinds, rows = np.zeros(stop - start, np.uint32), np.zeros((1, 1), np.int64)
    for codes, class_of, mask_rows in features:
        classes = len(mask_rows)
        if len(rows) * classes <= max(1024, len(kinds) // 8):
            _append_digit(kinds, classes, class_of, read_only(codes[start:stop]))
            numbers = np.arange(len(rows) * classes)
        else:  # Most combinations cannot occur in so few events, so only those that do get a number.
            numbers, dense = np.unique(kinds * np.int64(classes) + class_of[codes[start:stop]], return_inverse=True)
            kinds = dense.astype(np.uint32)
        rows = np.column_stack([rows[numbers // classes], mask_rows[numbers % classes]])
    return kinds, rows


@inner_loop
def _append_digit(numbers: NDArray[np.uint32], base: int, digits: NDArray[np.uint32], codes: NDArray[np.uint32]) -> None:
    for event in range(len(numbers)):
        numbers[event] = numbers[event] * base + digits[codes[event]]


def _ascends(times: Times) -> bool:
    return bool((times[1:] >= times[:-1]).all())


@inner_loop
def _first_within(times: Times, event: int, horizon: int) -> int:
    first = event
    while first and 0 <= times[event] - times[first - 1] <= horizon:
        first -= 1
    return first
