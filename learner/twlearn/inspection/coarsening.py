"""Entities with too few events each to form sequences, and how to get coarser ones."""

import shlex
from collections.abc import Sequence

import numpy as np
import polars as pl

from twlearn.events import Column, Events, Indices
from twlearn.inspection.entities import groups_entities
from twlearn.reading.columns import column_of

_FEW_EVENTS = 5
_AMPLE_EVENTS = 30
_MOST_PARTS = 5
_SEPARATORS = "-_.:/"


def sparse_entity_notes(events: Events, entity: Sequence[str]) -> list[str]:
    """A note if most entities have few events, unless the others make up for that."""
    counts = _event_counts(events.entities)
    if not entity or (typical := _median_events(events.entities)) >= _FEW_EVENTS or counts.mean() >= _AMPLE_EVENTS:
        return []
    way = _shorter_names(events, entity) or _coarser_column(events, entity)
    return [
        f"At least half of the entities have no more than {typical} event{'s' * (typical > 1)}: too few to "
        "learn a sequence from.\n"
        + (way or "Give --entity a column that groups them, such as a rack or a site, or '' to make one sequence.")
    ]


def _shorter_names(events: Events, entity: Sequence[str]) -> str | None:
    """A pattern that keeps the most leading parts of a name, such as `eu-rack3-node7`, that give ample events."""
    pattern, group = events.reading.pattern or "", rf"(?P<{entity[-1]}>\S+)"
    if len(entity) > 1 or group not in pattern or entity[0] in events.reading.mask:
        return None
    names = pl.Series(events.entities.values, dtype=pl.String)
    for parts in range(_MOST_PARTS, 0, -1):
        # The first character is free, so that the pattern still fits every line.
        start = rf"\S[^{_SEPARATORS}\s]*" + rf"(?:[{_SEPARATORS}][^{_SEPARATORS}\s]+){{0,{parts - 1}}}" * (parts > 1)
        shortened = column_of(events.entities.codes, names.str.extract(f"^({start})"))
        if _median_events(shortened) >= _AMPLE_EVENTS and len(counts := shortened.counts()) > 1:
            coarser = pattern.replace(group, rf"(?P<{entity[0]}>{start})\S*")
            return (
                f"The starts of their names make {len(counts):,} coarser ones, such as {next(iter(counts))}. "
                f"Inspect those with\n  --pattern {shlex.quote(coarser)}"
            )
    return None


def _coarser_column(events: Events, entity: Sequence[str]) -> str | None:
    """The entity's leading columns, or else the finest feature that groups whole entities and gives ample events."""
    groups = {
        name: len(column.counts())
        for name, column in events.columns.items()
        if name not in events.reading.attributes
        and _median_events(column) >= _AMPLE_EVENTS
        and groups_entities(column, events.entities)
    }
    coarser = ",".join(entity[:-1]) or max(groups, key=groups.__getitem__, default=None)
    return coarser and f"For coarser ones, try --entity {shlex.quote(coarser)}"


def _median_events(entities: Column) -> int:
    return int(np.quantile(_event_counts(entities), 0.5, method="lower"))


def _event_counts(entities: Column) -> Indices:
    counts = np.bincount(entities.codes)
    return counts[counts > 0]
