"""Random rules and events: every interface fires exactly where the definition says."""

import pytest
from hypothesis import Phase, given, settings
from msgspec.structs import replace

from tests import naive, strategies
from tests.matcher import interfaces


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
