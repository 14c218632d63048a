"""Random rules and events: every interface fires exactly where the definition says."""

import inspect
from unittest.mock import patch

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests import naive, strategies
from tests.matcher import interfaces
from twlearn import ordering


@pytest.mark.filterwarnings("ignore::twruntime.TimeweaverWarning")  # Some examples hold no target.
@settings(max_examples=200)
@given(strategies.rulesets(), strategies.events())
def test_interfaces_agree_with_the_definition(ruleset, events):
    expected = naive.firings(ruleset, events)
    for interface in interfaces.INTERFACES:
        assert interface(ruleset, events) == expected, interface.__name__
    assert interfaces.evaluated_counts(ruleset, events) == naive.prediction_counts(ruleset, events, expected)


@settings(max_examples=4, phases=[Phase.generate])
@given(strategies.rulesets(), strategies.events())
def test_matcher_from_jitted_code_agrees_with_the_definition(ruleset, events):
    ruleset = replace(ruleset, rules=ruleset.rules[:2])
    assert interfaces.jitted_matcher(ruleset, events) == naive.firings(ruleset, events)


@settings(max_examples=150)
@given(strategies.rulesets(), strategies.events(), st.booleans(), st.sampled_from([1 << 61, 10**8]))
def test_parts_batches_and_a_clock_that_starts_again_change_nothing(ruleset, events, in_time_order, clock_limit):
    if in_time_order:
        events = sorted(events, key=lambda event: event[ruleset.time])
    with (
        patch.multiple("twlearn.matching.firings", _EVENTS_PER_THREAD=2, _FIRINGS_PER_BATCH=1, thread_count=lambda: 5),
        patch("twlearn.ordering._CLOCK_LIMIT", clock_limit),
        patch("twlearn.ordering._fold", inspect.unwrap(ordering._fold)),
        patch("twruntime.matching.scan._PLAN_ROOM", 0),
    ):
        assert interfaces.score(ruleset, events) == naive.firings(ruleset, events)
