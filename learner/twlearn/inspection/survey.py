"""Profile the columns, choose a problem to start from, and try it on the input."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import replace

import twdsl
from twlearn.events import Column, Events
from twlearn.inspection.command import learn_command
from twlearn.inspection.entities import is_fixed, with_places
from twlearn.inspection.patterns import refuse_raw_log
from twlearn.inspection.targets import (
    RareValue,
    TargetProfile,
    likely_period,
    profile_targets,
    rare_values,
    useful_period,
)
from twlearn.problem.availability import lies_ahead, paths_of
from twlearn.problem.giveaways import giveaways
from twlearn.problem.loading import require_targets, timeline_of
from twlearn.problem.profiles import ColumnProfile, advice, likely_entity, likely_time, profile
from twlearn.problem.statement import PRESETS, Names, as_names, state_problem
from twlearn.reading import Input, Source, read_columns, read_events
from twlearn.reading.columns import masked_column
from twlearn.reading.presets import opening_lines, with_preset
from twlearn.reading.sources import rereadable
from twruntime.durations import SECOND
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.reading.columns import find_column
from twruntime.reading.records import no_such_column
from twruntime.source import Reading

_MOST_FEATURES = 12
_RARE_VALUES_SHOWN = 8


@dataclass
class Inspection:
    """What the events hold, the problem that was guessed from them, and the `learn` command that states it."""

    rows: int
    duplicate_rows: int
    """How many rows repeat an earlier one exactly."""
    columns: list[ColumnProfile]
    """Those of the events, then those of the side table."""
    reading: Reading
    time: str | None
    entity: tuple[str, ...]
    entities: int = 0
    span: tuple[int, int] | None = None
    """The earliest and latest time in microseconds, if the times could be read."""
    features: tuple[str, ...] = ()
    rare_values: list[RareValue] = field(default_factory=list)
    targets: TargetProfile | None = None
    """Only where a target was given."""
    notes: list[str] = field(default_factory=list)
    command: str | None = None
    """A `learn` command for a POSIX shell. None for frames, and where a note says what is in the way."""

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with times in ISO 8601 and durations in seconds."""
        plain = asdict(self, dict_factory=_with_seconds)
        return plain | {
            "reading": msgspec.to_builtins(self.reading),
            "span": self.span and [*map(format_time, self.span)],
        }


def inspect(
    events: Source,
    *,
    time: str | None = None,
    entity: Names | None = None,
    target: str | None = None,
    targets: Source | None = None,
    reading: Reading = Reading(),
) -> Inspection:
    """Describe events. The time, the entity and a preset format are guessed where they are not given."""
    reading.check()
    with ExitStack() as cleanup:
        source = Input.of(rereadable(events, cleanup))
        reading = with_preset(source, reading)
        if not (reading.format or reading.pattern) and (paths := paths_of(source)):
            refuse_raw_log(paths[0], opening_lines(source))
        return _survey(source, time, entity, target, targets, reading)


def _survey(
    source: Input, time: str | None, entity: Names | None, target: str | None, targets: Source | None, reading: Reading
) -> Inspection:
    with warnings.catch_warnings():
        # Reading the events will tell of skipped rows.
        warnings.simplefilter("ignore", TimeweaverWarning)
        bare = replace(reading, mask=(), attributes=(), drop_duplicates=False)
        table = read_columns(Input(source.source, skip_bad_rows=source.skip_bad_rows), bare)
    found = _profile_table(table, time, entity, reading)
    if source.attributes is not None:
        side = read_columns(source.attributes, Reading())
        found.columns += [profile(name, side[name]) for name in side if not find_column(name, table)]
    keys = [table[name] for name in found.entity]
    changing = [it.name for it in _others(found) if it.name in table and not is_fixed(table[it.name], keys)]
    found.features = _likely_features(found, changing)
    found.notes += _advice(found)
    if found.time is None:
        way = " let a group of --pattern hold just the time" if reading.pattern else ", for a raw log, give --pattern"
        found.notes.append(f"Found no column of times. Name it with --time or{way}.")
    elif not found.features:
        found.notes.append("Found no column of categories for rules to test.")
    else:
        _try_problem(found, source, changing or list(table), target, targets)
    return found


def _profile_table(table: Mapping[str, Column], time: str | None, entity: Names | None, reading: Reading) -> Inspection:
    codes = pl.DataFrame([pl.Series(str(place), column.codes) for place, column in enumerate(table.values())])
    if codes.is_empty():
        raise InputError("the input holds no events")
    columns = [profile(name, column) for name, column in table.items()]
    if preset := PRESETS.get(reading.format or ""):
        time = time or preset.time
        entity = preset.entity if entity is None and preset.entity in table else entity
        if not reading.mask and preset.message in table:
            reading = replace(reading, mask=(preset.message,))
    time = _column_named(time, table) if time else likely_time(columns)
    if entity is None:
        guess = likely_entity([column for column in columns if column.name != time], len(codes))
        entity = with_places(guess[0], table) if guess else ()
    reading = replace(reading, mask=tuple(_column_named(name, table) for name in reading.mask))
    columns = [
        dataclasses.replace(profile(it.name, masked_column(table[it.name])), kind="text")
        if it.name in reading.mask
        else it
        for it in columns
    ]
    keys = tuple(_column_named(name, table) for name in as_names(entity))
    return Inspection(len(codes), len(codes) - codes.n_unique(), columns, reading, time, keys)


