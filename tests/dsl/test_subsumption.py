from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twdsl
from tests import naive, strategies
from twdsl import subsumption
from twdsl.implication import covers, normal_form, self_blocking_clause
from twdsl.subsumption import find_redundant

EVENTS = [
    dict(zip(strategies.FEATURES, values, strict=True))
    for values in product(["17", "A", "B", None], ["MJ", "MN", None])
]


def pattern(text):
    return twdsl.compile_pattern(twdsl.parse_pattern(text), ["code", "severity"])


@st.composite
def near_match(draw, wanted):
    """Events that pass the pattern's tests in turn, with strays between, so that it often fires."""
    chosen = []
    for group in wanted.groups:
        for test in draw(st.permutations([member.test for member in group.members for _ in range(member.count)])):
            chosen += draw(st.lists(st.sampled_from(EVENTS), max_size=1))
            chosen.append(draw(st.sampled_from([event for event in EVENTS if naive.passes(test, event)])))
    time, sequence = 0, []
    for event in chosen[:10]:
        time += draw(st.sampled_from([0, 0, 1, 2])) * naive.SECOND
        sequence.append((time, event))
    return sequence


def fired(wanted, sequence):
    return {end for end in range(1, len(sequence) + 1) if naive.fires_at_last(wanted, sequence[:end])}


def small_patterns():
    tests = ["<code=A>", "<code=[A,B]>", "<code!=B>", "<code=A, severity=MJ>", "<?,?>"]
    tails = [
        "",
        "{2}",
        *(f" {link} {test}" for link in ("*", ".", "|", "* !<code=B> *", "* !<code!=A> *") for test in tests),
    ]
    clauses = ["", "", " unless <code=B> within 2", " unless <code=[A,B]> within 3"]
    parts = map(st.sampled_from, (["2: ", "3: "], ["", "", "<code=A> * ", "<code=A> . "], tests, tails, clauses))
    return st.tuples(*parts).map("".join).map(pattern)


RULE_LISTS = st.lists(small_patterns() | small_patterns() | strategies.patterns(), min_size=14, max_size=14)


@settings(max_examples=60)
@given(RULE_LISTS, st.data())
def test_what_is_proved_holds_on_events(patterns, data):
    forms = list(map(normal_form, patterns))
    for narrow, form in zip(patterns, forms, strict=True):
        sequence = data.draw(near_match(narrow))
        firings = fired(narrow, sequence)
        assert fired(form, sequence) == firings
        assert self_blocking_clause(narrow) is None or not firings
        for broad, broad_form in zip(patterns, forms, strict=True):
            assert not (firings and covers(broad_form, form)) or firings <= fired(broad, sequence)


@settings(max_examples=40)
@given(RULE_LISTS)
def test_the_index_finds_what_comparing_every_pair_does(patterns):
    forms = list(map(normal_form, patterns))
    found = find_redundant(patterns, [True] * len(patterns))
    assert set(found) == {at for at, form in enumerate(forms) if any(covers(each, form) for each in forms[:at])}
    assert all(earlier < at and covers(forms[earlier], forms[at]) for at, (earlier, _) in found.items())


@pytest.mark.parametrize(
    ("broad", "narrow", "expected"),
    [
        ("1s: <code=A>", "1h: <code=B> * <A,MJ>", True),
        ("1h: <code=A>", "1h: <code=A> * <code=B>", False),
        ("1h: <code=A>", "1h: <code=A> | <code=B>", False),
        ("1h: <code=A> | <code=B>", "1m: <code=B> * <code=C> . <code=A>", True),
        ("1m: <code=A>{2}", "1h: <code=A>{3}", False),
        ("1h: <code=A> | <code=[A,B]>", "1h: <code=A> | <code=B>", True),
        ("1h: <code=[A,B]> | <code=[A,C]> | <code=D>", "1h: <code=A> | <code=D>{2}", False),
        ("1h: <code=A> . <code=B>", "1h: <code=A> * <code=B>", False),
        ("1h: <code=A> * !<code=C> * <code=B>", "1h: <code=A> * !<code=[C,D]> * <code=B>", True),
        ("1h: <code=A> * !<code=[C,D]> * <code=B>", "1h: <code=A> * !<code=C> * <code=B>", False),
        ("1h: <code=A> unless <code=C> within 1h", "1h: <code=A> unless <code=C> within 2h", True),
        ("1h: <code=A> unless <code=C> within 2h", "1h: <code=A> unless <code=C> within 1h", False),
    ],
)
def test_covering(broad, narrow, expected):
    assert covers(normal_form(pattern(broad)), normal_form(pattern(narrow))) == expected


def test_a_silent_rule_does_not_stand_in_for_one_that_alerts():
    patterns = [pattern("1h: <code=A>"), pattern("1h: <code=A>{2}")]
    assert find_redundant(patterns, [False, True]) == {}
    assert find_redundant(patterns, [False, False]) == {1: (0, False)}


@pytest.mark.parametrize(
    "shape", ["1h: <code=A> * <code=c{}>", "{}: <code=A>{{2}}", "1: <?,?> unless <code=c{}> within 1"]
)
def test_similar_rules_are_not_compared_in_pairs(shape, monkeypatch):
    proofs = []
    monkeypatch.setattr(subsumption, "covers", lambda *pair: proofs.append(pair) or covers(*pair))
    assert find_redundant([pattern(shape.format(number)) for number in range(300)], [True] * 300) == {}
    assert len(proofs) < 300
