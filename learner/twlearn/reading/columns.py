"""Categorical columns in bulk. The runtime's rules are applied to each distinct cell, never to each row."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twlearn.events import Column
from twlearn.reading.interning import intern
from twlearn.reading.manytexts import ManyTexts
from twruntime.reading.masking import mask
from twruntime.reading.values import are_values, entity_name, value_text

_NATIVE_TYPES: dict[type, pl.DataType] = {str: pl.String(), int: pl.Int64(), float: pl.Float64()}


def encode_column(cells: pl.Series) -> Column:
    dtype = cells.dtype
    if cells.null_count() == len(cells):
        return constant_column(None, len(cells))
    if isinstance(dtype, pl.Enum):
        return _from_codes(cells.to_physical(), dtype.categories.to_list())
    if isinstance(dtype, pl.Categorical):
        return _from_categorical(cells)
    if dtype == pl.String:
        return _from_text(cells)
    if dtype.is_integer():
        return _from_integers(cells)
    if dtype.is_nested() or dtype == pl.Object:
        return _from_text(pl.Series([value_text(cell) for cell in cells.to_list()], dtype=pl.String))
    return _from_distinct(cells)


def series_of(cells: Sequence[object]) -> pl.Series:
    """Hold Python objects in a series that reads as they do. Polars' own inference would coerce mixed types."""
    types = set(map(type, cells)) - {type(None)}
    if len(types) == 1 and (dtype := _NATIVE_TYPES.get(types.pop())) is not None:
        series = pl.Series(cells, dtype=dtype, strict=False)
        # An integer too large for the type has become a null.
        if not series.has_nulls() or series.null_count() == cells.count(None):
            return series
    return pl.Series([value_text(cell) for cell in cells], dtype=pl.String)


def column_of(codes: NDArray[np.uint32], cells: Iterable[object]) -> Column:
    """The column whose row `i` has the raw cell `cells[codes[i]]`. Cells with one value get one code."""
    values: list[Any] = list(cells)
    if set(map(type, values)) != {str} or not are_values(values):
        values = list(map(value_text, values))
    if len(set(values)) == len(values):
        return Column(codes, values)
    code_of: dict[str | None, int] = {}
    return Column(_enrol(values, code_of)[codes], list(code_of))


def masked_column(column: Column) -> Column:
    return column_of(column.codes, [value and mask(value) for value in column.values])


def constant_column(value: str | None, length: int) -> Column:
    return Column(np.zeros(length, np.uint32), [value])


def concatenate_columns(columns: Sequence[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    code_of: dict[str | None, int] = {}
    codes, start = np.empty(sum(len(column.codes) for column in columns), np.uint32), 0
    for column in columns:
        end = start + len(column.codes)
        _enrol(column.values, code_of).take(column.codes, out=codes[start:end], mode="clip")
        start = end
    return Column(codes, list(code_of))


def entity_column(parts: Sequence[Column], length: int) -> Column:
    """Name each row's entity, from the entity columns."""
    if not parts:
        return constant_column(entity_name(()), length)
    if len(parts) == 1:
        return parts[0]
    # Combinations are numbered afresh after each column, so the product cannot overflow.
    codes = parts[0].codes
    combinations: list[tuple[str | None, ...]] = [(value,) for value in parts[0].values]
    for part in parts[1:]:
        size = len(part.values)
        codes, pairs = _factorize(pl.Series(codes.astype(np.int64) * size + part.codes))
        combinations = [(*combinations[pair // size], part.values[pair % size]) for pair in pairs.to_list()]
    code_of: dict[str | None, int] = {}
    return Column(_enrol(map(entity_name, combinations), code_of)[codes], list(code_of))


def _enrol(values: Iterable[str | None], code_of: dict[str | None, int]) -> NDArray[np.uint32]:
    return np.array([code_of.setdefault(value, len(code_of)) for value in values], np.uint32)


def _worth_listing(value_count: int, row_count: int) -> bool:
    """Whether listing this many values, used or not, costs less than finding those in use."""
    return value_count <= max(256, row_count // 64)


def _from_codes(codes: pl.Series, cells: list[Any]) -> Column:
    codes = codes.cast(pl.UInt32)
    if codes.has_nulls():
        return column_of(codes.fill_null(len(cells)).to_numpy(), [*cells, None])
    return column_of(codes.to_numpy(), cells)


def _from_categorical(cells: pl.Series) -> Column:
    def texts(codes: pl.Series) -> pl.Series:
        return codes.cast(physical.dtype).cat.to(cells.dtype, strict=False).cast(pl.String)

    physical = cells.to_physical()
    count = int(physical.drop_nulls().to_numpy().max()) + 1
    if count > max(256, len(cells) // 2):
        # By default all of a program's categorical columns share their categories, so most may be other columns'.
        codes, used = _factorize(physical)
        return _from_distinct_texts(codes, texts(used))
    if physical.has_nulls():
        return _from_codes(physical, texts(pl.int_range(count, eager=True)).to_list())
    return _from_distinct_texts(physical.cast(pl.UInt32).to_numpy(), texts(pl.int_range(count, eager=True)))


def _from_text(cells: pl.Series) -> Column:
    return _from_distinct_texts(*intern(cells))


def _from_distinct_texts(codes: NDArray[np.uint32], distinct: pl.Series) -> Column:
    many = ManyTexts.of(distinct)
    return column_of(codes, distinct.to_list()) if many is None else Column(codes, many)


def _from_integers(cells: pl.Series) -> Column:
    low, high = cells.min(), cells.max()
    assert isinstance(low, int) and isinstance(high, int)
    if low >= 0 and _worth_listing(high + 1, len(cells)):
        return _from_codes(cells, list(range(high + 1)))
    if _worth_listing(high - low + 1, len(cells)) and max(-low, high) < 2**63:
        return _from_codes(cells.cast(pl.Int64) - low, list(range(low, high + 1)))
    return _from_distinct(cells)


def _from_distinct(cells: pl.Series) -> Column:
    codes, distinct = _factorize(cells)
    # Through numpy, narrow floats keep their width and so their short spelling.
    return column_of(codes, distinct.to_numpy() if cells.dtype.is_float() else distinct.to_list())


def _factorize(cells: pl.Series) -> tuple[NDArray[np.uint32], pl.Series]:
    """Return the distinct cells in order, and each row's position among them."""
    distinct = cells.unique().sort()
    numbered = distinct.to_frame("cell").lazy().with_row_index("code")
    joined = cells.to_frame("cell").lazy().join(numbered, "cell", "left", nulls_equal=True, maintain_order="left")
    return joined.select("code").collect().to_series().cast(pl.UInt32).to_numpy(), distinct
