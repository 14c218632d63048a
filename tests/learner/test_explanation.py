"""Explanations agree with the definition of a firing."""

from itertools import accumulate

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import twdsl
from tests import naive, strategies
from twlearn.explanation.progress import attempt_at, closest_rule, matched_events
from twlearn.problem.loading import load_timeline
from twruntime.model import Group, Member, Pattern, Rule

SECOND = naive.SECOND
HEAD = "time time  features code  target <X>  warning 10s  monitoring 100s\n"


@st.composite
def rings(draw):
    """Counts that the kernel keeps in a ring, with every kind of link on either side."""
    links = st.one_of(st.sampled_from([{}, {"adjacent": True}]), st.builds(dict, absent=strategies.event_tests))
    first, *later = [(Member(draw(strategies.event_tests), n),) for n in draw(st.permutations([4, 1]))]
    return Pattern(20 * SECOND, (Group(first), *(Group(members, **draw(links)) for members in later)))


@st.composite
def cases(draw):
    ruleset, events = draw(strategies.rulesets()), draw(strategies.events())
    ruleset = replace(ruleset, rules=(*ruleset.rules, Rule("ring", draw(rings()))))
    frame = pl.DataFrame(events, schema_overrides={"code": pl.String, "severity": pl.String})
    timeline = load_timeline(ruleset, frame, columns=ruleset.features)
    return ruleset, events, timeline, [events[row - 1] for row in timeline.events.rows]


def is_match(pattern, ordered, chosen):
    places = [0, *accumulate(sum(member.count for member in group.members) for group in pattern.groups)]
    for group, start, stop in zip(pattern.groups, places, places[1:], strict=False):
        tests = [member.test for member in group.members for _ in range(member.count)]
        between = ordered[chosen[start - 1] + 1 : chosen[start]] if start else []
        forbidden = () if group.adjacent else group.absent
        if forbidden is not None and any(naive.passes(forbidden, event) for event in between):
            return False
        if not naive.can_assign(tests, [ordered[index] for index in chosen[start:stop]]):
            return False
    span = (ordered[chosen[-1]]["time"] - ordered[chosen[0]]["time"]) * SECOND
    return list(chosen) == sorted(set(chosen)) and len(chosen) == places[-1] and span <= pattern.duration


def check_reason(attempt, pattern, ordered):
    chosen, unlinked = attempt.events, replace(pattern, groups=tuple(Group(each.members) for each in pattern.groups))
    if attempt.reason in {"fired", "unless", "too_early", "too_late"}:
        assert is_match(pattern, ordered, chosen)
    elif attempt.reason in {"not_adjacent", "forbidden"}:
        assert is_match(unlinked, ordered, chosen) and not is_match(pattern, ordered, chosen)
        assert chosen[0] < attempt.blocker < chosen[-1]
    elif attempt.reason == "too_slow":
        assert attempt.by > 0 and is_match(replace(unlinked, duration=pattern.duration + attempt.by), ordered, chosen)
    else:
        assert len(chosen) < attempt.needed


@settings(max_examples=50, deadline=None, derandomize=True)
@given(cases())
def test_every_firing_has_a_witness_and_every_other_event_a_reason(case):
    ruleset, events, timeline, ordered = case
    fired = set(naive.firings(ruleset, events))
    for index, row in enumerate(timeline.events.rows):
        for rule in ruleset.rules:
            chosen = matched_events(rule.pattern, timeline.events, index)
            attempt = attempt_at(rule, timeline.events, index)
            assert (chosen is not None) == (attempt.reason == "fired") == ((row, rule.name) in fired)
            check_reason(attempt, rule.pattern, ordered)
            if chosen:
                assert chosen[-1] == index and is_match(rule.pattern, ordered, chosen)
                assert len({naive.entity_of(ruleset, ordered[each]) for each in chosen}) == 1


@settings(max_examples=50, deadline=None, derandomize=True)
@given(cases())
def test_a_rule_fired_for_exactly_the_targets_that_it_predicts(case):
    ruleset, events, timeline, ordered = case
    for rule in ruleset.rules:
        alone = replace(ruleset, rules=(rule,))
        attempts = [closest_rule(alone, timeline, target) for target in range(len(timeline.targets))]
        [(predicted, _, _)] = naive.prediction_counts(alone, events, naive.firings(alone, events))
        assert sum(attempt.reason == "fired" for attempt in attempts) == predicted
        for attempt in attempts:
            if attempt.rule:
                check_reason(attempt, rule.pattern, ordered)


def closest(rules, events):
    """`events` are like `A950`, and the target is at 1000."""
    ruleset = twdsl.compile_text(HEAD + rules)
    frame = pl.DataFrame([{"time": int(each[1:]), "code": each[0]} for each in [*events.split(), "X1000"]])
    return closest_rule(ruleset, load_timeline(ruleset, frame), 0)


@pytest.mark.parametrize(
    ("pattern", "events", "reason", "text"),
    [
        ("20: <A> * <B>", "A980 B990", "fired", "It fired 10 seconds before the target."),
        ("20: <A> * <B>", "A980 B991", "too_late", "1 second too late"),
        ("20: <A> * <B>", "A880 B899", "too_early", "1 second too early"),
        ("20: <A> * <B>", "A899", "no_events", "no events at all"),
        ("20: <A> * <B>", "C950", "missing_step", "never began: it needs an event where code is A"),
        ("20: <A> * <B>{3}", "A940 B950", "missing_step", "2 of its 4 events, and still needed 2 events where code"),
        ("20: <A> * <B>", "A910 A925 B950", "too_slow", "took 25 seconds, which is 5 seconds more"),
        ("20: <A> . <B>", "A940 C945 B950", "not_adjacent", "another event came between steps 1 and 2"),
        ("20: <A> * !<C> * <B>", "A940 C945 B950", "forbidden", "an event where code is C came between"),
        ("20: <A> unless <C> within 1h", "C5 A950", "unless", "15 minutes 45 seconds earlier"),
    ],
)
def test_what_stopped_a_rule(pattern, events, reason, text):
    attempt = closest(f"rule r = {pattern}", events)
    assert attempt.reason == reason and text in attempt.text


def test_the_rule_that_got_furthest_is_the_closest():
    assert closest("rule far = 20: <A> * <B>{3}  rule near = 20: <A> * <C>", "A950").rule == "near"
    assert closest("", "A950").reason == "no_rules"


@pytest.mark.parametrize(("count", "reason"), [(999, "missing_step"), (1000, "fired")])
def test_large_counts(count, reason):
    attempt = closest("rule r = 20: <A>{1000}", "A950 " * count)
    assert (attempt.reason, attempt.events) == (reason, tuple(range(count)))


@pytest.mark.parametrize(
    ("events", "reason", "matched"),
    [
        ("A950 " * 999 + "C951", "missing_step", range(1000)),
        ("A910 " * 500 + "A950 " * 999 + "C951", "too_slow", range(499, 1500)),
        ("A910 " * 500 + "A950 " * 1000 + "C951", "fired", range(500, 1501)),
    ],
    ids=["missing", "slow", "fired"],
)
def test_a_large_count_in_a_group(events, reason, matched):
    attempt = closest("rule r = 20: <A>{1000} | <C>", events)
    assert (attempt.reason, attempt.events) == (reason, tuple(matched))
