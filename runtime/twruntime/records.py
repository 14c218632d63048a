"""How a record, which maps column names to raw cells, becomes an event."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.times import parse_time
from twruntime.values import entity_name, value_text

Record = Mapping[str, Any]

_MOST_COLUMNS_LISTED = 40


class RecordReader:
    """Takes from a record what the rules need. Text, the usual cell, is handled in line to save a call per event."""

    __slots__ = ("_entity_column", "_entity_columns", "_features", "_time_column")

    def __init__(self, ruleset: Ruleset) -> None:
        self._time_column = ruleset.time
        self._entity_columns = ruleset.entity
        self._entity_column = ruleset.entity[0] if len(ruleset.entity) == 1 else None
        self._features = ruleset.tested_features()

    def time(self, record: Record) -> int:
        """The time in microseconds. Raises InputError if it is missing or unreadable."""
        raw = record.get(self._time_column)
        if raw is None and self._time_column not in record:
            raise InputError(f"the time is missing: {no_such_column(self._time_column, record)}")
        return parse_time(raw)

    def entity(self, record: Record) -> str | None:
        """The entity's name, or None if the record has none."""
        if self._entity_column is None:
            return entity_name([value_text(record.get(column)) for column in self._entity_columns])
        raw = record.get(self._entity_column)
        return (raw.strip() or None) if type(raw) is str else value_text(raw)

    def values(self, record: Record) -> tuple[str | None, ...]:
        """The values of `ruleset.tested_features()`."""
        values: tuple[str | None, ...] = ()
        for feature in self._features:
            raw = record.get(feature)
            values += ((raw.strip() or None) if type(raw) is str else value_text(raw),)
        return values


def no_such_column(name: str, present: Iterable[object]) -> str:
    """Say that a column is not there, and what is.

    >>> no_such_column("host", ["time", "Host"])
    "there is no column 'host' (did you mean 'Host'?); the columns are 'time', 'Host'"
    """
    columns = [str(column) for column in present]
    by_folded = {column.strip().casefold(): column for column in columns}
    near = get_close_matches(name.casefold(), by_folded, n=1)
    hint = f" (did you mean {by_folded[near[0]]!r}?)" if near else ""
    listed = ", ".join(repr(column[:80]) for column in columns[:_MOST_COLUMNS_LISTED])
    if len(columns) > _MOST_COLUMNS_LISTED:
        listed += f" and {len(columns) - _MOST_COLUMNS_LISTED:,} more"
    return f"there is no column {name!r}{hint}; " + (f"the columns are {listed}" if columns else "there are no columns")
