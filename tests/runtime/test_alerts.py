import pytest
from hypothesis import given
from hypothesis import strategies as st

from twruntime.alerts import Alerts
from twruntime.errors import RulesetError
from twruntime.model import Group, Member, Pattern, Rule, Ruleset

RULES = tuple(Rule(f"r{index}", Pattern(0, (Group((Member(()),)),))) for index in range(4))


def alerts(monitoring=10, top=None):
    annotations = {} if top is None else {"operating_point": {"rules": top}}
    return Alerts(Ruleset("t", ("code",), monitoring=monitoring, annotations=annotations, rules=RULES))


def test_an_alert_suppresses_for_exactly_the_monitoring_time():
    admit = alerts().admit
    assert [admit("a", time, 0) for time in (0, 10, 11)] == [True, False, True]


def test_only_a_better_rule_or_another_entity_breaks_the_silence():
    admit = alerts().admit
    assert [admit("a", 0, 1), admit("a", 1, 2), admit("a", 1, 0), admit("b", 1, 2)] == [True, False, True, True]


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 6), st.sets(st.integers(0, 3))), max_size=40),
    st.integers(0, 5),
)
def test_alerts_follow_the_definition(events, top):
    admit = alerts(top=str(top)).admit
    clocks, admitted = {"a": 0, "b": 1000}, []
    for entity, gap, rules in events:
        time = clocks[entity] = clocks[entity] + gap
        for rule in sorted(rules):
            silenced = any(who == entity and when >= time - 10 and by <= rule for who, when, by in admitted)
            expected = rule < top and not silenced
            assert admit(entity, time, rule) == expected
            if expected:
                admitted.append((entity, time, rule))


def test_alerts_need_a_monitoring_time():
    with pytest.raises(RulesetError, match="monitoring time"):
        alerts(monitoring=None)


@pytest.mark.parametrize("top", ["many", "-1", "1.5", ("1", "2")])
def test_an_operating_point_is_a_count(top):
    with pytest.raises(RulesetError, match="operating point"):
        alerts(top=top)
