"""The TextMate grammar, run on Oniguruma as editors run it."""

import json
import re
from functools import cache
from importlib.resources import files

import onigurumacffi
import pytest

FOLDER = files("twdsl.grammar")
GRAMMAR = json.loads(FOLDER.joinpath("timeweaver.tmLanguage.json").read_text(encoding="utf-8"))
compiled = cache(onigurumacffi.compile)


def expanded(rules):
    for rule in rules:
        rule = GRAMMAR["repository"][rule["include"][1:]] if "include" in rule else rule
        yield from [rule] if rule.keys() & {"match", "begin"} else expanded(rule["patterns"])


def scopes(line):
    """(text, scope) for each match in one line."""
    stack, at = [GRAMMAR], 0
    while True:
        rules = [*([{"match": stack[-1]["end"], "ends": True}] if stack[1:] else []), *expanded(stack[-1]["patterns"])]
        matches = [(m, rule) for rule in rules if (m := compiled(rule.get("match") or rule["begin"]).search(line, at))]
        if not matches:
            return
        match, rule = min(matches, key=lambda pair: pair[0].start())
        for group, named in {"0": rule, **rule.get("captures", rule.get("beginCaptures", {}))}.items():
            if "name" in named:
                yield match[int(group)], named["name"].removesuffix(".timeweaver")
        stack, at = stack[:-1] if "ends" in rule else [*stack, rule] if "begin" in rule else stack, match.end()


@pytest.mark.parametrize(
    ("line", "text", "scope"),
    [
        ("features time, rule", "time, rule", "variable.other.property"),
        ("rule test = 1.5h: <A>", "test", "entity.name.function"),
        ("rule a = 1.5h: <A>", "1.5h", "constant.numeric"),
        ("rule a = 1: <unless>", "unless", "string.unquoted"),
        ('rule a = 1: <code!="#>"> # why', "# why", "comment.line.number-sign"),
        ("@rank(place=1)", "place", "variable.other.property"),
        ("test twice for a { 0s <A> on h1 fires }", "a", "entity.name.function"),
        ("0s <A> on h1 fires", "fires", "keyword.control"),
    ],
)
def test_scopes(line, text, scope):
    assert (text, scope) in list(scopes(line))


def test_every_keyword_of_the_language_is_coloured():
    keywords = re.findall(r'"(\w+)" _BOUNDARY', FOLDER.joinpath("timeweaver.lark").read_text(encoding="utf-8"))
    assert "fires" in keywords
    for keyword in keywords:
        line = "test a for b" if keyword == "for" else keyword
        assert any(text == keyword and scope.startswith("keyword") for text, scope in scopes(line)), keyword
