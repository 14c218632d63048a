import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twdsl
import twruntime
from twruntime.reading.masking import mask

ROOT = Path(__file__).resolve().parents[2]
HEAD = "time t\nentity host\nfeatures code, host\n"
EXAMPLE = HEAD + (
    '# A comment.\n@owner(team=[a,"b c"])\nrule a = 1h: <code=A>{2} * !<B,?> * <code!=[C,D]>  # Why.\n'
    "    unless <code=E> within 2d\n"
    "test twice for a {\n    0s <code=A>{2} on h1  # Both.\n    1s <code=F> on h1 fires\n}\n"
)


def found(text):
    return [(problem.name, problem.span.line) for problem in twdsl.check_text(text).problems]


@pytest.mark.parametrize(
    ("text", "name", "line"),
    [
        ("rule a = 1h: <code=[A,B]> | <code=C>\nrule b = 60m: <C,?> | <code=[B,A]>", "duplicate-pattern", 5),
        ("rule a = 1h: <code=A>{2}\nrule b = 1h: <code=A> * <code=A>", "duplicate-pattern", 5),
        ("rule a = 1h: <code=A>\nrule b = 2h: <code=A>", "duplicate-pattern", 5),
        ("rule a = 1h: <code=A>{2}\nrule b = 1m: <code=A>{3}", "subsumed-rule", 5),
        ("rule a = 1h: <code=A> * <code=B>\n unless <code=A> within 1h", "cannot-fire", 5),
        ("rule a = 1h: <host=x> * <host!=x>", "cannot-fire", 4),
        ('@source(mask=code)\nrule a = 1h: <code="eth0 down">', "unmasked-value", 5),
        ('rule a = 1h: <code="link\xa0down"> * <code="link\\u00a0up">', "invisible-character", 4),
        ("@Operating-point(rules=1)", "misspelt-annotation", 4),
        ("@rnak(place=1)\nrule a = 1h: <code=A>", "misspelt-annotation", 4),
        ("@pinned\nrule a = 1h: <code=A>", "misspelt-annotation", 4),
        ("@operating_point(rule=1)", "misspelt-key", 4),
        ("@operating_point(rules=all)", "bad-annotation", 4),
        ("@rank(place=first)\nrule a = 1h: <code=A>", "bad-annotation", 4),
        ("@source(zone=Mars)", "bad-annotation", 4),
        ("@measured(on=later, support=1, fingerprint=0)\nrule a = 1h: <code=A>", "void-figures", 4),
        ("@rank(on=later)\nrule a = 1h: <code=A>\n@rank(on=later)\nrule b = 1h: <code=B>", "void-figures", 4),
    ],
)
def test_each_problem_is_named_placed_and_documented(text, name, line):
    assert found(HEAD + text) == [(name, line)]
    assert f"`{name}`" in (ROOT / "docs/editing.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "text",
    [
        EXAMPLE,
        HEAD + "rule a = 1h: <code=A>{3}\nrule b = 1h: <code=A>\n@resource @task @link @Pin @ping rule c = 0: <?,?>",
        HEAD + "rule a = 1h: <code=A> | <code=B> unless <code=A> within 1d",
        *(path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("rulesets/*.tw"))),
    ],
)
def test_sound_rulesets_are_clean(text):
    assert found(text) == []


def test_syntax_errors_hide_nothing_and_cause_nothing():
    lines = [
        "@owner",
        "rule a = <code=A>",
        "@owner",
        "rule b = 1h: <cod=A>",
        "rule c = 1h: <code=A>",
        "rule d = 1h: <code=A>{2}",
        "test x for a { 0s <code=A> }",
    ]
    assert found(HEAD + "\n".join(lines)) == [("missing-duration", 5), ("unknown-feature", 7), ("subsumed-rule", 9)]
    assert found("time t\nfeatures a b\nrule r = 1: <a=1>") == [("missing-comma", 2)]
    assert found('time t\nfeatures a\nrule r = 1: <"\\x">\nrule s = 1: <b=1>') == [
        ("bad-string", 3),
        ("unknown-feature", 4),
    ]
    assert found("time t\nfeatures a,\nrule r = 1: <a=1>\nrule s = 1: <a=1>{0}") == [
        ("missing-name", 3),
        ("zero-count", 4),
    ]
    assert found(HEAD + "rule a = <code=A>\n" * 50) == [("missing-duration", line) for line in range(4, 54)]


@given(st.text("ab_:/.@\\ 1#=!~f-"))
def test_a_value_that_masking_gives_is_not_called_unmasked(text):
    assert mask(mask(text)) == mask(text)


@settings(max_examples=200)
@given(st.data())
def test_any_text_gives_diagnostics_or_formats_stably(data):
    tokens = re.findall(r"\w+|\s+|.", EXAMPLE)
    scraps = st.sampled_from([*tokens, "", "\r", "\n", "\ufeff", "\u2028", "\udc80", "@source(", " # x\n"])
    for _ in range(data.draw(st.integers(1, 3))):
        tokens[data.draw(st.sampled_from(range(len(tokens))))] = data.draw(scraps | scraps | st.text(max_size=3))
    text = "".join(tokens)
    problems, document, ruleset = twdsl.check_text(text)
    assert all(problem.name in str(problem) and problem.help for problem in problems)
    assert (ruleset is None) == any(problem.severity == "error" for problem in problems)
    if ruleset is not None:
        formatted = twdsl.format_text(text)
        assert twdsl.parse(formatted) == document
        assert twdsl.format_text(formatted) == formatted
        assert twruntime.dumps(twdsl.compile_text(twdsl.show(ruleset))) == twruntime.dumps(ruleset)


def test_an_error_elsewhere_brings_no_advice_to_remove_an_alerting_rule():
    text = HEAD + "@operating_point(rules=0)\n@rank(place=1)\nrule silent = 0: <?,?>\nrule mine = 1m: <code=A>{3}\n"
    assert found(text) == []
    assert found(text + "rule slip = 1m: <cod=A>") == [("unknown-feature", 8)]
