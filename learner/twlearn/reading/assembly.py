"""From the tables of a source to one `Events`."""

import dataclasses
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack

import numpy as np
from msgspec.structs import replace

from twlearn.events import Column, Events, Times
from twlearn.reading.attributes import Attributes
from twlearn.reading.columns import concatenate_columns, entity_column, masked_column
from twlearn.reading.lettercase import CaseMisses, commonest_first
from twlearn.reading.skips import Skips, missing_rows, repeated_rows
from twlearn.reading.sources import Input, Source, read_tables
from twlearn.reading.table import Request, Table, positions_of
from twlearn.reading.timecolumns import StreamTimes
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.model import Ruleset
from twruntime.reading.records import no_such_column
from twruntime.source import Reading


def read_events(
    source: Source, ruleset: Ruleset, columns: Sequence[str] | None = None, span: tuple[int, int] | None = None
) -> Events:
    """Read events, in input order, with the ruleset's time and entity and these columns.

    The source is a path, a glob or a list of them, a Polars, pandas or Arrow frame, or an `Input` around any of these.
    The columns default to the features that the rules test. The arrays may be read-only views of a frame's memory.
    Times without a year are put near the `span` of other events, if given.
    Raises InputError for input that cannot be read, and gives a TimeweaverWarning for each kind of row left out.
    """
    given = Input.of(source)
    assembly = Assembly(given, ruleset, columns, span)
    with ExitStack() as cleanup:
        events = assembly.events_of(read_tables(given.source, assembly.request, cleanup), cleanup)
    assembly.warn()
    return events


class Assembly:
    """Makes events of a stream's tables, all at once or in turn, and keeps count of what to warn of."""

    def __init__(
        self, given: Input, ruleset: Ruleset, columns: Sequence[str] | None, span: tuple[int, int] | None = None
    ) -> None:
        reading = replace(Reading.of(ruleset), span=span)
        names = ruleset.tested_features() if columns is None else tuple(columns)
        self.request = Request(
            reading, ruleset.time, ruleset.entity, names, bool(reading.drop_duplicates), given.skip_bad_rows
        )
        self.table_notes: list[str] = []
        self.skips = Skips()
        self._given, self._ruleset = given, ruleset
        self._attributes: Attributes | None = None
        self._times = StreamTimes(self.request, self.skips, self.table_notes)
        self._entity_counts = Counter[str]()
        self._case_misses = CaseMisses(ruleset, names)

    def events_of(self, tables: Sequence[Table], cleanup: ExitStack) -> Events:
        ruleset, names, skips, rows_before = self._ruleset, self.request.features, self.skips, self.skips.row_count
        attributes = self._attributes = self._attributes or _attributes(tables, self._given, self.request, cleanup)
        self.table_notes += _notes_on_idle_tables(tables, ruleset, [it for it in names if it not in attributes.columns])
        _begin(skips, tables)
        entities = [
            entity_column([_masked(it, table.column(it), self.request.reading) for it in ruleset.entity], table.length)
            for table in tables
        ]
        times, reading = self._times.of(tables, entities), self._times.reading
        if reading.drop_duplicates:
            _skip_duplicates(skips, map(_with_times, tables, np.split(times, np.cumsum([it.length for it in tables]))))
        for number, keys in enumerate(entities):
            skips.add(f"have no entity ({', '.join(ruleset.entity)})", number, missing_rows(keys))

        def column(name: str) -> Column:
            parts = [
                attributes.column(name, keys)
                if name in attributes.columns.keys() - table.columns
                else table.column(name)
                for table, keys in zip(tables, entities, strict=True)
            ]
            return _masked(name, concatenate_columns(parts), reading)

        reading = replace(reading, attributes=tuple(dict.fromkeys((*reading.attributes, *attributes.columns))))
        rows = np.arange(rows_before + 1, skips.row_count + 1) if rows_before else None
        events = Events(times, concatenate_columns(entities), {name: column(name) for name in names}, rows, reading)
        if (kept := skips.kept()) is not None:
            events = events.take(kept)
        if attributes.columns:
            self._entity_counts.update(events.entities.counts())
        self._case_misses.add(events.columns)
        return events

    def warn(self) -> None:
        unlisted = self._attributes.note_on_unlisted(commonest_first(self._entity_counts)) if self._attributes else None
        _warn([*self.table_notes, *filter(None, [unlisted]), *self.skips.notes(), *self._case_misses.notes()])


def read_columns(source: Source, reading: Reading) -> dict[str, Column]:
    """Read every column as values, for when the time and entity are not known yet. A side table is not joined."""
    given = Input.of(source)
    with ExitStack() as cleanup:
        tables = read_tables(
            given.source, Request(reading, everything=True, skip_bad_rows=given.skip_bad_rows), cleanup
        )
        _begin(skips := Skips(), tables)
        if reading.drop_duplicates:
            _skip_duplicates(skips, tables)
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
    return masked_column(column) if positions_of(name, reading.mask) else column


def _begin(skips: Skips, tables: Sequence[Table]) -> None:
    skips.begin(tables)
    for number, table in enumerate(tables):
        skips.add("cannot be read", number, np.array(table.unreadable, np.int64))


def _skip_duplicates(skips: Skips, tables: Iterable[Table]) -> None:
    for number, table in enumerate(tables):
        skips.add("are duplicates", number, repeated_rows(table))


def _with_times(table: Table, times: Times) -> Table:
    """With a nameless column that tells the times apart, as one text is two times in an hour that the zone repeats."""
    codes = np.unique(times, return_inverse=True)[1].astype(np.uint32)
    return dataclasses.replace(table, columns={**table.columns, "": Column(codes, [])})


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
