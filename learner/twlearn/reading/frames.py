"""Polars, pandas and Arrow frames. Neither pandas nor pyarrow is imported: they are known by shape alone."""

from typing import Any

import numpy as np
import polars as pl

from twlearn.events import Column
from twlearn.reading.columns import column_of, encode_column, series_of
from twlearn.reading.table import Request, Table, place_by_row

_ORIGIN = "the data frame"


def read_frame(frame: Any, request: Request) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return read_polars(_ORIGIN, frame, request)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return _read_pandas(frame, request)
    if hasattr(frame, "column_names") and hasattr(frame, "select"):
        # Importing a column into Polars may copy it, so only the wanted ones are.
        header = frame.column_names
        cells = {
            name: pl.DataFrame(frame.select([at])).to_series() for name, at in request.locate(_ORIGIN, header).items()
        }
        return Table.of(_ORIGIN, header, cells, request)
    if hasattr(frame, "__arrow_c_stream__"):
        return read_polars(_ORIGIN, pl.DataFrame(frame), request)
    raise TypeError(f"events come from a path, a list of paths or a data frame, not from {type(frame).__name__}")


def read_polars(origin: str, frame: pl.DataFrame | pl.LazyFrame, request: Request) -> Table:
    header = frame.collect_schema().names()
    positions = request.locate(origin, header)
    if isinstance(frame, pl.LazyFrame):
        # By position, since Polars takes some names for patterns.
        frame = frame.select(pl.nth(sorted(set(positions.values())))).collect()
    return Table.of(origin, header, {name: frame[header[at]] for name, at in positions.items()}, request)


def _read_pandas(frame: Any, request: Request) -> Table:
    labels = [str(label) for label in frame.columns]
    header = labels + [name for name in frame.index.names if isinstance(name, str) and name not in labels]
    cells = {
        name: frame.iloc[:, at] if at < len(labels) else frame.index.get_level_values(header[at]).to_series()
        for name, at in request.locate(_ORIGIN, header).items()
    }
    columns = {name: _pandas_column(cells[name]) for name in filter(request.is_categorical, cells)}
    times = pl.Series() if request.time is None else _pandas_series(cells[request.time])
    return Table(_ORIGIN, header, len(frame), times, columns, place_by_row(_ORIGIN))


def _pandas_column(cells: Any) -> Column:
    if cells.dtype.name != "category":
        return encode_column(_pandas_series(cells))
    # A missing cell has the code -1.
    codes = np.add(cells.array.codes, 1, dtype=np.uint32, casting="unsafe")
    return column_of(codes, [None, *cells.array.categories.to_numpy()])


def _pandas_series(cells: Any) -> pl.Series:
    """Convert a column without `polars.from_pandas`, which needs pyarrow for text and refuses mixed types."""
    dtype = cells.dtype
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(cells.array.__arrow_array__())
    if dtype.kind == "M":
        moments = cells.to_numpy(dtype.base)
        series = pl.Series(moments.astype("datetime64[ms]") if moments.dtype == "datetime64[s]" else moments)
        return series.dt.replace_time_zone("UTC") if getattr(dtype, "tz", None) else series
    if dtype.kind in "iufb":
        if isinstance(dtype, np.dtype):
            return pl.Series(cells.to_numpy())
        if hasattr(dtype, "numpy_dtype"):
            filled = pl.Series(cells.to_numpy(dtype.numpy_dtype, na_value=0))
            return filled.set(pl.Series(cells.isna().to_numpy()), None)
    return series_of(cells.astype(object).to_numpy(na_value=None).tolist())
