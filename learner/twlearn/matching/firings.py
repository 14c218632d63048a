"""All the firings of a ruleset on a table of events."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Column, Events, Indices, Times
from twlearn.ordering import by_entity, fold
from twlearn.parallel import map_in_threads, thread_count
from twruntime.matching.index import StepIndex
from twruntime.matching.jit import StepTable, inner_loop, read_only, step_table
from twruntime.matching.lowering import Program
from twruntime.matching.scan import Kinds, Records, empty_plans, mark_active, mask_table, scan
from twruntime.model import Pattern, Rule, Ruleset
from twruntime.validation import validate

_EVENTS_PER_THREAD = 50_000
_PART_SIZE = 125_000
_FIRINGS_PER_BATCH = 1 << 16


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
    program, steps, index = _lowered(tuple(rule.pattern for rule in ruleset.rules), ruleset.features)
    features, masks = _classify_values(index, {name: events.columns[name] for name in index.mentions})
    times, entities = read_only(events.times), read_only(events.entities.codes)
    # `.` asks whether any event came between, so then even those that run no step count.
    skips_events = not any(group.adjacent for rule in ruleset.rules for group in rule.pattern.groups)

    def find_among(chosen: slice | Indices) -> Firings:
        event_kinds, rows = _classify_events(features, chosen)
        kinds, wanted = Kinds(rows, masks), np.ones(len(rows), np.bool_)
        if skips_events:
            mark_active(kinds, wanted)
        folded = fold(times[chosen], entities[chosen], event_kinds, wanted, program.horizon)
        at, rules = _scan_all(program, steps, kinds, folded)
        return Firings(at.astype(np.int64), rules)

    def find_in_stretch(part: tuple[int, int]) -> NDArray[np.int64]:
        start, stop = part
        # Nothing older than the horizon matters, so a part needs only that much of the events before it.
        first = int(np.searchsorted(times, times[start] - program.horizon))
        at, rules = find_among(slice(first, stop))
        keys = (at + first) * program.rule_count + rules
        return np.sort(keys[at + first >= start])

    def find_in_entities(part: tuple[int, int]) -> NDArray[np.int64]:
        chosen = order[slice(*part)]
        at, rules = find_among(chosen)
        return chosen[at] * program.rule_count + rules

    none = np.zeros(0, np.int64)
    if _ascends(times):
        parts = _split(times, program.horizon, len(events.entities.values))
        keys = np.concatenate([none, *map_in_threads(find_in_stretch, parts)])
    else:
        order = by_entity(entities, times)
        parts = _split_between(entities[order], len(events.entities.values))
        keys = np.sort(np.concatenate([none, *map_in_threads(find_in_entities, parts)]))
    return Firings(*np.divmod(keys, max(1, program.rule_count)))


@lru_cache(maxsize=4)
def _lowered(patterns: tuple[Pattern, ...], features: tuple[str, ...]) -> tuple[Program, StepTable, StepIndex]:
    """Remembered, as the same rules are often run on batch after batch."""
    rules = tuple(Rule(str(place), pattern) for place, pattern in enumerate(patterns, 1))
    ruleset = Ruleset("time", features, rules=rules)
    validate(ruleset)
    program = Program(patterns, share_starts=True)
    return program, step_table(program), StepIndex(program.tests, ruleset.tested_features())


def _even_cuts(event_count: int, part_size: int) -> list[int]:
    part_count = max(1, min(thread_count(), event_count // _EVENTS_PER_THREAD))
    part_count *= max(1, event_count // (part_size * part_count))
    return [event_count * part // part_count for part in range(part_count + 1)]


def _split(times: Times, horizon: int, entity_count: int) -> list[tuple[int, int]]:
    """Cut ascending times into parts that are large beside their overlap and the number of entities."""
    probes = np.arange(0, len(times), _EVENTS_PER_THREAD)
    overlap = int((probes - np.searchsorted(times, times[probes] - horizon)).max(initial=0))
    return list(pairwise(sorted(set(_even_cuts(len(times), max(_PART_SIZE, 8 * overlap, entity_count))))))


def _split_between(entities: NDArray[np.uint32], entity_count: int) -> list[tuple[int, int]]:
    """Cut events that are sorted by entity into parts of whole entities."""
    cuts = np.searchsorted(entities, entities[_even_cuts(len(entities), max(_PART_SIZE, entity_count))[:-1]]).tolist()
    return list(pairwise(sorted({*cuts, len(entities)})))


def _scan_all(program: Program, steps: StepTable, kinds: Kinds, folded: Records) -> Firings:
    plans, state = empty_plans(len(kinds.rows), len(program.steps)), np.zeros(program.state_size, np.int64)
    pieces = [np.zeros((2, 0), np.int32)]
    found = np.empty((2, _FIRINGS_PER_BATCH + program.rule_count), np.int32)
    while len(folded):
        run, count = scan(steps, kinds, plans, state, folded, found, _FIRINGS_PER_BATCH)
        pieces.append(found[:, :count].copy())
        folded = folded[run:]
    return Firings(*np.concatenate(pieces, axis=1))


def _classify_values(index: StepIndex, columns: dict[str, Column]) -> tuple[list[_Feature], NDArray[np.uint64]]:
    features, masks = [], [index.all_steps]
    for name, column in columns.items():
        mentioned = [code for code, value in enumerate(column.values) if value in index.mentions[name]]
        class_of = np.zeros(len(column.values), np.uint32)
        class_of[mentioned] = np.arange(1, len(mentioned) + 1)
        features.append(_Feature(column.codes, class_of, len(masks) + np.arange(len(mentioned) + 1)))
        masks += [index.mask(name, None), *(index.mask(name, column.values[code]) for code in mentioned)]
    return features, mask_table(index, masks)


def _classify_events(features: list[_Feature], chosen: slice | Indices) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Number the combinations of classes. Returns each event's kind, and each kind's mask rows."""
    count = chosen.stop - chosen.start if isinstance(chosen, slice) else len(chosen)
    kinds, rows = np.zeros(count, np.uint32), np.zeros((1, 1), np.int64)
    for codes, class_of, mask_rows in features:
        classes = len(mask_rows)
        if len(rows) * classes <= max(1024, len(kinds) // 8):
            _append_digit(kinds, classes, class_of, read_only(codes[chosen]))
            numbers = np.arange(len(rows) * classes)
        else:  # Most combinations cannot occur in so few events, so only those that do get a number.
            numbers, dense = np.unique(kinds * np.int64(classes) + class_of[codes[chosen]], return_inverse=True)
            kinds = dense.astype(np.uint32)
        rows = np.column_stack([rows[numbers // classes], mask_rows[numbers % classes]])
    return kinds, rows


@inner_loop
def _append_digit(
    numbers: NDArray[np.uint32], base: int, digits: NDArray[np.uint32], codes: NDArray[np.uint32]
) -> None:
    for event in range(len(numbers)):
        numbers[event] = numbers[event] * base + digits[codes[event]]


@inner_loop
def _ascends(times: Times) -> bool:
    descents = 0
    for event in range(1, len(times)):
        descents += times[event] < times[event - 1]
    return not descents
