import polars as pl
import pytest
from msgspec.structs import replace

import twdsl
import twlearn
from twlearn.simulation import CAUSES, simulate


@pytest.fixture(scope="module")
def simulation():
    return simulate()


def last_point(ruleset, events):
    return twlearn.evaluate(ruleset, events).curve[-1]


def test_default_log_has_the_size_of_the_papers(simulation):
    events = simulation.events
    assert events.columns == ["time", "switch", "device", "code", "severity"]
    assert (events.height, events["switch"].n_unique()) == (110_000, 55)
    assert 1_100 < events.filter(code="FAILURE").height < 1_300
    assert events["time"].is_sorted()


@pytest.mark.parametrize("alarms", [1, 2, 300, 5_001])
def test_count_of_alarms_is_exact(alarms):
    assert simulate(3, alarms).events.height == alarms


def test_seed_decides_the_log():
    first, again, other = (simulate(5, 5_000, seed).events for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_a_third_of_failures_have_no_precursor(simulation):
    point = last_point(twdsl.compile_text(simulation.rules), simulation.events)
    assert 0.62 < point.recall < 0.72
    assert 0.7 < point.reduced_precision < 0.9


@pytest.mark.parametrize("cause", CAUSES)
def test_a_cause_planted_alone_usually_leads_to_failure(cause):
    events, rules = simulate(causes=[cause])
    ruleset = twdsl.compile_text(rules)
    assert [rule.name for rule in ruleset.rules] == [cause]
    point = last_point(ruleset, events)
    assert 0.6 < point.recall < 0.75
    assert 0.6 < point.reduced_precision < 0.97


@pytest.mark.parametrize(
    "loosened",
    [
        "10m: <code=CLOCK_DRIFT> | <code=SYNC_LOSS> | <code=FRAME_SLIP>",
        "2h: <code=CLOCK_DRIFT> * <code=SYNC_LOSS> * <code=FRAME_SLIP>",
        "15m: <code=VOLTAGE_LOW> | <code=FAN_SLOW>",
        "30m: <code=LINK_DOWN>{4}",
        "5m: <code=PARITY_ERROR> * <code=RESET>",
        "20m: <code=OVERHEAT> * <code=THROTTLED>",
    ],
)
def test_look_alikes_spoil_a_loosened_rule(simulation, loosened):
    ruleset = twdsl.compile_text(f"{simulation.rules}rule loosened = {loosened}")
    assert last_point(replace(ruleset, rules=ruleset.rules[-1:]), simulation.events).reduced_precision < 0.55


def test_without_causes_the_codes_still_occur_and_predict_nothing(simulation):
    events, rules = simulate(causes=[])
    assert twdsl.compile_text(rules).rules == ()
    assert set(events["code"]) == set(simulation.events["code"])
    assert last_point(twdsl.compile_text(simulation.rules), events).recall < 0.02


def test_alarms_come_in_bursts(simulation):
    gaps = simulation.events.select(pl.col("time").diff().over("switch").dt.total_seconds())["time"]
    assert (gaps < 120).mean() > 0.25  # Alarms at random times would give 0.014.


def test_unknown_cause_is_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"sorted.*ordered, unordered"):
        simulate(causes=["sorted"])
