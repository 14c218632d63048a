import gzip
import json
import re
import subprocess
import sys
from pathlib import Path
from unicodedata import normalize

import pytest

import twdsl
from twdsl.parser import MAX_SOURCE_SIZE
from twdsl.syntax import build_parser
from twdsl.testing import run_tests
from twruntime import twb
from twruntime.errors import InputError, RulesetError
from twruntime.model import Condition, Group, Member, Pattern, Unless
from twruntime.operating import alerting_rules

ROOT = Path(__file__).parents[2]
FEATURES = ("device", "code", "severity")
HEAD = "time t\nfeatures code\n"


def code(*values, negated=False):
    return (Condition("code", values, negated),)


def compiled(pattern, features=FEATURES):
    return twdsl.compile_pattern(twdsl.parse_pattern(pattern), features)


def test_the_grammar_has_no_conflicts():
    pytest.importorskip("interegular", reason="Lark's strict mode needs interegular")
    assert build_parser(strict=True).parse("time t", start="document").data == "document"


def test_the_papers_pattern():
    major, minor = Condition("severity", ("MJ",)), Condition("severity", ("MN",))
    tests = [(Condition("device", ("TMSP",)), major), (major,), (minor,)]
    expected = Pattern(351_000_000, tuple(Group((Member(test),)) for test in tests))
    assert compiled("351:<TMSP,?,MJ>*<?,?,MJ>*<?,?,MN>") == expected


def test_every_operator():
    assert compiled("1.5ms:<B>{2}|<A>.<?>*!<code!=C>*<[D,E]>*<F> unless <G> within .5", ["code"]) == Pattern(
        1_500,
        (
            Group((Member(code("B"), 2), Member(code("A")))),
            Group((Member(()),), adjacent=True),
            Group((Member(code("D", "E")),), absent=code("C", negated=True)),
            Group((Member(code("F")),)),
        ),
        (Unless(code("G"), 500_000),),
    )


def test_conditions_come_in_feature_order_with_trimmed_values_once_each():
    test = twdsl.compile_test('<other=1, severity=[Z," A ",Z,A,"?"], code=?, device!=017>', FEATURES)
    assert test == (
        Condition("device", ("017",), True),
        Condition("severity", ("Z", "A", "?")),
        Condition("other", ("1",)),
    )


def test_keywords_are_not_reserved():
    ruleset = twdsl.compile_text(
        "time time entity entity features rule, unless rule rule=1:<rule=within> unless <rule,time> within 1"
    )
    assert (ruleset.time, ruleset.entity, ruleset.features) == ("time", ("entity",), ("rule", "unless"))
    assert ruleset.rules[0].name == "rule"


def test_large_patterns_within_the_limit():
    assert compiled("1h: <code=A>{1000}").groups[0].members[0].count == 1000
    assert len(compiled("1h:" + "|".join(f"<code={n}>" for n in range(8))).groups[0].members) == 8


def test_who_owns_annotations_and_comments():
    ruleset = twdsl.compile_text(
        """@first time t @among() features code
        # Detached.

        # Above.
        @pinned
        @operating_point(rules=1)
        #Between.
        @figures(support=3, note=" a # b ", tags=[x,"y z"], none=[])
        rule a = 1: <A>  # Trailing.
        rule b = 1: <B>
        @last"""
    )
    assert ruleset.annotations == {"first": {}, "among": {}, "operating_point": {"rules": "1"}, "last": {}}
    figures = {"support": "3", "note": " a # b ", "tags": ("x", "y z"), "none": ()}
    assert [(rule.annotations, rule.comments) for rule in ruleset.rules] == [
        ({"pinned": {}, "figures": figures}, ("Above.", "Between.")),
        ({}, ()),
    ]


def test_formatting_keeps_spelling_and_puts_comments_beside_their_steps():
    text = 'time   "t" features code\n\n\nrule a=60:<A> # one\n# two\n*<code= # three\n B>{02}#four'
    assert twdsl.format_document(twdsl.parse(text)) == (
        'time "t"\nfeatures code\n\nrule a = 60: <A>  # one\n    # two\n    # three\n    * <code=B>{02}  #four\n'
    )


def test_long_rules_are_wrapped():
    text = HEAD + "rule a = 1:" + "*".join(["|".join(f"<code=value_{n}>" for n in range(9))] * 3)
    assert max(map(len, twdsl.format_document(twdsl.parse(text)).splitlines())) <= 100


@pytest.mark.parametrize("path", sorted(ROOT.glob("rulesets/*.tw")), ids=lambda path: path.name)
def test_example_rulesets_compile_and_are_formatted(path):
    assert twdsl.load(path).rules
    text = path.read_text(encoding="utf-8")
    assert twdsl.format_document(twdsl.parse(text)) == text


def test_the_reference_compiles_and_lists_every_diagnostic():
    reference = (ROOT / "docs/language.md").read_text(encoding="utf-8")
    examples = re.findall(r"```tw\n(.*?)```", reference, re.DOTALL)
    assert examples
    assert all(twdsl.compile_text(example).rules for example in examples)
    assert [path.stem for path in ROOT.glob("tests/dsl/diagnostics/*.tw") if f"`{path.stem}`" not in reference] == []


