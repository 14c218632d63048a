"""The static attributes of entities, from a side table."""

from typing import Any

from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.reading.columns import find_column
from twruntime.reading.layouts import Layout
from twruntime.reading.lines import decompressed, line_batches
from twruntime.reading.records import RecordReader
from twruntime.reading.values import value_text
from twruntime.source import Reading


class Attributes:
    """Reads those of the ruleset's attributes that its rules test. An entity that the table lacks has them missing."""

    def __init__(self, path: str, ruleset: Ruleset) -> None:
        recorded = Reading.of(ruleset).attributes
        if not (recorded and ruleset.entity):
            raise InputError(f"{path}: the ruleset takes no attributes of entities from a side table")
        self.columns = tuple(name for name in ruleset.tested_features() if find_column(name, recorded))
        self._unknown = dict.fromkeys(self.columns)
        self._known: dict[str, dict[str, str | None]] = {}
        self._unseen = {*ruleset.entity, *self.columns}
        entity_of = RecordReader(ruleset).entity
        with open(path, "rb") as file:
            layout = Layout(path, (*ruleset.entity, *self.columns), Reading())
            for place, record in layout.records(line_batches(decompressed(file))):
                if isinstance(record, InputError):
                    raise InputError(f"{place}: {record}")
                entity, values = entity_of(record), self._values(record)
                if entity is not None and self._known.setdefault(entity, values) != values:
                    raise InputError(f"{place}: the entity {entity!r} is listed again, with other attributes")
        if self._unseen:
            raise InputError(f"{path}: no row has the column {min(self._unseen)!r}")

    def of(self, entity: str) -> dict[str, str | None]:
        return self._known.get(entity, self._unknown)

    def _values(self, record: dict[str, Any]) -> dict[str, str | None]:
        self._unseen = {name for name in self._unseen if find_column(name, record) is None}
        return {name: value_text(record.get(find_column(name, record) or name)) for name in self.columns}
