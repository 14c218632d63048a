import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twlearn.baselines import BASELINES, CHEAP_BASELINES, UnavailableError, boosting
from twlearn.baselines.fitted import curve_at
from twlearn.measuring.measures import area, measure
from twlearn.problem.loading import load_timeline
from twruntime.durations import SECOND
from twruntime.model import Ruleset

PROBLEM = Ruleset("time", ("code",), ("host",), warning=SECOND, monitoring=32 * SECOND)
ROWS = st.lists(
    st.tuples(st.integers(0, 150), st.sampled_from("ab"), st.sampled_from(["X", "Y", "Z", None])),
    min_size=1,
    max_size=25,
)


def timeline_of(rows, targets=((100, "a"),)):
    events = pl.DataFrame(rows, schema={"time": pl.Int64, "host": pl.String, "code": pl.String}, orient="row")
    return load_timeline(PROBLEM, events, pl.DataFrame(targets, schema=["time", "host"], orient="row"), ["code"])


def episodes(harmless, warning, count=40):
    """Runs of codes a second apart, far from each other. A target follows each run of `warning`."""
    runs = [(1000 * place, warning if place % 2 else harmless) for place in range(2 * count)]
    rows = [(start + step, "a", code) for start, run in runs for step, code in enumerate(run)]
    return timeline_of(rows, [(start + 20, "a") for start, _ in runs[1::2]])


@settings(max_examples=40)
@given(ROWS)
def test_feature_table_equals_counting_by_hand(rows):
    events, values = timeline_of(rows).events, ["Y", "X"]
    ordered = [
        (time / SECOND, host, events.columns["code"].values[code])
        for time, host, code in zip(events.times, events.entities.codes, events.columns["code"].codes, strict=True)
    ]
    expected = []
    for place, (now, host, code) in enumerate(ordered):
        row = [values.index(code) if code in values else np.nan]
        for kind in ["X", "Y", "Z", None], ["Y"], ["X"]:
            ages = [now - time for time, other, value in ordered[:place] if other == host and value in kind]
            row += [sum(age <= window for age in ages) + (code in kind) for window in (1, 8, 64)]
            row.append(min(ages, default=np.nan))
        expected.append(row)
    np.testing.assert_array_equal(boosting.feature_table(events, {"code": values}, 32 * SECOND), expected)


@settings(max_examples=40)
@given(ROWS, st.randoms())
def test_curve_at_equals_measuring_each_cut_off(rows, random):
    timeline = timeline_of(rows)
    scores, cut_offs = np.array([random.randrange(6) for _ in rows]), np.array([4, 3, 1])
    assert curve_at(timeline, scores, cut_offs) == [measure(timeline, np.flatnonzero(scores >= at)) for at in cut_offs]


def test_count_thresholds_find_a_burst():
    fitted = BASELINES["count thresholds"](episodes("XX", "XXX"), PROBLEM, 0)
    assert area(fitted.curve(episodes("YY", "YYY"))) == 1
    assert area(fitted.curve(episodes("YYY", "YY"))) == 0


def test_best_event_type_is_chosen_in_training_and_known_by_its_text():
    fitted = BASELINES["best event type"](episodes("X", "XY"), PROBLEM, 0)
    assert fitted.description == "<code=Y>"
    assert area(fitted.curve(episodes("ZWX", "Y"))) == 1
    assert area(fitted.curve(episodes("Y", "X"))) == 0


@pytest.mark.parametrize("name", CHEAP_BASELINES)
def test_cheap_baselines_bear_training_data_without_a_precursor(name):
    timeline = timeline_of([(0, "a", "X")])
    assert area(CHEAP_BASELINES[name](timeline, PROBLEM, 0).curve(timeline)) == 0


def test_lightgbm_learns_an_order_and_carries_it_to_other_codes(monkeypatch):
    pytest.importorskip("lightgbm")
    monkeypatch.setattr(boosting, "thread_count", lambda: 1)
    fitted = BASELINES["LightGBM"](episodes("YX", "XY"), PROBLEM, 0)
    assert area(fitted.curve(episodes("YX", "XY", count=9))) == 1
    assert area(fitted.curve(episodes("XY", "YX", count=9))) <= 0.5


def test_missing_lightgbm_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(UnavailableError, match="pip install lightgbm"):
        BASELINES["LightGBM"](episodes("X", "Y"), PROBLEM, 0)


def test_too_large_a_table_is_refused(monkeypatch):
    monkeypatch.setattr(boosting, "_MOST_TABLE_BYTES", 100)
    with pytest.raises(UnavailableError, match="fewer events"):
        boosting.feature_table(episodes("X", "Y").events, {"code": ["X"]}, SECOND)