def _column_named(name: str, table: Mapping[str, Column]) -> str:
    if (found := find_column(name, table)) is None:
        raise InputError(no_such_column(name, table))
    return found


def _others(found: Inspection) -> list[ColumnProfile]:
    return [column for column in found.columns if column.name not in (found.time, *found.entity)]


def _likely_features(found: Inspection, changing: Sequence[str]) -> tuple[str, ...]:
    """Where there are too many, the entities' fixed properties are the first to go."""
    # A comma in a name cannot be told from one between names.
    others = [column for column in _others(found) if "," not in column.name]
    masked = found.reading.mask
    if preset := PRESETS.get(found.reading.format or ""):
        others = [column for column in others if column.name in (*preset.features, preset.message, *masked)]
    usable = [column.name for column in others if column.kind in ("category", "text")]
    chosen = {*sorted(usable, key=lambda name: name not in changing)[:_MOST_FEATURES], *masked}
    if left := [name for name in usable if name not in chosen]:
        found.notes.append(f"More categories, which --features could take too: {', '.join(left)}")
    return tuple(name for name in usable if name in chosen)


def _advice(found: Inspection) -> list[str]:
    unmasked = [column for column in _others(found) if column.name not in found.reading.mask]
    notes = advice(unmasked)
    if found.duplicate_rows and not found.reading.drop_duplicates:
        notes.append(f"Exact duplicate rows, which --drop-duplicates would drop: {found.duplicate_rows:,}")
    return notes


def _try_problem(
    found: Inspection, source: Input, changing: Sequence[str], target: str | None, targets: Source | None
) -> None:
    """Read the events as the suggested command will, which shows that it can."""
    kinds = {column.name: column.kind for column in _others(found)}
    masked = [name for name in found.features if kinds[name] == "text"]
    reading = replace(found.reading, mask=(*found.reading.mask, *masked))
    problem = state_problem(found.time, found.entity, found.features, target if targets is None else None, reading)
    times = [name for name, kind in kinds.items() if kind == "time"]
    wanted = (*found.features, *times, *(condition.feature for condition in problem.target or ()))
    try:
        events = read_events(source, problem, tuple(dict.fromkeys(wanted)))
    except InputError as error:
        found.notes.append(f"Cannot suggest a command yet: {error}")
        return
    if not len(events):
        raise InputError("the input holds no events")
    _describe_events(found, events, times, [name for name in found.features if name in changing])
    warning, monitoring = likely_period(events, found.entities)
    problem = replace(problem, warning=warning, monitoring=monitoring)
    if target is not None or targets is not None:
        timeline = timeline_of(problem, events, targets)
        require_targets(timeline, problem)
        found.targets = profile_targets(timeline)
        found.notes += giveaways(timeline, found.features)
    elif found.rare_values:
        problem = _with_likely_target(found, problem, events)
    else:
        found.notes.append("Found no value to predict. Give --target or --targets.")
        return
    del found.rare_values[_RARE_VALUES_SHOWN:]
    found.command = learn_command(problem, source, targets)


def _with_likely_target(found: Inspection, problem: Ruleset, events: Events) -> Ruleset:
    """Take the first rare value that rules could predict, and move it to the top of the list."""
    candidates = [replace(problem, target=twdsl.compile_test(it.test, found.features)) for it in found.rare_values]
    for place, candidate in enumerate(candidates):
        timeline = timeline_of(candidate, events)
        if period := useful_period(timeline):
            found.rare_values.insert(0, found.rare_values.pop(place))
            return replace(candidate, warning=period[0], monitoring=period[1])
        events = timeline.events  # They are in sequence now, and need not be sorted again.
    found.notes.append(
        "No rare value has enough incidents with events before them, so the command may find no rule. "
        "Give your own --target or --targets to see what could be predicted."
    )
    return candidates[0]


def _describe_events(found: Inspection, events: Events, times: Sequence[str], features: Sequence[str]) -> None:
    found.reading = events.reading
    found.span = int(events.times.min()), int(events.times.max())
    found.entities = pl.Series(events.entities.codes).n_unique()
    found.rare_values = rare_values(events, features)
    if ahead := [name for name in times if lies_ahead(events, name)]:
        found.notes.append(f"Times after the event's own, which a monitor cannot know yet: {', '.join(ahead)}")


def _with_seconds(fields: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    durations = "warning", "monitoring", "merge"
    return dict((f"{key}_seconds", value / SECOND) if key in durations else (key, value) for key, value in fields)
