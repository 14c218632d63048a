"""From the tables of a source to one `Events`."""

import warnings
from collections.abc import Sequence

import numpy as np

from twlearn.events import Events, Indices
from twlearn.reading.columns import concatenate_columns, entity_column
from twlearn.reading.sources import Source, read_tables
from twlearn.reading.table import Request, Table
from twlearn.reading.times import encode_times
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.model import Ruleset


def read_events(source: Source, ruleset: Ruleset, columns: Sequence[str] | None = None) -> Events:
    """Read events, in input order, with the ruleset's time and entity and these columns.

    The source is a path or a list of paths (CSV, JSON Lines or Parquet), or a Polars, pandas or Arrow frame. The
    columns default to the features that the rules test. The arrays may be read-only views of a frame's memory.
    Raises InputError for input that cannot be read, and warns of rows that are skipped for want of an entity.
    """
    names = ruleset.tested_features() if columns is None else tuple(columns)
    request = Request(ruleset.time, tuple(dict.fromkeys((*ruleset.entity, *names))))
    parts: list[Events] = []
    absences: list[dict[str, str]] = []
    first_skipped = None
    for table in read_tables(source, request):
        absent = {name: f"{table.origin}: {message}" for name, message in table.absent.items()}
        _require(absent, (ruleset.time, *ruleset.entity))
        parts.append(_all_rows(table, ruleset, names))
        if len(parts[-1]):
            absences.append(absent)
        if first_skipped is None and len(skipped := _without_entity(parts[-1])):
            first_skipped = table.place(int(skipped[0]))
    if absences:
        # A key that one file of JSON Lines never has is a missing value, if another file shows that it exists.
        _require(absences[0], [name for name in names if all(name in absent for absent in absences)])
    events = _concatenate(parts)
    if first_skipped is None:
        return events
    skipped = _without_entity(events)
    warnings.warn(
        f"skipped {len(skipped):,} of {len(events):,} rows that have no entity ({', '.join(ruleset.entity)}); "
        f"the first is at {first_skipped}",
        TimeweaverWarning,
        stacklevel=2,
    )
    return events.take(np.delete(np.arange(len(events)), skipped))


def _require(absent: dict[str, str], names: Sequence[str]) -> None:
    for name in names:
        if name in absent:
            raise InputError(absent[name])


def _all_rows(table: Table, ruleset: Ruleset, names: Sequence[str]) -> Events:
    """The table's rows, with those that have no entity still among them."""
    times = encode_times(table.times, table.place)
    entities = entity_column([table.columns[name] for name in ruleset.entity], len(times))
    return Events(times, entities, {name: table.columns[name] for name in names})


def _without_entity(events: Events) -> Indices:
    entities = events.entities
    if None not in entities.values:
        return np.empty(0, np.int64)
    return np.flatnonzero(entities.codes == entities.values.index(None))


def _concatenate(parts: Sequence[Events]) -> Events:
    if len(parts) == 1:
        return parts[0]
    return Events(
        np.concatenate([part.times for part in parts]),
        concatenate_columns([part.entities for part in parts]),
        {name: concatenate_columns([part.columns[name] for part in parts]) for name in parts[0].columns},
    )
