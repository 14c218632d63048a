"""Tests beside the rules: their syntax, and `timeweaver test`."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twdsl
import twruntime
from twcli.main import main
from twdsl.annotating import annotate_rules
from twdsl.testing import run_tests

EXAMPLES = sorted(Path(__file__).parents[2].glob("rulesets/*.tw"))
HEAD = "time t\nentity host\nfeatures code, level\nrule r = 1m: <code=A>{2}\n"
TOKENS = re.split(
    " ", 'test test for r { 0 < A , ? > { 2 } on fires fires 1.5m < code = "#" > on on } test b for r { }'
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_example_rule_has_tests_that_pass(path):
    report = twdsl.test(path)
    assert report.passed and not report.untested


@pytest.mark.parametrize(
    ("events", "differences"),
    [
        ("0 <A,?> 60 <code=A> fires 121 <code=A>", []),
        ('0 <code=" A ">{2} fires', []),
        ("5 <code=A> on a 0 <code=A> on b 6 <level=A> on a 7 <code=A> on b fires", []),
        ("0 <code=A> 61 <code=A> fires", ["missing-firing"]),
        ("0 <code=A> fires 1 <code=A>", ["missing-firing", "unexpected-firing"]),
        ("0 <code=A>{3} fires", ["unexpected-firing"]),
    ],
)
def test_a_rule_fires_at_the_marked_events_only(events, differences):
    [outcome] = run_tests(twdsl.parse(f"{HEAD}test t for r {{ {events} }}")).outcomes
    assert [difference.name for difference in outcome.differences] == differences


@pytest.mark.parametrize(
    ("event", "name"), [("0 <cod=A>", "unknown-feature"), ("<code=A>", "bad-event"), ("0 <A>", "wrong-entry-count")]
)
def test_a_bad_event_is_a_diagnostic(event, name):
    with pytest.raises(twdsl.SourceError, match=rf"<text>:5:\d+: error\[{name}\]"):
        twdsl.compile_text(f"{HEAD}test t for r {{ {event} }}")


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.sampled_from([" ", " ", "\n", "\n\n", " #c\n", "\n#d\n#e\n"]), min_size=40, max_size=40))
def test_layout_means_nothing_and_every_comment_survives(gaps):
    text = "".join(token + gap for token, gap in zip(TOKENS, gaps, strict=False))
    document = twdsl.parse(text)
    printed = twdsl.format_document(document)
    assert twdsl.parse(printed) == document
    assert re.findall(r"#\w", printed) == re.findall(r"#\w", text)
    assert [test.events for test in document.tests] == [test.events for test in twdsl.parse(" ".join(TOKENS)).tests]


def test_tests_and_their_comments_are_kept_in_the_text_and_out_of_the_compiled_file():
    test, rule = "# Why.\ntest t for r {\n    0s <A,?>  # once\n}\n", "rule s = 0: <B,?>\n"
    document = twdsl.parse(f"{HEAD}@owner(team=a)\n{test}{rule}")
    without = twdsl.compile_text(f"{HEAD}@owner(team=a)\n{rule}")
    assert twruntime.dumps(twdsl.compile_document(document)) == twruntime.dumps(without)
    assert test in twdsl.format_document(annotate_rules(document, {"r": {"rank": {}}, "s": {"rank": {}}}))
    assert twdsl.format_document(twdsl.ast.Document(document.tests_of("r"))) == test
    assert document.tests_of("s") == ()


def test_failures_and_untested_rules_are_placed_and_written_as_junit(capsys):
    tests = 'test ok for r { 0 <A,?> }\ntest "<b>\\u0001" for r { 0 <A,?> fires }\nrule s = 0: <B,?>\n'
    Path("a.tw").write_text(HEAD + tests)
    assert main(["test", "a.tw", "--junit", "out.xml"]) == 1
    out = capsys.readouterr().out
    assert "a.tw:6:26: error[missing-firing]" in out and "a.tw:7:1: the rule `s` has no tests" in out
    assert out.endswith("a.tw: 1 test passed, 1 failed, 1 rule untested\n")
    root = ElementTree.parse("out.xml").getroot()
    assert root.attrib == {"tests": "3", "failures": "1", "errors": "0", "skipped": "1"}
    assert root.find(".//testcase[failure]").get("name") == "<b>\\x01"


def test_a_file_without_tests_fails_beside_one_that_passes(capsys):
    Path("a.tw").write_text(HEAD)
    assert main(["test", str(EXAMPLES[0]), "a.tw", "--junit", "out.xml"]) == 1
    assert "a.tw: there are no tests" in capsys.readouterr().out
    assert ElementTree.parse("out.xml").getroot().get("failures") == "1"


@pytest.mark.parametrize(("output", "ruleset"), [("a.tw", "b"), ("b", "b")])
def test_junit_never_overwrites_a_ruleset(output, ruleset):
    for name in output, ruleset:
        Path(name).write_text(HEAD)
    assert main(["test", "--junit", output, ruleset]) == 2
    assert Path(output).read_text() == HEAD


def test_testing_and_english_load_no_heavy_library():
    program = """
import sys
from twcli.main import main
assert main(["test", sys.argv[1]]) == main(["explain", sys.argv[1]]) == 0
assert not {"polars", "numpy", "numba"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program, EXAMPLES[0]], check=False).returncode == 0


@pytest.mark.parametrize("event", ["link eth0 down", "link # down"])
@pytest.mark.parametrize(("tested", "passes"), [("link # down", True), ("link eth0 down", False)])
def test_events_are_masked_as_in_production(event, tested, passes):
    text = f'time t features m @source(mask=[m]) rule r = 0: <"{tested}"> test a for r {{ 0s <"{event}"> fires }}'
    assert run_tests(twdsl.parse(text)).passed is passes


def test_only_rules_that_alert_are_asked_for_tests():
    text = "time t features code @operating_point(rules=1) rule a = 1: <A> rule silent = 1: <B>"
    assert [rule.name for rule in run_tests(twdsl.parse(text)).untested] == ["a"]
