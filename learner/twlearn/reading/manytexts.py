"""Distinct values that stay in Arrow. Making Python strings of a million names takes longer than matching does."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import polars as pl

_FEWEST = 20_000


class ManyTexts(Sequence[str]):
    """None of them is missing. They become a list when one is first asked for."""

    def __init__(self, series: pl.Series) -> None:
        self.series = series

    @classmethod
    def of(cls, distinct: pl.Series) -> "ManyTexts | None":
        """None unless the cells are many, and are values as they stand: ASCII, with nothing to trim."""
        if len(distinct) < _FEWEST or distinct.has_nulls():
            return None
        return cls(distinct) if distinct.str.contains(r"^[!-~](?:[ -~]*[!-~])?$").all() else None

    @cached_property
    def _listed(self) -> list[str]:
        return self.series.to_list()

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, index: Any) -> Any:
        return self._listed[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __contains__(self, value: object) -> bool:
        return value is not None and value in self._listed
