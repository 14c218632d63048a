"""Each bulk path against the runtime's rules applied row by row."""

import csv
import io
import json
import warnings
from datetime import date, datetime
from decimal import Decimal
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twlearn.reading import iso_times, read_events
from twlearn.reading.columns import encode_column
from twruntime.errors import InputError
from twruntime.instants import MAX_TIME, MIN_TIME, format_time
from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset
from twruntime.reading.records import RecordReader
from twruntime.reading.times import parse_time
from twruntime.reading.values import value_text

RULE = Rule("r", Pattern(0, (Group((Member((Condition("code", ("1",)),)),)),)))
RULESET = Ruleset("t", ("code",), ("rack", "host"), rules=(RULE,))

INT64 = st.integers(-(2**63), 2**63 - 1)
EDGES = st.builds(
    lambda n, d, s: s * (10**n + d), st.sampled_from([0, 9, 11, 14, 17]), st.integers(-1, 1), st.sampled_from([1, -1])
)
FLOATS = st.floats() | st.floats(-1e12, 1e15) | EDGES.map(lambda number: number + 0.5)
ISO = st.builds(
    "{}{}{}{}{}".format,
    st.dates().map(str) | st.sampled_from(["2023-02-29", "2024-02-29", "0000-01-01", "2024-13-01", "9999-12-31"]),
    st.sampled_from("T "),
    st.times().map(lambda time: f"{time:%H:%M:%S}") | st.sampled_from(["23:59:60", "24:00:00", "23:59:59", "10:61:00"]),
    st.sampled_from(["", ".5", ".123", ".000001", ".9999999", ".123456789"]),
    st.sampled_from(["", "Z", "+01:00", "-23:59", "+0530", " "]),
)
TEXT = st.text(' \t\n,"/\\a1.ée\u0301\xa0', max_size=3)
SCALARS = st.none() | st.booleans() | st.integers(0, 2) | st.just(2**70) | st.sampled_from([1.0, 0.5, 1e22]) | TEXT


def column(cells, dtype):
    return st.lists(cells, max_size=8).map(lambda items: pl.Series(items, dtype=dtype))


def times_of(cells):
    return read_events(cells.to_frame("t"), Ruleset("t", ())).times.tolist()


def decoded(encoded):
    assert encoded.codes.dtype == np.uint32
    assert len(set(encoded.values)) == len(encoded.values)
    return [encoded.values[code] for code in encoded.codes]


@pytest.mark.parametrize(
    "columns",
    [
        column(INT64 | EDGES, pl.Int64),
        column(st.integers(0, 2**64 - 1), pl.UInt64),
        column(FLOATS, pl.Float64),
        column((INT64 | EDGES | FLOATS).map(str) | st.text("019+-.e ", max_size=4), pl.String),
        column(ISO, pl.String),
        column(ISO | EDGES.map(str) | st.none(), pl.Categorical),
        column(st.dates() | st.none(), pl.Date),
        column(st.datetimes(), pl.Datetime("ms")),
        column(st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)), pl.Datetime("ns", "Asia/Tokyo")),
    ],
)
@given(st.data())
def test_times(columns, data):
    cells = data.draw(columns)
    expected = {}
    for index, cell in enumerate(cells.to_list()):
        try:
            expected[index] = parse_time(cell)
        except InputError:
            with pytest.raises(InputError, match=f"row {len(expected) + 1}: "):
                times_of(cells.gather([*expected, index]))
    assert times_of(cells.gather(list(expected))) == list(expected.values())


@pytest.mark.parametrize("dtype", [pl.Datetime("ms"), pl.Datetime("us", "UTC")])
def test_a_datetime_past_the_year_9999_is_refused(dtype):
    with pytest.raises(InputError, match=r"row 2: .*outside the years"):
        times_of(pl.Series([0, 2**62]).cast(dtype))


@given(st.lists(st.integers(MIN_TIME, MAX_TIME) | st.integers(-5, 5).map(lambda n: n * 500_000)))
def test_iso_times(times):
    frame = pl.DataFrame({"t": times}, schema={"t": pl.Int64})
    for dtype in (pl.Datetime("us"), pl.Datetime("us", "Asia/Tokyo")):
        assert frame.cast(dtype).select(iso_times(pl.col("t")))["t"].to_list() == list(map(format_time, times))


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (TEXT, pl.String),
        (TEXT, pl.Categorical),
        (st.sampled_from(["a", " a", ""]), pl.Enum(["b", " a", "", "a"])),
        (st.integers(-128, 127), pl.Int8),
        (INT64, pl.Int64),
        (st.integers(2**64 - 3, 2**64 - 1), pl.UInt64),
        (st.floats(), pl.Float64),
        (st.booleans(), pl.Boolean),
        (st.just(date(2024, 3, 1)), pl.Date),
        (st.just(Decimal("17.00")), pl.Decimal(5, 2)),
        (st.lists(st.integers(0, 1), max_size=2), pl.List(pl.Int64)),
    ],
)
@given(st.data())
def test_columns(cells, dtype, data):
    series = data.draw(column(cells | st.none(), dtype))
    assert decoded(encode_column(series)) == [value_text(cell) for cell in series.to_list()]


def test_other_columns_categories_do_no_harm():
    others = pl.int_range(5000, eager=True).cast(pl.String).cast(pl.Categorical)
    encoded = encode_column(pl.Series(["x", None, others[4000]], dtype=pl.Categorical))
    assert decoded(encoded) == ["x", None, "4000"]
    assert len(encoded.values) == 3


def assert_reads_as(path, records):
    reader = RecordReader(RULESET)
    rows = [(row, reader.time(it), reader.entity(it), *reader.values(it)) for row, it in enumerate(records, 1)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        events = read_events(path, RULESET)
    columns = (
        events.rows_at(np.arange(len(events))),
        events.times,
        decoded(events.entities),
        decoded(events.columns["code"]),
    )
    assert list(zip(*columns, strict=True)) == [row for row in rows if row[2] is not None]
    assert len(caught) == (len(events) < len(records))


def records_of(cells):
    times = st.sampled_from([1, 2.5, 1700000000123456789, 1.7e18, "3", "2024-03-01T10:00:00Z"])
    record = st.fixed_dictionaries({"t": times}, optional=dict.fromkeys(["rack", "host", "code", "other"], cells))
    return st.lists(record, max_size=8).map(lambda items: [*items, {"t": 0, "rack": 1, "host": 1, "code": None}])


@given(records_of(SCALARS | st.lists(SCALARS, max_size=2) | st.just(float("nan"))), st.sampled_from([1, 100, 2**20]))
def test_json_lines(tmp_path, records, batch_bytes):
    (tmp_path / "log").write_text("\n \r\n".join(map(json.dumps, records)))
    with patch("twlearn.reading.jsonlines._BATCH_BYTES", batch_bytes):
        assert_reads_as(tmp_path / "log", records)


@given(records_of(TEXT), st.sampled_from(["\n", "\r\n"]), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_csv(tmp_path, records, end, quoting):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["other", "rack", "t", "host", "code"], lineterminator=end * 2, quoting=quoting)
    writer.writeheader()
    writer.writerows(records)
    (tmp_path / "log").write_bytes(text.getvalue().encode())
    assert_reads_as(tmp_path / "log", records)
