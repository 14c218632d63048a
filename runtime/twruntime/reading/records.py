"""How a record, which maps column names to raw cells, becomes an event."""

from collections.abc import Iterable, Mapping
from typing import Any

from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.reading.columns import ABSENT, KeyFinder, find_column, folded_name
from twruntime.reading.masking import mask
from twruntime.reading.times import TimeReader
from twruntime.reading.values import entity_name, value_text
from twruntime.source import Reading

Record = Mapping[str, Any]

_MOST_COLUMNS_LISTED = 40


class RecordReader:
    """Takes from the records of one source what the rules need, by the ruleset's settings or else by `reading`.

    ASCII text under its exact name, the usual cell, is handled in line to save a call per event.
    """

    __slots__ = (
        "_entity_column",
        "_entity_columns",
        "_features",
        "_has_zone",
        "_keys",
        "_read_time",
        "_time_column",
        "masked",
        "times",
    )

    def __init__(self, ruleset: Ruleset, reading: Reading | None = None) -> None:
        reading = reading or Reading.of(ruleset)
        self._time_column = ruleset.time
        self.times = TimeReader(reading)
        self._read_time, self._has_zone = self.times.__call__, reading.zone is not None
        self._entity_columns = ruleset.entity
        self._features = ruleset.tested_features()
        self.masked = {name for name in (*self._features, *ruleset.entity) if find_column(name, reading.mask)}
        is_plain = len(ruleset.entity) == 1 and ruleset.entity[0] not in self.masked
        self._entity_column = ruleset.entity[0] if is_plain else None
        self._keys = KeyFinder((ruleset.time, *ruleset.entity, *ruleset.features))

    def time(self, record: Record) -> int:
        """The time in microseconds. Raises InputError if it is missing or unreadable."""
        try:
            raw = record.get(self._time_column)
        except AttributeError:
            raise InputError(
                f"an event is a mapping from columns to values, not {type(record).__name__}; "
                "split or decode a line first"
            ) from None
        if raw is None:
            raw = self._keys.cell(self._time_column, record)
            if raw is ABSENT:
                raise InputError(f"the time is missing: {no_such_column(self._time_column, record)}")
        return self.times.of_entity(raw, self.entity(record)) if self._has_zone else self._read_time(raw)

    def entity(self, record: Record) -> str | None:
        """The entity's name, or None if the record has none."""
        if self._entity_column is None:
            return entity_name([self._value(record, column) for column in self._entity_columns])
        raw = record.get(self._entity_column)
        return (raw.strip() or None) if type(raw) is str and raw.isascii() else self._value(record, self._entity_column)

    def values(self, record: Record) -> tuple[str | None, ...]:
        """The values of `ruleset.tested_features()`."""
        values: tuple[str | None, ...] = ()
        for feature in self._features:
            raw = record.get(feature)
            if type(raw) is str and raw.isascii():
                values += ((mask(raw) if feature in self.masked else raw.strip()) or None,)
            else:
                values += (self._value(record, feature),)
        return values

    def _value(self, record: Record, column: str) -> str | None:
        cell = record[column] if column in record else self._keys.cell(column, record)
        text = None if cell is ABSENT else value_text(cell)
        return mask(text) if text and column in self.masked else text


def no_such_column(name: str, present: Iterable[object]) -> str:
    """Say that a column is not there, and what is.

    >>> no_such_column("host", ["time", "Host"])
    "there is no column 'host' (did you mean 'Host'?); the columns are 'time', 'Host'"
    """
    from difflib import get_close_matches

    columns = [str(column) for column in present]
    by_folded = {folded_name(column): column for column in columns}
    near = get_close_matches(folded_name(name), by_folded, n=1)
    hint = f" (did you mean {by_folded[near[0]]!r}?)" if near else ""
    listed = ", ".join(repr(column[:80]) for column in columns[:_MOST_COLUMNS_LISTED])
    if len(columns) > _MOST_COLUMNS_LISTED:
        listed += f" and {len(columns) - _MOST_COLUMNS_LISTED:,} more"
    return f"there is no column {name!r}{hint}; " + (f"the columns are {listed}" if columns else "there are no columns")
