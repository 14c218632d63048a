import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twdsl
from tests import naive_measures as naive
from tests.naive_measures import make_timeline, timelines
from twlearn.matching.firings import find_firings
from twlearn.measuring.evaluation import evaluate, evaluate_tally, evaluate_timeline
from twlearn.measuring.tally import Tally
from twruntime.alerts import Alerts
from twruntime.errors import TimeweaverWarning
from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset

RULES = """
time t entity host features code target <code=FAIL> warning 2s monitoring 10s
rule hot = 0: <code=HOT>
rule warm = 0: <code=WARM>
"""


def single_event_rules(value_sets, monitoring, deployed=None):
    """Rule `k` fires at each event whose code is in `value_sets[k]`."""
    tests = [(Condition("code", tuple(sorted(values))),) for values in value_sets]
    rules = tuple(Rule(f"r{k}", Pattern(0, (Group((Member(test),)),))) for k, test in enumerate(tests))
    annotations = {} if deployed is None else {"operating_point": {"rules": str(deployed)}}
    return Ruleset("t", ("code",), ("host",), monitoring=monitoring, annotations=annotations, rules=rules)


def firings_of(value_sets, timeline):
    codes = enumerate(timeline.events.columns["code"].codes)
    return [(event, k) for event, code in codes for k, values in enumerate(value_sets) if "abc"[code] in values]


def runtime_alerts(value_sets, timeline, deployed=None):
    alerts, events = Alerts(single_event_rules(value_sets, timeline.monitoring, deployed)), timeline.events
    entities, times = events.entities.codes.tolist(), events.times.tolist()
    return [event for event, k in firings_of(value_sets, timeline) if alerts.admit(entities[event], times[event], k)]


@given(
    timelines(),
    st.lists(st.sets(st.sampled_from("abcz"), min_size=1, max_size=2), max_size=4),
    st.none() | st.integers(0, 5),
)
def test_evaluation_equals_the_definitions_and_the_runtime_alerts(timeline, value_sets, deployed):
    evaluation = evaluate_timeline(single_event_rules(value_sets, timeline.monitoring, deployed), timeline)
    assert len(evaluation.curve) == len(evaluation.rules) == len(value_sets)
    fired = firings_of(value_sets, timeline)
    for k, (point, rule) in enumerate(zip(evaluation.curve, evaluation.rules, strict=True)):
        assert point.to_dict() == naive.measures_on(timeline, [event for event, index in fired if index <= k])
        assert rule.measures.to_dict() == naive.measures_on(timeline, [event for event, index in fired if index == k])
        alone = runtime_alerts([value_sets[k]], timeline)
        assert rule.probability == naive.measures_on(timeline, alone)["simple_precision"]
    alerts = runtime_alerts(value_sets, timeline, deployed)
    assert evaluation.alerts.measures.to_dict() == naive.measures_on(timeline, alerts)
    assert json.loads(json.dumps(evaluation.to_dict(), allow_nan=False)) == evaluation.to_dict()


@pytest.mark.parametrize(
    ("time", "codes", "alerts"), [(10, [0, 0], 1), (11, [0, 0], 2), (5, [0, 1], 1), (5, [1, 0], 2)]
)
def test_an_alert_silences_its_own_and_worse_rules_for_the_monitoring_time(time, codes, alerts):
    timeline = make_timeline([(0, 0), (0, time)], [], warning=2, monitoring=10, codes=codes)
    assert evaluate_timeline(single_event_rules("ab", 10), timeline).alerts.measures.predictions == alerts


@pytest.mark.parametrize(("last_event", "last_target", "unsure"), [(9, 5, 1), (10, 5, 0), (5, 9, 1), (5, 10, 0)])
def test_a_false_prediction_is_sure_once_the_data_outlasts_its_monitoring_time(last_event, last_target, unsure):
    timeline = make_timeline([(0, 0), (1, last_event)], [(2, last_target)], warning=2, monitoring=10, codes=[0, 1])
    assert evaluate_timeline(single_event_rules("a", 10), timeline).unsure_false_predictions == unsure


@given(timelines(), st.lists(st.sets(st.sampled_from("abcz"), min_size=1, max_size=2), max_size=3))
def test_the_tallies_of_entities_add_up_to_the_whole(timeline, value_sets):
    ruleset, codes, tallies = single_event_rules(value_sets, timeline.monitoring, 2), timeline.events.entities.codes, []
    for entity in range(codes.max(initial=0) + 1):
        own = np.flatnonzero(codes == entity)
        part = replace(timeline, events=timeline.events.take(own), judged=timeline.judged[own])
        tallies.append(Tally.of(ruleset, part, find_firings(ruleset, part.events)))
    added = evaluate_tally(ruleset, timeline, Tally.sum(tallies, timeline.monitoring))
    assert added == evaluate_timeline(ruleset, timeline)


def test_a_case_worked_by_hand():
    rows = [
        (0, "a", "HOT"),
        (4, "a", "HOT"),
        (8, "a", "FAIL"),
        (100, "b", "WARM"),
        (104, "b", "FAIL"),
        (200, "c", "FAIL"),
        (43_195, "b", "WARM"),
        (43_200, "b", "WARM"),
    ]
    frame = pl.DataFrame(rows, schema=["t", "host", "code"], orient="row")
    result = evaluate(twdsl.compile_text(RULES), frame).to_dict()
    assert [(point["rule"], point["recall"], point["reduced_precision"]) for point in result["curve"]] == [
        ("hot", 1 / 3, 1),
        ("warm", 2 / 3, 2 / 3.5),
    ]
    assert result["area"] == pytest.approx(1 / 3 + 1 / 3 * 2 / 3.5)
    assert result["recall_ceiling"] == 2 / 3
    assert result["lead_time_seconds"] == {"lower_quartile": 5, "median": 6, "upper_quartile": 7}
    assert [rule["probability"] for rule in result["rules"]] == [1, 0.5]
    assert (result["alerts"]["count"], result["alerts"]["per_day"]) == (3, 6)
    assert result["unsure_false_predictions"] == 2


def test_without_targets_recall_is_null_and_a_warning_shows_the_values():
    frame = pl.DataFrame({"t": [1], "host": ["a"], "code": ["fail"]})
    with pytest.warns(TimeweaverWarning, match='close to "FAIL": "fail"'):
        evaluation = evaluate(twdsl.compile_text(RULES), frame)
    assert [(point.recall, point.reduced_precision) for point in evaluation.curve] == [(None, None)] * 2
    assert (evaluation.area, evaluation.recall_ceiling, evaluation.lead_times) == (0, None, None)
