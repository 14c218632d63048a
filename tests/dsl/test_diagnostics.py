"""Each `diagnostics/NAME.tw` gives only the diagnostic NAME, rendered as in `NAME.out`."""

import pickle
from pathlib import Path

import pytest

import twdsl
from twruntime.errors import RulesetError

CASES = sorted(Path(__file__).with_name("diagnostics").glob("*.tw"))
HEAD = "time t\nfeatures code\n"


def problems(text):
    with pytest.raises(RulesetError) as caught:
        twdsl.compile_text(text)
    return caught.value


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_golden(path):
    with pytest.raises(RulesetError) as caught:
        twdsl.compile_text(twdsl.read_text(path), path.name)
    assert f"{caught.value}\n" == path.with_suffix(".out").read_text(encoding="utf-8")
    assert {problem.name for problem in caught.value.diagnostics} == {path.stem}


def test_all_problems_come_at_once_in_order():
    error = problems(HEAD + "rule a = 1: <cod=A>{0}\nrule a = 1: <code=[]>\nmerge 1s")
    assert [(problem.name, *problem.span.start) for problem in error.diagnostics] == [
        ("unknown-feature", 3, 14),
        ("zero-count", 3, 21),
        ("duplicate-rule", 4, 6),
        ("empty-set", 4, 19),
        ("setting-after-rule", 5, 1),
    ]


@pytest.mark.parametrize("pattern", ["1: <A>{{{}}}", "{}: <A>", "0.{}: <A>", "1: <A> {}", "1: <{}=A>"])
def test_a_huge_number_gets_a_short_message(pattern):
    assert len(str(problems(HEAD + "rule a = " + pattern.format("9" * 50_000)))) < 800


def test_messages_hold_no_control_characters():
    assert "\\x1b[2J" in str(problems(HEAD + "rule a = 1: <\x1b[2J>"))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("RULE a = 1: <A>", "write `rule`"),
        ("rule a = 1: <A> Unless <B> within 1", "write `unless`"),
        ("rule a = 1: <A> unless <B> WITHIN 1", "write `within`"),
        ("rule a = 1: <A> test t FOR a { 0 <A> }", "write `for`"),
        ("rule a = 1: <A> test t for a { 0 <A> FIRES }", "write `fires`"),
        ("rule a = 1: <\u201elink down\u201c>", "straight double quotes"),
        ("rule a = 1: <\u200bA>", "which editors do not show"),
        ("@source(zone=Mars)", "correct the field"),
    ],
)
def test_text_as_people_type_and_paste_it(text, advice):
    (problem,) = problems(HEAD + text).diagnostics
    assert advice in problem.help and problem.span.line == 3


def test_a_file_of_events_gets_one_error():
    assert len(problems("stamp,code\n" + "17,A\n" * 1_000).diagnostics) == 1


def test_errors_cross_processes():
    error = problems(HEAD + "rule a = 1: <B>{0}")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize("text", ["", "code=A", "<code=A", "<code=A> x"])
def test_an_option_that_is_no_test_is_placed(text):
    with pytest.raises(twdsl.ParseError, match=r"^--target:1:"):
        twdsl.compile_test(text, ["code"], "--target")
