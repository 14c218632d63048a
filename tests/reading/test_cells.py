"""The runtime's reading rules, which the bulk readers are compared with."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twruntime.errors import InputError
from twruntime.instants import MAX_TIME, MIN_TIME, format_time
from twruntime.reading.times import parse_time
from twruntime.reading.values import entity_name, value_text


@pytest.mark.parametrize(
    ("value", "cells"),
    [
        ("17", [17, 17.0, " 17\t", np.int8(17), np.float32(17), np.str_("17"), Decimal("17.00"), b"17"]),
        ("017", ["017"]),
        ("NA", ["NA"]),
        ("0.1", [0.1, np.float64(0.1), np.float32(0.1), Decimal("0.10")]),
        ("true", [True, np.True_]),
        ('{"a":[1],"b":null}', [{"b": None, "a": [1]}]),
        ("[1,2]", [[1, 2], np.array([1, 2])]),
        ("2024-03-01T00:00:00Z", [datetime(2024, 3, 1), np.datetime64("2024-03-01T00:00", "ns")]),
        (None, [None, "", " ", float("nan"), pd.NA, pd.NaT, np.datetime64("NaT")]),
    ],
)
def test_values(value, cells):
    assert [value_text(cell) for cell in cells] == [value] * len(cells)


@given(st.sets(st.tuples(*[st.text("a/\\", min_size=1, max_size=3)] * 2), min_size=30))
def test_different_entities_have_different_names(entities):
    assert len({entity_name(parts) for parts in entities}) == len(entities)


def test_an_entity_needs_all_its_parts():
    assert [entity_name(parts) for parts in ([], ["a", "b"], ["a", None], [None])] == ["", "a/b", None, None]


@pytest.mark.parametrize(
    "cell",
    [
        1700000000.123456,
        " 1700000000.123456 ",
        1700000000123.456,
        1700000000123456,
        "1700000000123456999",
        "2023-11-14T22:13:20.123456Z",
        "2023-11-14t22:13:20.123456999z",
        "2023-11-14 23:13:20.123456+01:00",
        datetime(2023, 11, 14, 22, 13, 20, 123456, UTC),
        pd.Timestamp("2023-11-14 22:13:20.123456999"),
        np.datetime64("2023-11-14T22:13:20.123456999"),
        np.int64(1700000000123456),
        Decimal("1700000000.123456"),
    ],
)
def test_spellings_of_one_time(cell):
    assert parse_time(cell) == 1_700_000_000_123_456


def test_the_unit_changes_at_the_stated_magnitudes():
    assert [parse_time(10**power) for power in (11, 14, 17)] == [10**14] * 3
    assert [parse_time(10**power - 1) for power in (11, 14, 17)] == [10**17 - 10**6, 10**17 - 10**3, 10**17 - 1]
    assert parse_time(date(1970, 1, 2)) == 86_400_000_000


@pytest.mark.parametrize(
    "cell", [None, "", True, "noon", "1/2/2024", "nan", "1_000", "9" * 5000, float("inf"), 1e30, -7e10, [1], pd.NaT]
)
def test_what_is_not_a_time(cell):
    with pytest.raises(InputError, match="time"):
        parse_time(cell)


@given(st.integers(MIN_TIME, MAX_TIME))
def test_a_formatted_time_reads_back(time):
    assert parse_time(format_time(time)) == time


@given(st.integers(0, 2**33 * 10**6))
def test_decimal_seconds_are_exact(time):
    text = f"{time // 10**6}.{time % 10**6:06}"
    assert parse_time(text) == parse_time(float(text)) == time
