import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import naive_measures as naive
from tests.naive_measures import make_timeline, timelines
from twlearn.matching.firings import Firings
from twlearn.measuring import measures
from twlearn.measuring.measures import LeadTimes, Measures, measure
from twruntime.durations import MAX_DURATION


def everywhere(timeline):
    return np.arange(len(timeline.events))


def draw_predictions(data, timeline):
    return np.array([index for index in everywhere(timeline) if data.draw(st.booleans())], np.int64)


@given(timelines(), st.data())
def test_measure_equals_the_definition(timeline, data):
    predictions = draw_predictions(data, timeline)
    assert measure(timeline, predictions).to_dict() == naive.measures_on(timeline, predictions)


@settings(max_examples=200)
@given(timelines(), st.integers(0, 5), st.randoms(use_true_random=True))
def test_curve_and_area_equal_the_definition(timeline, n_rules, random):
    fired = [(event, rule) for event in everywhere(timeline) for rule in range(n_rules) if random.random() < 0.25]
    curve = measures.curve(timeline, Firings(*np.array(fired, np.int64).reshape(-1, 2).T), n_rules)
    expected = [naive.measures_on(timeline, [event for event, rule in fired if rule <= k]) for k in range(n_rules)]
    assert [point.to_dict() for point in curve] == expected
    assert measures.area(curve) == pytest.approx(naive.area(expected))


@given(timelines(), st.data())
def test_lead_times_equal_the_definition(timeline, data):
    predictions = draw_predictions(data, timeline)
    leads = naive.leads(naive.judged_pairs(timeline, predictions), *naive.problem_of(timeline))
    expected = LeadTimes(*map(round, np.quantile(leads, [0.25, 0.5, 0.75]))) if leads else None
    assert measures.lead_times(timeline, predictions) == expected


@given(timelines())
def test_naive_predictors_and_ceiling_equal_the_definition(timeline):
    events = naive.pairs(timeline.events.entities.codes, timeline.events.times)
    after_targets = []
    for entity, time in naive.pairs(timeline.target_rows.entities, timeline.target_rows.times):
        soon = [
            i for i, event in enumerate(events) if event[0] == entity and 0 <= event[1] - time <= timeline.monitoring
        ]
        after_targets += soon[:1]
    every_event = naive.measures_on(timeline, everywhere(timeline))
    assert {name: point.to_dict() for name, point in measures.naive_predictors(timeline).items()} == {
        "every event": every_event,
        "a target just happened": naive.measures_on(timeline, after_targets),
    }
    assert measures.recall_ceiling(timeline) == every_event["recall"]


@pytest.mark.parametrize(("time", "predicted"), [(89, 0), (90, 1), (98, 1), (99, 0)])
def test_the_prediction_period_includes_both_ends(time, predicted):
    timeline = make_timeline([(0, time)], [(0, 100)], warning=2, monitoring=10)
    assert measure(timeline, everywhere(timeline)) == Measures(1, predicted, predicted, 1 - predicted, 1 - predicted)


@pytest.mark.parametrize(
    ("second", "discounted"), [((0, 0), 1), ((0, 9), 1.9), ((0, 10), 2), ((0, 11), 2), ((1, 0), 2)]
)
def test_false_predictions_are_discounted_only_where_they_overlap_on_one_entity(second, discounted):
    timeline = make_timeline([(0, 0), second], [], warning=2, monitoring=10)
    assert measure(timeline, everywhere(timeline)).discounted_false_predictions == discounted


def test_the_longest_monitoring_time_does_not_overflow_over_many_entities():
    timeline = make_timeline([(entity, 0) for entity in range(4_000)], [], warning=1, monitoring=MAX_DURATION)
    assert measure(timeline, everywhere(timeline)).discounted_false_predictions == pytest.approx(4_000)


def test_zero_over_zero_is_none():
    assert list(Measures(0, 0, 0, 0, 0.0).to_dict().values()) == [0] * 5 + [None] * 4


def test_area_takes_the_best_precision_at_or_beyond_each_recall():
    curve = [Measures(10, 1, 1, 3, 3.0), Measures(10, 3, 3, 3, 3.0), Measures(10, 5, 5, 15, 15.0)]
    assert measures.area(curve) == pytest.approx(0.3 * 0.5 + 0.2 * 0.25)
