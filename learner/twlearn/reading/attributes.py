"""Static attributes of entities, from a side table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twlearn.events import Column
from twlearn.reading.columns import concatenate_columns, entity_column
from twlearn.reading.table import Table
from twruntime.errors import InputError


@dataclass(frozen=True)
class Attributes:
    row_of: Mapping[str | None, int]
    """Each entity's row in the columns, which end with a row of missing values for the entities not listed."""
    columns: Mapping[str, Column]

    @classmethod
    def of(cls, tables: Sequence[Table], entity: Sequence[str], names: Sequence[str]) -> "Attributes":
        """Take those of the named columns that any table has."""
        unlisted = Column(np.zeros(1, np.uint32), [None])
        columns = {
            name: concatenate_columns([*(table.column(name) for table in tables), unlisted])
            for name in names
            if any(name in table.columns for table in tables)
        }
        row_of: dict[str | None, int] = {}
        start = 0
        for table in tables:
            entities = entity_column([table.column(name) for name in entity], table.length)
            for row, code in enumerate(entities.codes.tolist(), start):
                if (key := entities.values[code]) is None or (first := row_of.setdefault(key, row)) == row:
                    continue
                for name, column in columns.items():
                    if (now := column.values[column.codes[row]]) != (before := column.values[column.codes[first]]):
                        raise InputError(
                            f"{table.place(row - start)}: the entity {key!r} is listed twice, "
                            f"with {name} {before or ''!r} and {now or ''!r}; keep one row for it"
                        )
            start += table.length
        return cls(row_of, columns)

    def column(self, name: str, entities: Column) -> Column:
        """The attribute of each of these entities."""
        by_entity = self.columns[name].take(np.array([self.row_of.get(key, -1) for key in entities.values], np.int64))
        return by_entity.take(entities.codes)

    def note_on_unlisted(self, counts: Mapping[str, int]) -> str | None:
        """`counts` has the entities, commonest first."""
        if not (unlisted := [key for key in counts if key not in self.row_of]):
            return None
        return (
            f"{len(unlisted):,} of {len(counts):,} entities, such as {unlisted[0]!r}, are not in the table of "
            f"attributes, and so have no {', '.join(self.columns)}"
        )
