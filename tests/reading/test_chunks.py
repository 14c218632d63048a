"""Files read in chunks give what they give when read whole."""

import warnings
from contextlib import contextmanager
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import twdsl
from twlearn.matching.scoring import score, score_as_csv
from twlearn.measuring.evaluation import evaluate
from twlearn.reading import Input
from twlearn.reading.isotimes import iso_microseconds
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.reading.times import parse_time

RULES = """
time time entity host features code target <code=F> warning 2s monitoring 6s
rule a = 5s: <A> * <B>
rule b = 3s: <B> . <B>
rule c = 4s: <A> * !<C> * <A> unless <F> within 7s
"""
LEARNED = '@learned(until="1970-01-01T00:00:30Z", held_out_lot="8")\n'
ROWS = st.lists(
    st.tuples(st.sampled_from([0, 0, 1, 1, 2, 9]), st.sampled_from([*"xxxyz", None]), st.sampled_from("AABBCCCCFa")),
    min_size=12,
    max_size=45,
)


@contextmanager
def tiny_chunks(rows, memory=1):
    """With so little memory, falling back on the whole input is an error."""
    with (
        patch("twlearn.reading.chunks._LEAST_BYTES", 0),
        patch("twlearn.reading.chunks.available_memory", lambda: memory),
        patch("twlearn.reading.parquet._CHUNK_ROWS", rows),
        patch("twlearn.reading.delimited._SLOW_ROWS", rows),
        patch("twlearn.reading.delimited._BLOCK_BYTES", 7 * rows),
    ):
        yield


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except InputError as error:
            result = str(error)
    return result, [str(warning.message) for warning in caught]


@settings(max_examples=50, derandomize=True, deadline=None, phases=[Phase.generate], report_multiple_bugs=False)
@given(
    rows=ROWS,
    size=st.integers(2, 12),
    kind=st.sampled_from(["csv", "parquet"]),
    extra=st.sampled_from(["", "merge 3s\n", LEARNED]),
    window=st.sampled_from([{}, {"from_": 9}, {"from_": 5, "until": 25}]),
    listed=st.sampled_from([None, None, "x", "stranger"]),
)
def test_chunks_give_the_firings_figures_and_warnings_of_the_whole(
    tmp_path_factory, rows, size, kind, extra, window, listed
):
    ruleset, path = twdsl.compile_text(extra + RULES), tmp_path_factory.mktemp("chunks") / "events"
    frame = pl.DataFrame(rows, {"time": pl.Int64, "host": pl.String, "code": pl.String}, orient="row")
    getattr(frame.with_columns(pl.col("time").cum_sum()), f"write_{kind}")(path)
    targets = listed and pl.DataFrame({"time": [11, 13, 40], "host": listed})
    for call in lambda: score(ruleset, path).rows(), lambda: evaluate(ruleset, path, targets, **window).to_dict():
        whole = outcome(call)
        with tiny_chunks(size):
            assert outcome(call) == whole


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(("last", "memory"), [("never,x,B", 1), ("30,x,B,B", 1), ('30,"x\ny",B', 1), ("3,x,B", None)])
def test_an_odd_last_row_gives_the_outcome_of_the_whole(tmp_path, last, memory, skip):
    path = tmp_path / "events.csv"
    path.write_text("time,host,code\n" + "".join(f"{time},x,{'AB'[time % 2]}\n" for time in range(30)) + last)

    def call():
        return b"".join(score_as_csv(twdsl.compile_text(RULES), Input(path, skip_bad_rows=skip)))

    whole = outcome(call)
    with tiny_chunks(4, memory):
        assert outcome(call) == whole


def test_csv_spells_times_as_the_runtime_does():
    times = [-60_000_001, -1, 0, 0, 5_000_000, 59_000_010, 60_000_000, 1_700_000_000_500_000]
    frame = pl.DataFrame({"time": pl.Series(times).cast(pl.Datetime("us", "UTC")), "code": "A"})
    lines = b"".join(score_as_csv(twdsl.compile_text("time time features code rule a = 1s: <A>"), frame)).decode()
    assert [line.split(",")[1] for line in lines.splitlines()[1:]] == list(map(format_time, times))


def test_dates_and_odd_column_names_carry_across_chunks(tmp_path):
    path = tmp_path / "events.parquet"
    dates = ["30/01/2024 10:00", "31/01/2024 10:00", "01/02/2024 10:00", "02/02/2024 10:00", "03/02/2024 10:00"]
    pl.DataFrame({"time": dates, "^co.*$": "x", "code": [*"ABA", None, "B"]}).write_parquet(path)
    ruleset = twdsl.compile_text('time time entity "^co.*$" features code rule a = 3d: <A> * <B>')
    whole = score(ruleset, path)
    with tiny_chunks(2):
        assert score(ruleset, path).rows() == whole.rows()
    assert whole["row"].to_list() == [2, 5]


def test_offsets_as_polars_writes_them_take_the_fast_path():
    good = ["2023-11-14T22:13:20.000000+0000", "2023-11-14 22:13:20-0530", "2023-11-14T22:13:20+01:45"]
    bad = ["2023-11-14T22:13:20+01:4", "2023-11-14T22:13:20+2400", "2023-11-14T22:13:20+01045"]
    assert iso_microseconds(pl.Series(good + bad), True).to_list() == [*map(parse_time, good), None, None, None]


def test_unordered_input_that_cannot_fit_is_refused_before_any_output(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("time,host,code\n1,x,A\n2,x,B\n3,x,B\n4,x,B\n2,x,A\n")
    with tiny_chunks(2), pytest.raises(InputError, match=r"not in time order at row 5.*do not fit"):
        next(score_as_csv(twdsl.compile_text(RULES), path))
