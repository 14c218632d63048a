"""Text to AST."""

import gc
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from lark import Token, Tree, UnexpectedInput

from twdsl import ast
from twdsl.comments import weave_comments
from twdsl.diagnostics import Diagnostic, ParseError, Source, Span
from twdsl.syntax import shared_parser
from twdsl.syntax_errors import diagnose

MAX_SOURCE_SIZE = 8_000_000
"""In bytes for a file and characters for a text. Allows 10,000 rules with 800 of them each."""

MAX_SYNTAX_ERRORS = 20
_SURROGATE = re.compile("[\ud800-\udfff]")
STATEMENT_START = re.compile(r"[ \t]*(@|(rule|test|time|entity|features|target|warning|monitoring|merge)\s+[\w\"<])")


def parse(text: str, filename: str = "<text>") -> ast.Document:
    """Parse a ruleset, or raise `ParseError` with the first problem of each broken statement.

    >>> parse("time stamp  features code  rule twice = 1h: <DOWN>{2}").rules[0].name
    'twice'
    """
    document: ast.Document = _parse(text, filename, "document")
    return weave_comments(document)


def parse_pattern(text: str, filename: str = "<pattern>") -> ast.Pattern:
    """Parse what follows the `=` of a rule."""
    pattern: ast.Pattern = _parse(text, filename, "pattern")
    return pattern


def parse_test(text: str, filename: str = "<test>") -> ast.Test:
    test: ast.Test = _parse(text, filename, "test")
    return test


def too_large(filename: str) -> ParseError:
    message = f"the ruleset is past the size limit of {MAX_SOURCE_SIZE // 1_000_000} MB"
    advice = "check that this is a ruleset and not a file of events, or split it"
    return ParseError([Diagnostic("too-large", message, Span(Source(filename, ""), 1, 1, 1, 1), advice)])


def _not_unicode(source: Source, position: int) -> ParseError:
    line, column = source.text.count("\n", 0, position) + 1, position - source.text.rfind("\n", 0, position)
    span = Span(source, line, column, line, column + 1)
    return ParseError([Diagnostic("not-utf8", "the text is not UTF-8", span, "save it with the encoding UTF-8")])


