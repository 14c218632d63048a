"""Writing changed rules back into the document that they came from, so that all else stays as it was written."""

import dataclasses
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec

import twdsl
from twdsl import ast
from twdsl.decompiler import spell, to_annotation
from twdsl.loading import Rules, name_of, read
from twlearn.learning.saving import is_sealed, resealed
from twruntime.model import Rule, Ruleset
from twruntime.operating import alerting_rules

Statements = list[ast.Statement]


@dataclass(frozen=True)
class Original:
    document: ast.Document
    ruleset: Ruleset
    sealed: bool = False
    """Whether it holds no edits. Then what is made of it holds none either."""

    @classmethod
    def of(cls, rules: Rules) -> "Original":
        content = read(rules)
        if isinstance(content, Ruleset):
            return cls(twdsl.to_document(content), content)
        document = twdsl.parse(content, name_of(rules))
        return cls(document, twdsl.compile_document(document), is_sealed(content))

    def __post_init__(self) -> None:
        alerting_rules(self.ruleset)  # A faulty operating point is refused before any work is done.

    @property
    def pinned(self) -> set[str]:
        return {rule.name for rule in self.ruleset.rules if "pin" in map(str.lower, rule.annotations)}

    @property
    def tested(self) -> set[str]:
        return {test.rule.text for test in self.document.tests}

    @property
    def alerting(self) -> set[str]:
        rules = zip(self.ruleset.rules, alerting_rules(self.ruleset), strict=True)
        return {rule.name for rule, alerts in rules if alerts}

    def rewritten(self, new: Ruleset) -> str:
        """The text of `new`. A rule of an old name keeps its comments and tests, and a dropped one takes them along."""
        old, document = self.ruleset, self.document
        if new.features != old.features:
            document = _with_named_tests(document, old.features, len(new.features))
        head, headings, blocks, tail = _take_apart(document)
        paragraphs = [_head(head, old, new)]
        before = {rule.name: rule for rule in old.rules}
        fresh = {block.rule.name: block for block in twdsl.to_document(new).blocks()}
        left_over: Statements = []
        for name in blocks:
            left_over += headings.pop(name)
            if name in fresh:
                headings[name], left_over = left_over, []
        for rule in new.rules:
            written, annotations, comments = fresh[rule.name]
            if rule.name in before:
                revised = list(_revised(blocks[rule.name], before[rule.name], rule, written))
                paragraphs += [headings[rule.name], revised, list(document.tests_of(rule.name))]
            else:
                paragraphs.append([*comments, *annotations, written])
        statements: Statements = []
        for first, *rest in filter(None, [*paragraphs, left_over + tail]):
            statements += [replace(first, blank_before=bool(statements)), *rest]
        text = twdsl.format_document(ast.Document(tuple(statements)))
        return resealed(text) if self.sealed else text


def with_alerting(ruleset: Ruleset, names: Collection[str]) -> Ruleset:
    """The ruleset in which just these rules alert. Places change only if they must."""
    if alerting_rules(ruleset) == [rule.name in names for rule in ruleset.rules]:
        return ruleset
    ranked = sorted((rule.name for rule in ruleset.rules), key=lambda name: name not in names)
    places = {name: {"place": str(place)} for place, name in enumerate(ranked, 1)}
    rules = tuple(
        msgspec.structs.replace(
            rule, annotations={**rule.annotations, "rank": {**rule.annotations.get("rank", {}), **places[rule.name]}}
        )
        for rule in ruleset.rules
    )
    point = {"rules": str(sum(name in names for name in ranked))}
    return msgspec.structs.replace(ruleset, rules=rules, annotations={**ruleset.annotations, "operating_point": point})


def _take_apart(document: ast.Document) -> tuple[Statements, dict[str, Statements], dict[str, Statements], Statements]:
    """The head; for each rule the loose comments before it, and its own lines; and the comments at the end."""
    owners = {id(each): rule.name for rule, marks, notes in document.blocks() for each in (rule, *marks, *notes)}
    of_tests = {id(each) for name in {test.rule.text for test in document.tests} for each in document.tests_of(name)}
    head: Statements = []
    loose: Statements = []
    headings: dict[str, Statements] = {}
    blocks: dict[str, Statements] = {}
    for statement in document.statements:
        if (name := owners.get(id(statement))) is not None:
            headings.setdefault(name, []).extend(loose)
            blocks.setdefault(name, []).append(statement)
            loose = []
        elif id(statement) not in of_tests:
            (loose if blocks and isinstance(statement, ast.Comment) else head).append(statement)
    return head, headings, blocks, loose


def _head(head: Statements, old: Ruleset, new: Ruleset) -> Statements:
    written = twdsl.to_document(msgspec.structs.replace(new, rules=()))
    settings = {setting.keyword: setting for setting in written.settings}
    statements: Statements = []
    for statement in head:
        if isinstance(statement, ast.Setting):
            setting = settings.pop(statement.keyword, None)
            same = getattr(old, statement.keyword) == getattr(new, statement.keyword)
            statements += [statement] if same else _in_place_of(statement, setting)
        elif isinstance(statement, ast.Annotation):
            statements += _annotation(statement, old, new)
        else:
            statements.append(statement)
    end = max(place for place, each in enumerate(statements, 1) if isinstance(each, ast.Setting))
    statements[end:end] = [replace(setting, blank_before=False) for setting in settings.values()]
    added = [to_annotation(name, fields) for name, fields in new.annotations.items() if name not in old.annotations]
    apart = not isinstance(statements[-1], ast.Annotation)
    return statements + [replace(each, blank_before=apart and each is added[0]) for each in added]


def _revised(block: Statements, old: Rule, new: Rule, written: ast.Rule) -> Iterator[ast.Statement]:
    *above, last = block
    for statement in above:
        yield from _annotation(statement, old, new) if isinstance(statement, ast.Annotation) else [statement]
    yield from (to_annotation(name, fields) for name, fields in new.annotations.items() if name not in old.annotations)
    last = replace(last, blank_before=False)
    yield from [last] if new.pattern == old.pattern else _in_place_of(last, written)


def _annotation(statement: ast.Annotation, old: Rule | Ruleset, new: Rule | Ruleset) -> Statements:
    fields = new.annotations.get(statement.name)
    if fields == old.annotations[statement.name]:
        return [statement]
    return _in_place_of(statement, None if fields is None else to_annotation(statement.name, fields))


def _in_place_of(old: ast.Statement, new: ast.Statement | None) -> Statements:
    """The comments within the old statement go above the new."""
    statements = [*(ast.Comment(each.text) for each in old.inner_comments), *filter(None, [new])]
    return [replace(each, blank_before=old.blank_before and not place) for place, each in enumerate(statements)]


def _with_named_tests(node: Any, features: tuple[str, ...], new_count: int) -> Any:
    """A positional test would change its meaning with the features."""
    if isinstance(node, ast.Test) and node.positional:
        entries = zip(node.entries, features, strict=False)
        named = tuple(replace(entry, feature=spell(name)) for entry, name in entries if entry.choice is not None)
        return ast.Test(named or (ast.Entry(None),) * new_count)
    if isinstance(node, tuple):
        return tuple(_with_named_tests(each, features, new_count) for each in node)
    if isinstance(node, ast.Node):
        names = (field.name for field in dataclasses.fields(node) if field.name != "span")
        return replace(node, **{name: _with_named_tests(getattr(node, name), features, new_count) for name in names})
    return node
