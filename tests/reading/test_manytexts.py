"""Values that stay in Arrow are those that the runtime's rule gives."""

import pickle
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twdsl
import twlearn
from twlearn.reading.columns import encode_column
from twlearn.reading.manytexts import ManyTexts
from twruntime.reading.values import value_text

cells = st.lists(st.text("ab= ", min_size=1, max_size=3) | st.none() | st.text("a\n\x1c\u0301\xa0", max_size=3))


@given(cells, st.sampled_from([pl.String, pl.Categorical]))
def test_values_are_as_in_the_runtime(cells, dtype):
    with patch("twlearn.reading.manytexts._FEWEST", 0):
        column = pickle.loads(pickle.dumps(encode_column(pl.Series(cells, dtype=pl.String).cast(dtype))))
    assert [column.values[code] for code in column.codes] == list(map(value_text, cells))
    assert (None in column.values) == (None in list(column.values))


@pytest.mark.parametrize("every", [1, 1_000])
def test_firings_name_their_entities(every):
    hosts = [f"={number}" for number in range(25_000)]
    events = pl.DataFrame({"time": 0, "host": hosts, "code": [str(number % every) for number in range(len(hosts))]})
    assert isinstance(encode_column(events["host"]).values, ManyTexts)
    ruleset = twdsl.compile_text("time time entity host features code rule r = 0: <0>")
    assert twlearn.score(ruleset, events)["entity"].to_list() == hosts[::every]
    assert b"".join(twlearn.score_as_csv(ruleset, events)).splitlines()[1].split(b",")[2] == b"'=0"
