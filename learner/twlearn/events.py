"""A table of events, encoded for the kernels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twruntime.model import Test
from twruntime.source import Reading

Indices = NDArray[np.integer[Any]]
Times = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Column:
    """Row `i` has the value `values[codes[i]]`. No text is listed twice, some may be unused, and None is missing."""

    codes: NDArray[np.uint32]
    values: Sequence[str | None]

    def take(self, indices: Indices) -> "Column":
        return Column(self.codes[indices], self.values)

    def counts(self) -> dict[str, int]:
        """How often each value occurs, commonest first and then in text order."""
        counts = np.bincount(self.codes, minlength=len(self.values)).tolist()
        present = [(value, count) for value, count in zip(self.values, counts, strict=True) if count and value]
        return dict(sorted(present, key=lambda item: (-item[1], item[0])))


@dataclass(frozen=True)
class Events:
    """Events that have a time and an entity. As read, they are in input order."""

    times: Times
    """Microseconds since 1970-01-01 UTC."""
    entities: Column
    """No code in use is missing. A ruleset without entity columns has the one entity ""."""
    columns: Mapping[str, Column]
    rows: NDArray[np.int64] | None = None
    """Each event's data row in the input, from 1. None stands for 1, 2, 3 and so on."""
    reading: Reading = field(default_factory=Reading)
    """How they were read: what the ruleset said, and what the input showed."""

    def __len__(self) -> int:
        return len(self.times)

    def rows_at(self, indices: Indices) -> NDArray[np.int64]:
        return indices.astype(np.int64) + 1 if self.rows is None else self.rows[indices]

    def take(self, indices: Indices) -> "Events":
        columns = {name: column.take(indices) for name, column in self.columns.items()}
        return Events(self.times[indices], self.entities.take(indices), columns, self.rows_at(indices), self.reading)

    def passing(self, test: Test) -> Flags:
        passes = np.ones(len(self), np.bool_)
        for condition in test:
            column = self.columns[condition.feature]
            passes &= np.array([condition.holds(value) for value in column.values], np.bool_)[column.codes]
        return passes
