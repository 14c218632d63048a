"""Lark's tree to AST."""

import json
import re
from collections.abc import Callable
from typing import Any

from lark import Token, Tree

from twdsl import ast
from twdsl.diagnostics import Diagnostic, ParseError, Source, Span
from twruntime.reading.values import composed

_ATOMS = frozenset({"WORD", "STRING", "DURATION", "COUNT"})
_SURROGATE = re.compile("[\ud800-\udfff]")


class Builder:
    """Has one method for each rule of the grammar. Keywords and punctuation reach them as Lark's tokens."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def build(self, tree: Tree[Token]) -> Any:
        """Raise `ParseError` at the first string that is not JSON."""
        children = [
            self.build(child) if isinstance(child, Tree) else self._atom(child) if child.type in _ATOMS else child
            for child in tree.children
        ]
        # A token has the same lines and columns as a span.
        first: Any = getattr(children[0], "span", children[0])
        last: Any = getattr(children[-1], "span", children[-1])
        method: Callable[..., ast.Node] = getattr(self, tree.data)
        return method(Span(self.source, first.line, first.column, last.end_line, last.end_column), *children)

    def _atom(self, token: Any) -> ast.Atom:
        span = Span(self.source, token.line, token.column, token.end_line, token.end_column)
        text = _unquote(token.value, span) if token.type == "STRING" else token.value
        # Events are read in this form too, so it does not matter how an editor saves an accent.
        return ast.Atom(composed(text), token.value, span=span)

    def setting(self, span: Span, keyword: Token, *values: ast.Atom | ast.Test) -> ast.Setting:
        return ast.Setting(keyword.value, values, span=span)

    def annotation(self, span: Span, _at: Token, label: ast.Atom, *rest: Any) -> ast.Annotation:
        return ast.Annotation(label, rest[:-1], span=span)

    def field(self, span: Span, key: ast.Atom, _equals: Token, value: ast.Atom | ast.Set) -> ast.Field:
        return ast.Field(key, value, span=span)

    def rule(self, span: Span, _rule: Token, label: ast.Atom, _equals: Token, pattern: ast.Pattern) -> ast.Rule:
        return ast.Rule(label, pattern, span=span)

    def rule_test(self, span: Span, _test: Token, label: ast.Atom, rule: ast.Atom, *rest: Any) -> ast.RuleTest:
        closer = ast.Node(span=span._replace(line=span.end_line, column=span.end_column - 1))
        return ast.RuleTest(label, rule, rest[:-1], closer, span=span)

    def event(self, span: Span, offset: ast.Atom, member: ast.Member, *rest: Any) -> ast.Event:
        # `on` and its name are two tokens, and `fires` is one.
        return ast.Event(offset, member, rest[1] if len(rest) > 1 else None, len(rest) % 2 == 1, span=span)

    def pattern(self, span: Span, duration: ast.Atom, *rest: ast.Node | Token) -> ast.Pattern:
        groups = []
        adjacent, absent = False, None
        for node in rest:
            if isinstance(node, Token):
                adjacent = node.type == "DOT"
            elif isinstance(node, ast.Test):
                absent = node
            elif isinstance(node, ast.Group):
                groups.append(ast.Group(node.members, adjacent, absent, span=node.span) if adjacent or absent else node)
                absent = None
        unless = tuple(node for node in rest if isinstance(node, ast.Unless))
        return ast.Pattern(duration, tuple(groups), unless, span=span)

    def group(self, span: Span, *members: ast.Member) -> ast.Group:
        return ast.Group(members, span=span)

    def member(self, span: Span, test: ast.Test, count: ast.Atom | None = None, *_closer: Token) -> ast.Member:
        return ast.Member(test, count, span=span)

    def unless(self, span: Span, _unless: Token, test: ast.Test, within: ast.Atom) -> ast.Unless:
        return ast.Unless(test, within, span=span)

    def test(self, span: Span, *children: Any) -> ast.Test:
        return ast.Test(children[1:-1], span=span)

    def entry(self, span: Span, *children: Any) -> ast.Entry:
        choice = None if isinstance(children[-1], Token) else children[-1]
        if len(children) == 1:
            return ast.Entry(choice, span=span)
        return ast.Entry(choice, children[0], children[1].type == "DIFFERS", span=span)

    def set(self, span: Span, *children: Any) -> ast.Set:
        return ast.Set(children[1:-1], span=span)


def _unquote(spelling: str, span: Span) -> str:
    try:
        text: str = json.loads(spelling)
    except json.JSONDecodeError as error:
        place = span._replace(column=span.column + error.pos, end_column=span.column + error.pos + 1)
        advice = r"write a backslash as \\, a quote as \", a tab as \t and any other character as \u0041"
        raise ParseError([Diagnostic("bad-string", "this is not allowed in a JSON string", place, advice)]) from None
    if _SURROGATE.search(text):
        advice = "write the character itself, or both halves of its surrogate pair"
        raise ParseError([Diagnostic("lone-surrogate", "the string holds half a character", span, advice)])
    return text
