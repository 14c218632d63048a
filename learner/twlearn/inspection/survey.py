"""Profile the columns, and tell which are the time, the entity and the features."""

import dataclasses
import os
import shlex
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

import polars as pl
from msgspec.structs import replace

from twlearn.events import Column
from twlearn.inspection.entities import is_fixed, with_places
from twlearn.inspection.findings import Inspection
from twlearn.inspection.patterns import refuse_raw_log
from twlearn.inspection.suggestion import suggest_command
from twlearn.problem.availability import paths_of
from twlearn.problem.profiles import advice, likely_entity, likely_time, profile
from twlearn.problem.statement import PRESETS, Names, as_names
from twlearn.reading import Input, Source, read_columns, sources
from twlearn.reading.columns import masked_column
from twlearn.reading.presets import opening_lines, with_preset
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.reading.columns import find_column
from twruntime.reading.records import no_such_column
from twruntime.source import Reading

_MOST_FEATURES = 12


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
        source = Input.of(sources.rereadable(events, cleanup))
        reading = with_preset(source, reading)
        if not (reading.format or reading.pattern) and (paths := paths_of(source)):
            refuse_raw_log(paths[0], opening_lines(source))
        return _survey(source, time, entity, target, targets, reading)


def _survey(
    source: Input, time: str | None, entity: Names | None, target: str | None, targets: Source | None, reading: Reading
) -> Inspection:
    table = _read_bare(source, reading)
    found = _profile_table(table, time, entity, reading)
    if source.attributes is not None:
        side = read_columns(source.attributes, Reading())
        found.columns += [profile(name, side[name]) for name in side if not find_column(name, table)]
    keys = [table[name] for name in found.entity]
    changing = [it.name for it in found.other_columns() if it.name in table and not is_fixed(table[it.name], keys)]
    found.features = _likely_features(found, changing)
    found.notes += _advice(found)
    if found.time is None:
        way = " let a group of --pattern hold just the time" if reading.pattern else ", for a raw log, give --pattern"
        found.notes.append(f"Found no column of times. Name it with --time or{way}.")
    elif not found.features:
        found.notes.append("Found no column of categories for rules to test.")
    elif untimed := _file_without_time(found, source):
        found.notes.append(
            f"Cannot suggest a command yet: {untimed} has no column {found.time!r}. If it describes the entities, "
            f"leave it out of the files of events and give --attributes {shlex.quote(untimed)}"
        )
    else:
        suggest_command(found, source, changing or list(table), target, targets)
    return found


def _read_bare(source: Input, reading: Reading) -> dict[str, Column]:
    with warnings.catch_warnings():
        # Reading the events will tell of skipped rows.
        warnings.simplefilter("ignore", TimeweaverWarning)
        return read_columns(source, replace(reading, mask=(), attributes=(), drop_duplicates=False))


def _file_without_time(found: Inspection, source: Input) -> str | None:
    """The first of several files to lack the column. They are read again only if some rows have no time."""
    paths = list(sources.paths_of(source.source) or ())
    if len(paths) > 1 and any(column.missing for column in found.columns if column.name == found.time):
        for path in paths:
            table = _read_bare(dataclasses.replace(source, source=path), found.reading)
            if table and found.time and not find_column(found.time, table):
                return os.fspath(path)
    return None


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
        guess = likely_entity([it for it in columns if it.name != time and "," not in it.name], len(codes))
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


def _likely_features(found: Inspection, changing: Sequence[str]) -> tuple[str, ...]:
    """Where there are too many, the entities' fixed properties are the first to go."""
    # A comma in a name cannot be told from one between names.
    others = [column for column in found.other_columns() if "," not in column.name]
    masked = found.reading.mask
    if preset := PRESETS.get(found.reading.format or ""):
        others = [column for column in others if column.name in (*preset.features, preset.message, *masked)]
    usable = [column.name for column in others if column.kind in ("category", "text")]
    chosen = {*sorted(usable, key=lambda name: name not in changing)[:_MOST_FEATURES], *masked}
    if left := [name for name in usable if name not in chosen]:
        found.notes.append(f"More categories, which --features could take too: {', '.join(left)}")
    return tuple(name for name in usable if name in chosen)


def _advice(found: Inspection) -> list[str]:
    unmasked = [column for column in found.other_columns() if column.name not in found.reading.mask]
    notes = advice(unmasked)
    if found.duplicate_rows and not found.reading.drop_duplicates:
        notes.append(f"Exact duplicate rows, which --drop-duplicates would drop: {found.duplicate_rows:,}")
    return notes
