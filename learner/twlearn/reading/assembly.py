"""From the tables of a source to one `Events`."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack

import numpy as np
from msgspec.structs import replace

from twlearn.events import Column, Events
from twlearn.reading.attributes import Attributes
from twlearn.reading.columns import column_of, concatenate_columns, entity_column
from twlearn.reading.lettercase import case_notes
from twlearn.reading.skips import Skips, missing_rows, repeated_rows
from twlearn.reading.sources import Input, Source, read_tables
from twlearn.reading.table import Request, Table, positions_of
from twlearn.reading.timecolumns import stream_times
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.masking import mask
from twruntime.model import Ruleset
from twruntime.records import no_such_column
from twruntime.source import Reading


def read_events(source: Source, ruleset: Ruleset, columns: Sequence[str] | None = None) -> Events:
    """Read events, in input order, with the ruleset's time and entity and these columns.

    The source is a path, a glob or a list of them, a Polars, pandas or Arrow frame, or an `Input` around any of these.
    The columns default to the features that the rules test. The arrays may be read-only views of a frame's memory.
    Raises InputError for input that cannot be read, and gives a TimeweaverWarning for each kind of row left out.
    """
    given, reading = Input.of(source), Reading.of(ruleset)
    names = ruleset.tested_features() if columns is None else tuple(columns)
    request = Request(reading, ruleset.time, ruleset.entity, names, reading.drop_duplicates, given.skip_bad_rows)
    with ExitStack() as cleanup:
        tables = read_tables(given.source, request, cleanup)
        attributes = _attributes(tables, given, request, cleanup)
        notes = list(_notes_on_idle_tables(tables, ruleset, [name for name in names if name not in attributes.columns]))
        skips = _skips(tables, reading)
        times, reading = stream_times(tables, request, skips, notes)
        entities = []
        for number, table in enumerate(tables):
            parts = [_masked(name, table.column(name), reading) for name in ruleset.entity]
            entities.append(entity_column(parts, table.length))
            skips.add(f"have no entity ({', '.join(ruleset.entity)})", number, missing_rows(entities[-1]))

    def column(name: str) -> Column:
        parts = [
            attributes.column(name, keys) if name in attributes.columns.keys() - table.columns else table.column(name)
            for table, keys in zip(tables, entities, strict=True)
        ]
        return _masked(name, concatenate_columns(parts), reading)

    reading = replace(reading, attributes=tuple(dict.fromkeys((*reading.attributes, *attributes.columns))))
    events = Events(times, concatenate_columns(entities), {name: column(name) for name in names}, None, reading)
    if (kept := skips.kept()) is not None:
        events = events.take(kept)
    if attributes.columns and (note := attributes.note_on_unlisted(events.entities)):
        notes.append(note)
    _warn([*notes, *skips.notes(), *case_notes(ruleset, events.columns)])
    return events


def read_columns(source: Source, reading: Reading) -> dict[str, Column]:
    """Read every column as values, for when the time and entity are not known yet. A side table is not joined."""
    given = Input.of(source)
    with ExitStack() as cleanup:
        tables = read_tables(
            given.source, Request(reading, everything=True, skip_bad_rows=given.skip_bad_rows), cleanup
        )
        skips = _skips(tables, reading)
    names: list[str] = []
    for table in tables:
        names += [name for name in table.columns if not positions_of(name, names)]
    columns, kept = {}, skips.kept()
    for name in names:
        column = concatenate_columns([table.column(_spelling(name, list(table.columns))) for table in tables])
        columns[name] = _masked(name, column if kept is None else column.take(kept), reading)
    _warn(skips.notes())
    return columns


def _spelling(name: str, header: Sequence[str]) -> str:
    return next((header[position] for position in positions_of(name, header)), name)


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, TimeweaverWarning, stacklevel=3)


def _masked(name: str, column: Column, reading: Reading) -> Column:
    if not positions_of(name, reading.mask):
        return column
    return column_of(column.codes, [value and mask(value) for value in column.values])


def _skips(tables: Sequence[Table], reading: Reading) -> Skips:
    skips = Skips(tables)
    for number, table in enumerate(tables):
        skips.add("cannot be read", number, np.array(table.unreadable, np.int64))
        if reading.drop_duplicates:
            skips.add("are duplicates", number, repeated_rows(table))
    return skips


def _attributes(tables: Sequence[Table], given: Input, request: Request, cleanup: ExitStack) -> Attributes:
    """Take from the side table what the events lack. Raises InputError for a column that is nowhere."""
    tables = [table for table in tables if table.length or table.header]
    lacking = tuple(name for name in request.features if any(name not in table.columns for table in tables))
    sides: list[Table] = []
    if lacking and given.attributes is not None:
        if not request.entity:
            raise InputError("a table of attributes is keyed by the entity's columns; name them with --entity")
        sides = read_tables(
            Input.of(given.attributes).source, Request(Reading(), None, request.entity, lacking), cleanup
        )
    for name in lacking:
        if any(name in table.columns for table in (*tables, *sides)):
            continue
        from_side = name in request.reading.attributes
        if from_side and not sides:
            raise InputError(
                f"{tables[0].origin}: there is no column {name!r}, which the ruleset takes from a table of the "
                "entities' attributes; give that table with --attributes"
            )
        searched = sides if from_side else [*tables, *sides]
        header = dict.fromkeys(label for table in searched for label in table.header)
        raise InputError(f"{searched[0].origin}: {no_such_column(name, header)}")
    return Attributes.of(sides, request.entity, lacking)


def _notes_on_idle_tables(tables: Sequence[Table], ruleset: Ruleset, names: Sequence[str]) -> Iterator[str]:
    """Name each table that has none of the wanted columns. With none of the ruleset's at all, it is the wrong file."""
    declared = {*ruleset.features, *(condition.feature for condition in ruleset.target or ())} - set(ruleset.entity)
    names = [name for name in names if name not in ruleset.entity]
    for table in tables:
        if names and table.length and not any(name in table.columns for name in names):
            if not any(positions_of(name, table.header) for name in declared):
                raise InputError(f"{table.origin}: {no_such_column(names[0], table.header)}")
            yield f"{table.origin} has none of the columns in use ({', '.join(names)}), so its events have no values"