@contextmanager
def collector_paused() -> Iterator[None]:
    """A tree has no cycles, yet the collector would spend most of a large parse in searching it for some."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@collector_paused()
def _parse(text: str, filename: str, start: str) -> Any:
    if len(text) > MAX_SOURCE_SIZE:
        raise too_large(filename)
    source = Source(filename, re.sub("\r\n?", "\n", text.removeprefix("\ufeff")))
    # Bytes that are not UTF-8 arrive as surrogates, and UTF-16 without a byte order mark as NULs.
    if foreign := re.search("[\0\ud800-\udfff]", source.text):
        raise _not_unicode(source, foreign.start())
    builder = _Builder(source)
    node = None
    skipped: int | None = 0
    while skipped is not None and len(builder.problems) < MAX_SYNTAX_ERRORS:
        remainder = "\n" * skipped + "\n".join(source.lines[skipped:])
        try:
            node = builder.build(shared_parser().parse(remainder, start=start))
            break
        except UnexpectedInput as error:
            problem = diagnose(error, source, remainder)
            builder.problems.append(problem)
            skipped = _next_statement(problem.span, skipped) if start == "document" else None
    if builder.problems:
        raise ParseError(builder.problems[:MAX_SYNTAX_ERRORS])
    return node


def _next_statement(problem: Span, skipped: int) -> int | None:
    """How many lines to skip so that parsing can go on after a problem."""
    lines = problem.source.lines
    return next((n for n in range(max(problem.line, skipped + 1), len(lines)) if STATEMENT_START.match(lines[n])), None)


class _Builder:
    """Turns Lark's tree into nodes, with one method for each rule of the grammar."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.problems: list[Diagnostic] = []

    def build(self, tree: Tree[Token]) -> Any:
        children = [self._atom(child) if isinstance(child, Token) else self.build(child) for child in tree.children]
        span = children[0].span.through(children[-1].span) if children else Span(self.source, 1, 1, 1, 1)
        method: Callable[..., ast.Node] = getattr(self, tree.data)
        return method(span, *children)

    def _atom(self, token: Any) -> ast.Atom:
        span = Span(self.source, token.line, token.column, token.end_line, token.end_column)
        return ast.Atom(
            self._unquote(token.value, span) if token.type == "STRING" else token.value, token.value, span=span
        )

    def _unquote(self, spelling: str, span: Span) -> str:
        try:
            text: str = json.loads(spelling)
        except json.JSONDecodeError as error:
            place = span._replace(column=span.column + error.pos, end_column=span.column + error.pos + 1)
            advice = r"write a backslash as \\, a quote as \", a tab as \t and any other character as \u0041"
            self.problems.append(Diagnostic("bad-string", "this is not allowed in a JSON string", place, advice))
            return spelling
        if _SURROGATE.search(text):
            advice = "write the character itself, or both halves of its surrogate pair"
            self.problems.append(Diagnostic("lone-surrogate", "the string holds half a character", span, advice))
        return text

    def document(self, span: Span, *statements: ast.Statement) -> ast.Document:
        return ast.Document(statements, span=span)

    def setting(self, span: Span, keyword: ast.Atom, *values: ast.Atom | ast.Test) -> ast.Setting:
        return ast.Setting(keyword.text, values, span=span)

    def annotation(self, span: Span, _at: ast.Atom, label: ast.Atom, *rest: Any) -> ast.Annotation:
        return ast.Annotation(label, rest[:-1], span=span)

    def field(self, span: Span, key: ast.Atom, _equals: ast.Atom, value: ast.Atom | ast.Set) -> ast.Field:
        return ast.Field(key, value, span=span)

    def rule(self, span: Span, _rule: ast.Atom, label: ast.Atom, _equals: ast.Atom, pattern: ast.Pattern) -> ast.Rule:
        return ast.Rule(label, pattern, span=span)

    def rule_test(self, span: Span, _test: ast.Atom, label: ast.Atom, rule: ast.Atom, *rest: Any) -> ast.RuleTest:
        return ast.RuleTest(label, rule, rest[:-1], ast.Node(span=rest[-1].span), span=span)

    def event(self, span: Span, offset: ast.Atom, member: ast.Member, *rest: ast.Atom) -> ast.Event:
        # `on` and its name are two tokens, and `fires` is one.
        return ast.Event(offset, member, rest[1] if len(rest) > 1 else None, len(rest) % 2 == 1, span=span)

    def pattern(self, span: Span, duration: ast.Atom, *rest: ast.Node) -> ast.Pattern:
        groups = []
        adjacent, absent = False, None
        for node in rest:
            if isinstance(node, ast.Atom):
                adjacent = node.text == "."
            elif isinstance(node, ast.Test):
                absent = node
            elif isinstance(node, ast.Group):
                groups.append(ast.Group(node.members, adjacent, absent, span=node.span))
                absent = None
        unless = tuple(node for node in rest if isinstance(node, ast.Unless))
        return ast.Pattern(duration, tuple(groups), unless, span=span)

    def group(self, span: Span, *members: ast.Member) -> ast.Group:
        return ast.Group(members, span=span)

    def member(self, span: Span, test: ast.Test, *count: ast.Atom) -> ast.Member:
        return ast.Member(test, count[0] if count else None, span=span)

    def unless(self, span: Span, _unless: ast.Atom, test: ast.Test, within: ast.Atom) -> ast.Unless:
        return ast.Unless(test, within, span=span)

    def test(self, span: Span, *children: Any) -> ast.Test:
        return ast.Test(children[1:-1], span=span)

    def entry(self, span: Span, *children: Any) -> ast.Entry:
        *named, choice = children
        if isinstance(choice, ast.Atom) and choice.spelling == "?":
            choice = None
        return ast.Entry(choice, named[0], named[1].text == "!=", span=span) if named else ast.Entry(choice, span=span)

    def set(self, span: Span, *children: ast.Atom) -> ast.Set:
        return ast.Set(children[1:-1], span=span)
