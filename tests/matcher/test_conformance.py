"""Rules with known firings, through every interface."""

import json

import pytest
from msgspec.structs import replace

import twdsl
from tests import naive
from tests.matcher import interfaces
from twruntime.model import Condition


@pytest.fixture(scope="module")
def cases(shared):
    cases = [
        (
            twdsl.compile_text(case["ruleset"]),
            [dict(zip(case["columns"], event, strict=True)) for event in case["events"]],
            sorted((row, name) for name, rows in case["firing_rows"].items() for row in rows),
        )
        for case in json.loads((shared / "conformance.json").read_text())
    ]
    assert sum(len(ruleset.rules) for ruleset, _, _ in cases) >= 600
    return cases


@pytest.mark.parametrize("interface", [naive.firings, *interfaces.INTERFACES])
def test_interface_gives_the_known_firings(cases, interface):
    for ruleset, events, expected in cases:
        assert interface(ruleset, events) == expected


def test_evaluate_counts_the_known_firings(cases):
    for ruleset, events, expected in cases:
        problem = replace(ruleset, target=(Condition("code", ("17",)), Condition("device", ("A",))))
        assert interfaces.evaluated_counts(problem, events) == naive.prediction_counts(problem, events, expected)


def test_twrun_as_a_process(cases):
    ruleset, events, expected = cases[0]
    assert interfaces.twrun_process(ruleset, events) == expected


def test_matcher_from_jitted_code(cases):
    """numba compiles twice for each rule, so this takes a few. All run through the same function from Python."""
    for ruleset, events, expected in cases[:2]:
        rules = ruleset.rules[:5]
        names = {rule.name for rule in rules}
        found = interfaces.jitted_matcher(replace(ruleset, rules=rules), events)
        assert found == [(row, name) for row, name in expected if name in names]