def test_conformance_rulesets_round_trip(shared):
    for case in json.loads((shared / "conformance.json").read_text(encoding="utf-8")):
        document = twdsl.parse(case["ruleset"])
        ruleset = twdsl.compile_document(document)
        assert len(ruleset.rules) == case["ruleset"].count("\nrule ")
        assert twdsl.parse(twdsl.format_document(document)) == document
        assert twdsl.compile_text(twdsl.to_text(ruleset)) == ruleset


SAVED = HEAD + "# Über.\nrule a = 1: <é>\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_load_text_as_editors_save_it(tmp_path, encoding, newline):
    (tmp_path / "a.tw").write_text(SAVED, encoding=encoding, newline=newline)
    assert twdsl.load(tmp_path / "a.tw") == twdsl.compile_text(SAVED)


@pytest.mark.parametrize(("encoding", "place"), [("latin-1", "3:3"), ("utf-16-le", "1:2")])
def test_other_encodings_are_refused(tmp_path, encoding, place):
    (tmp_path / "a.tw").write_text(SAVED, encoding=encoding)
    with pytest.raises(RulesetError, match=f"a.tw:{place}: .*not UTF-8"):
        twdsl.load(tmp_path / "a.tw")


@pytest.mark.parametrize("name", ["a.twb", "a.tw", "a"])
def test_load_knows_a_compiled_ruleset_by_its_content(tmp_path, name):
    (tmp_path / name).write_bytes(twb.dumps(twdsl.compile_text(SAVED)))
    assert twdsl.load(tmp_path / name) == twdsl.compile_text(SAVED)


def test_load_refuses_what_it_cannot_use(tmp_path):
    (tmp_path / "text.twb").write_text(HEAD)
    (tmp_path / "huge.tw").write_bytes(b" " * (MAX_SOURCE_SIZE + 1))
    reasons = {"text.twb": "not a compiled", "huge.tw": "size limit", "no.tw": "cannot read", "no.twb": "cannot read"}
    for name, reason in reasons.items():
        with pytest.raises(RulesetError, match=reason):
            twdsl.load(tmp_path / name)


@pytest.mark.parametrize("word", ["élevé", "ガス", "한글", "йод", "lỗi", "हिंदी", '"très chaud"'])
def test_accents_saved_apart_from_their_letters_mean_the_same(word):
    rule = f"rule {word} = 1: <{word}={word}>"
    text = f"time t entity {word} features {word} {rule} test a for {word} {{ 0 <{word}> fires }}"
    apart = normalize("NFD", text)
    assert twdsl.compile_text(apart) == twdsl.compile_text(text)
    assert twdsl.compile_text(apart).features == (word.strip('"'),)
    assert normalize("NFD", rule) in twdsl.format_text(apart)
    assert run_tests(twdsl.parse(normalize("NFD", text[: text.index(" test ")]) + text[text.index(" test ") :])).passed


EVENTS = {
    "a.csv": b"time,switch,features\n17,s1,A\n",
    "a.tsv": b"time\tswitch\tcode\n17\ts1\tA\n",
    "at.csv": b"@timestamp,code\n17,A\n",
    "a.jsonl": b'{"time": 17, "rule": "A"}\n',
    "a.parquet": b"PAR1\x15\x04\x00\xff",
    "a.log.gz": gzip.compress(b"Jan 2 03:04:05 host up\n"),
    "messages": b"Jan 2 03:04:05 host up\n" * 400_000,
}


@pytest.mark.parametrize("name", EVENTS)
def test_events_in_the_place_of_rules_get_one_line(tmp_path, name):
    (tmp_path / name).write_bytes(EVENTS[name])
    for call in twdsl.load, twdsl.check, twdsl.fmt, twdsl.test:
        with pytest.raises(RulesetError, match=r"\A.*this is not a ruleset.*RULES comes first.*\Z"):
            call(tmp_path / name)


@pytest.mark.parametrize("text", ["tme t\nfeatures code\n", "time t features code\nrule a = <A>"])
def test_a_broken_ruleset_of_any_name_gets_its_syntax_errors(tmp_path, text):
    (tmp_path / "rules.txt").write_text(text)
    with pytest.raises(twdsl.ParseError):
        twdsl.load(tmp_path / "rules.txt")


def test_compile_writes_the_ruleset_to_deploy(tmp_path):
    source, output = tmp_path / "a.tw", tmp_path / "a.twb"
    source.write_text(HEAD + "rule a = 1: <A>\nrule b = 1: <B>\n")
    ruleset = twdsl.compile(source, output, top=1)
    assert alerting_rules(ruleset) == [True, False]
    assert twdsl.load(output) == twdsl.load(ruleset) == twdsl.compile_text(twdsl.show(output)) == ruleset
    assert twdsl.check(ruleset).ruleset == ruleset
    with pytest.raises(InputError, match="not text"):
        twdsl.compile(source, source)
    with pytest.raises(InputError, match="not by both"):
        twdsl.compile(source, top=1, min_precision=0.5)


def test_compiling_imports_no_heavy_library():
    script = (
        f"import sys, twdsl; twdsl.compile_text({HEAD!r}); print(*{{'numba', 'numpy', 'polars'}} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split() == []
