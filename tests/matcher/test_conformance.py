"""Rules with known firings, through every interface."""

import json

import pytest
from msgspec.structs import replace

import twdsl
from tests import naive
from tests.matcher import interfaces
from twruntime.matching.lowering import Program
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
    """numba takes a second for each rule, so this takes the longest rule of each mix of the kernel's actions.

    Rules differ only in their tables, and all of them run through the same compiled function from Python.
    """
    each = [(Program([rule.pattern]), rule, case) for case in cases for rule in case[0].rules]
    each.sort(key=lambda entry: len(entry[0].steps))
    chosen = {
        frozenset(step[0] for step in program.steps): (rule, case)
        for program, rule, case in each
        if any(name == rule.name for _, name in case[2])
    }
    for rule, (ruleset, events, expected) in chosen.values():
        found = interfaces.jitted_matcher(replace(ruleset, rules=(rule,)), events)
        assert found == [(row, name) for row, name in expected if name == rule.name]
