import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import twdsl
import twlearn
from twlearn.learning.preparation import pose_problem, prepare
from twlearn.matching.firings import find_firings
from twlearn.measuring.evaluation import evaluate_timeline
from twlearn.measuring.measures import area, curve
from twlearn.measuring.overlaps import Overlaps
from twlearn.simulation import simulate
from twruntime.errors import InputError

pytest.importorskip("pyspark")

import twlearn.spark

PROBLEM = {
    "time": "time",
    "entity": "switch",
    "features": ["code"],
    "target": "<code=FAILURE>",
    "warning": "20s",
    "monitoring": "8h",
}


@pytest.fixture(scope="module")
def simulation():
    return simulate(switches=20, alarms=40_000, causes=["counted"])


@pytest.fixture(scope="module")
def events(simulation):
    return simulation.events.unique(["switch", "time"], keep="first", maintain_order=True)


@pytest.fixture
def frame(spark, events, tmp_path):
    events.write_parquet(tmp_path / "events.parquet")
    return spark.read.parquet(str(tmp_path / "events.parquet"))


def assert_figures_are_exact(learned, prepared):
    assert learned.ruleset.annotations["learned"] == prepared.span.fields()
    assert learned.ruleset.merge == prepared.problem.merge
    for found, timeline in (learned.training, prepared.training), (learned.held_out, prepared.held_out):
        assert found == evaluate_timeline(learned.ruleset, timeline)
    assert twdsl.compile_text(learned.text).rules[0].annotations["measured"]["on"] == "held_out"


@pytest.mark.parametrize(("most_events", "holdout_by"), [(300_000, "entity"), (10_000, "time")])
def test_the_area_is_near_the_local_learners(frame, events, monkeypatch, most_events, holdout_by):
    monkeypatch.setattr("twlearn.spark.sampling.MOST_EVENTS", most_events)
    monkeypatch.setattr("twlearn.search.sampling._FEWEST_TARGETS", 60)
    options = {**PROBLEM, "holdout_by": holdout_by}
    learned, local = twlearn.spark.learn(frame, **options), twlearn.learn(events, **options)
    assert any("sample" in note for note in learned.notes) == (most_events < len(events))
    assert learned.held_out.area >= 0.95 * local.held_out.area > 0.2
    assert_figures_are_exact(learned, prepare(pose_problem(**PROBLEM), events, None, 0.3, holdout_by))


def test_a_missing_target_is_explained(frame):
    with pytest.raises(InputError, match='close to "failure": "FAILURE"'):
        twlearn.spark.learn(frame, **{**PROBLEM, "target": "<code=failure>"})


@pytest.mark.parametrize(("option", "message"), [({"method": "paper"}, "default method"), ({"holdout": 1}, "share")])
def test_options_that_cannot_be_honoured_are_refused(frame, option, message):
    with pytest.raises(InputError, match=message):
        twlearn.spark.learn(frame, **PROBLEM, **option)


def test_overlaps_of_parts_give_the_curve_of_any_order(events):
    rules = twdsl.compile_text(
        "time time entity switch features code\n"
        "rule a = 1d: <?>{15}\nrule b = 30m: <code=LINK_DOWN>{5}\nrule c = 1h: <code=LINK_DOWN>{2}\n"
        "rule d = 1s: <code=NEVER>"
    )
    halves = events.with_columns(low=pl.col("switch") < "sw10").partition_by("low")
    whole, *parts = (prepare(pose_problem(**PROBLEM, merge=0), each).training for each in (events, *halves))
    overlaps = Overlaps.sum([Overlaps.of(part, find_firings(rules, part.events), 4) for part in parts])
    best, areas = overlaps.best_order(4, len(whole.targets)), []
    for order in best, [0, 1, 2, 3], *(np.random.default_rng(seed).permutation(4).tolist() for seed in range(4)):
        ordered = replace(rules, rules=tuple(rules.rules[place] for place in order))
        expected = curve(whole, find_firings(ordered, whole.events), 4)
        found = overlaps.curve(order, len(whole.targets))
        assert [point.to_dict() for point in found] == [pytest.approx(point.to_dict()) for point in expected]
        areas.append(area(expected))
    assert areas[0] == pytest.approx(max(areas), rel=1e-3)
    assert areas[0] > areas[1]
