"""Model to AST, and so to text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from twdsl import ast
from twdsl.diagnostics import excerpt, printable
from twdsl.printer import format_document, format_pattern, format_test
from twdsl.syntax import terminal
from twruntime import model
from twruntime.durations import format_duration
from twruntime.errors import RulesetError


def to_text(ruleset: model.Ruleset, header: Sequence[str] = ()) -> str:
    """Spell a ruleset, below the lines of `header` as comments."""
    return format_document(to_document(ruleset, header))


def pattern_text(pattern: model.Pattern, features: Sequence[str]) -> str:
    """Spell a pattern on one line."""
    return format_pattern(_pattern(pattern, features))


def test_text(test: model.Test, features: Sequence[str]) -> str:
    """Spell a test in its named form, or as a `?` for each feature if it passes every event.

    >>> test_text((model.Condition("code", ("link down", "7")),), ["code"]), test_text((), ["device", "code"])
    ('<code=["link down",7]>', '<?,?>')
    """
    return format_test(_test(test, features))


def to_document(ruleset: model.Ruleset, header: Sequence[str] = ()) -> ast.Document:
    """The AST that `to_text` spells."""
    settings, annotations = _settings(ruleset), _annotations(ruleset.annotations)
    # Below the settings, an annotation of another name would go to the first rule.
    may_follow = ruleset.annotations.keys() <= ast.RULESET_ANNOTATIONS
    paragraphs = [_comments(header), *((settings, annotations) if may_follow else (annotations, settings))]
    paragraphs += [_rule(rule, ruleset.features) for rule in ruleset.rules]
    statements: list[ast.Statement] = []
    for first, *rest in filter(None, paragraphs):
        statements += [replace(first, blank_before=bool(statements)), *rest]
    return ast.Document(tuple(statements))


def to_annotation(name: str, fields: model.Fields) -> ast.Annotation:
    return ast.Annotation(spell(name), tuple(ast.Field(spell(key), _value(value)) for key, value in fields.items()))


def spell(text: str) -> ast.Atom:
    """A bare word where that is allowed, and else a JSON string in which nothing is invisible."""
    if terminal("WORD").fullmatch(text) and text.isprintable():
        return ast.Atom(text, text)
    quoted = json.dumps(text, ensure_ascii=False)
    return ast.Atom(text, "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted))


def shown(text: str) -> str:
    """A name or value for a message, as it is written in a ruleset."""
    return excerpt(spell(text).spelling)


def _comments(texts: Iterable[str]) -> list[ast.Statement]:
    return [ast.Comment(f" {printable(line)}".rstrip()) for text in texts for line in text.splitlines() or [""]]


def _settings(ruleset: model.Ruleset) -> list[ast.Statement]:
    columns = {"time": (ruleset.time,), "entity": ruleset.entity, "features": ruleset.features}
    durations = {"warning": ruleset.warning, "monitoring": ruleset.monitoring, "merge": ruleset.merge}
    settings: list[ast.Statement] = [
        ast.Setting(key, tuple(map(spell, names))) for key, names in columns.items() if names
    ]
    if ruleset.target is not None:
        settings.append(ast.Setting("target", (_test(ruleset.target, ruleset.features),)))
    return settings + [ast.Setting(key, (_duration(value),)) for key, value in durations.items() if value is not None]


def _annotations(annotations: Mapping[str, model.Fields]) -> list[ast.Statement]:
    return [to_annotation(name, fields) for name, fields in annotations.items()]


def _value(value: str | tuple[str, ...]) -> ast.Atom | ast.Set:
    return spell(value) if isinstance(value, str) else ast.Set(tuple(map(spell, value)))


def _rule(rule: model.Rule, features: Sequence[str]) -> list[ast.Statement]:
    if misplaced := rule.annotations.keys() & ast.RULESET_ANNOTATIONS:
        raise RulesetError(f"rule {rule.name!r}: @{min(misplaced)} belongs to a ruleset, and a rule cannot have it")
    statement = ast.Rule(spell(rule.name), _pattern(rule.pattern, features))
    return [*_comments(rule.comments), *_annotations(rule.annotations), statement]


def _pattern(pattern: model.Pattern, features: Sequence[str]) -> ast.Pattern:
    return ast.Pattern(
        _duration(pattern.duration),
        tuple(_group(group, features) for group in pattern.groups),
        tuple(ast.Unless(_test(clause.test, features), _duration(clause.within)) for clause in pattern.unless),
    )


def _group(group: model.Group, features: Sequence[str]) -> ast.Group:
    members = tuple(
        ast.Member(_test(member.test, features), None if member.count == 1 else spell(str(member.count)))
        for member in group.members
    )
    return ast.Group(members, group.adjacent, None if group.absent is None else _test(group.absent, features))


def _test(test: model.Test, features: Sequence[str]) -> ast.Test:
    entries = tuple(
        ast.Entry(_value(each.values[0] if len(each.values) == 1 else each.values), spell(each.feature), each.negated)
        for each in test
    )
    return ast.Test(entries or (ast.Entry(None),) * len(features))


def _duration(microseconds: int) -> ast.Atom:
    return spell(format_duration(microseconds))
