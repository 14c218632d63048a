"""The edges of the semantics and of the limits, through every interface."""

import random

import pytest

import twdsl
import twruntime
from tests import naive
from tests.matcher.interfaces import INTERFACES
from twruntime.validation import MAX_PATTERN_STATES

START = 1_700_000_000_000_000  # A time of this magnitude counts microseconds.

every_interface = pytest.mark.parametrize("interface", INTERFACES)


def ruleset_of(pattern):
    return twdsl.compile_text(f"time time\nfeatures code\nrule only = {pattern}")


def events_of(codes, offsets):
    return [{"time": START + offset, "code": code} for code, offset in zip(codes, offsets, strict=True)]


def rows(firings):
    return [row for row, _ in firings]


@every_interface
@pytest.mark.parametrize(
    ("pattern", "codes", "offsets", "expected"),
    [
        ("1s: <A> * <B>", "ABB", [0, 1_000_000, 1_000_001], [2]),
        ("0: <A> * <B>", "BAB", [0, 0, 0], [3]),
        ("1s: <A> * <B>", "BA", [1, 0], [1]),
        ("0: <B> unless <A> within 1s", "ABB", [0, 1_000_000, 1_000_001], [3]),
        ("0: <A> unless <A> within 0", "AA", [0, 0], [1]),
        ("1s: <A> . <B>", "AxBAB", range(5), [5]),
        ("1s: <A> . <B>", ["A", None, "B"], range(3), []),
        ("1s: <A> * !<C> * <B>", "ABCBAB", range(6), [2, 6]),
        ("1s: <A> * !<?> * <B>", "ABB", range(3), [2]),
        ("1s: <?> | <A>", "AB", range(2), [2]),
        ("1s: <A> * <A>", "A", [0], []),
        ("0: <code!=A>", ["A", None, "B"], range(3), [2, 3]),
    ],
)
def test_edge_of_the_semantics(interface, pattern, codes, offsets, expected):
    ruleset, events = ruleset_of(pattern), events_of(codes, offsets)
    assert rows(interface(ruleset, events)) == rows(naive.firings(ruleset, events, unit=1)) == expected


@every_interface
def test_count_of_a_thousand(interface):
    # The pause keeps any thousand events that straddle it from fitting in the duration.
    offsets = [1000 * index + (index >= 1200) for index in range(2300)]
    found = interface(ruleset_of("999ms: <A>{1000}"), events_of("A" * 2300, offsets))
    assert rows(found) == [*range(1000, 1201), *range(2200, 2301)]


@every_interface
@pytest.mark.parametrize("pattern", ["<B> . <A>{5} . <B>", "<A>{4} * !<B> * <A>{4}", "<A>{4} . <[A,B]>{4} * <B>"])
def test_long_counts_between_links(interface, pattern):
    ruleset = ruleset_of(f"10ms: {pattern}")
    events = events_of(random.Random(0).choices("AAAABBx", k=200), range(0, 200_000, 1000))
    expected = naive.firings(ruleset, events, unit=1)
    assert expected
    assert interface(ruleset, events) == expected


@every_interface
def test_group_of_eight_overlapping_tests(interface):
    codes = "ABCDEFGH"
    ruleset = ruleset_of("9ms: " + " | ".join(f"<[{code},{codes[place - 1]}]>" for place, code in enumerate(codes)))
    events = events_of(random.Random(0).choices(codes + "x", k=80), range(0, 80_000, 1000))
    expected = naive.firings(ruleset, events, unit=1)
    assert 10 < len(expected) < 70
    assert interface(ruleset, events) == expected


def test_count_at_the_state_limit_runs():
    monitor = twruntime.Monitor(ruleset_of(f"0: <A>{{{MAX_PATTERN_STATES}}}"))
    fired = [bool(monitor.push({"time": 0, "code": "A"})) for _ in range(MAX_PATTERN_STATES)]
    assert fired.index(True) == MAX_PATTERN_STATES - 1


@pytest.mark.parametrize(
    "groups",
    [
        f"<A>{{{MAX_PATTERN_STATES + 1}}}",
        "<A>{999999999}",
        "<A>{200} | <B>{200}",
        "|".join(map("<{}>".format, range(60))),
    ],
    ids=["one too many", "huge count", "two counts", "sixty tests"],
)
def test_pattern_past_the_state_limit_is_refused(groups):
    with pytest.raises(twruntime.TimeweaverError, match="limit"):
        ruleset_of(f"1h: {groups}")
    with pytest.raises(twruntime.TimeweaverError, match="limit"):
        twdsl.compile_matcher(twdsl.parse_pattern(f"1h: {groups}"), ["code"])
