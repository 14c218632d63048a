"""Text to AST. A broken statement is set aside, so that it does not hide the problems of the others."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lark import Token, Tree, UnexpectedInput

from twdsl import ast
from twdsl.builder import Builder
from twdsl.comments import weave_comments
from twdsl.diagnostics import MAX_PROBLEMS, Diagnostic, ParseError, Source, Span
from twdsl.syntax import STATEMENT_KEYWORDS, shared_parser
from twdsl.syntax_errors import diagnose

MAX_SOURCE_SIZE = 8_000_000
"""In bytes for a file and characters for a text. Allows 10,000 rules with 800 of them each."""

_ERRORS_RAISED = 20
_STATEMENT_START = re.compile(rf'^[^\S\n]*(@|({"|".join(STATEMENT_KEYWORDS)})[^\S\n]+[\w"<])', re.MULTILINE | re.I)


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


def parse(text: str, filename: str = "<text>") -> ast.Document:
    """Parse a ruleset, or raise `ParseError` with the first problem of each broken statement.

    >>> parse("time stamp  features code  rule twice = 1h: <DOWN>{2}").rules[0].name
    'twice'
    """
    document, problems = salvage(text, filename, _ERRORS_RAISED)
    if problems:
        raise ParseError(problems)
    return document


def parse_pattern(text: str, filename: str = "<pattern>") -> ast.Pattern:
    """Parse what follows the `=` of a rule."""
    pattern: ast.Pattern = _parse_part(text, filename, "pattern")
    return pattern


def parse_test(text: str, filename: str = "<test>") -> ast.Test:
    test: ast.Test = _parse_part(text, filename, "test")
    return test


@collector_paused()
def salvage(text: str, filename: str, most_problems: int = MAX_PROBLEMS) -> tuple[ast.Document, list[Diagnostic]]:
    """The statements that parse, and the first problem of each of the others."""
    try:
        source = _source(text, filename)
    except ParseError as error:
        return ast.Document(()), list(error.diagnostics)
    statements: list[ast.Statement] = []
    problems: list[Diagnostic] = []
    for outcome in _statements(source):
        if isinstance(outcome, ast.Statement):
            statements.append(outcome)
            continue
        problem, is_annotation = outcome
        problems.append(problem)
        if len(problems) == most_problems:
            break
        # The annotations of a broken rule go with it, or they would fall to the next one.
        while not is_annotation and statements and _belongs_to_a_rule(statements[-1]):
            statements.pop()
    return weave_comments(ast.Document(tuple(statements), span=Span(source, 1, 1, 1, 1))), problems


def too_large(filename: str) -> ParseError:
    message = f"the ruleset is past the size limit of {MAX_SOURCE_SIZE // 1_000_000} MB"
    return ParseError([Diagnostic("too-large", message, Span(Source(filename, ""), 1, 1, 1, 1), "split it")])


def _belongs_to_a_rule(statement: ast.Statement) -> bool:
    return isinstance(statement, ast.Annotation) and statement.name not in ast.RULESET_ANNOTATIONS


def _source(text: str, filename: str) -> Source:
    if len(text) > MAX_SOURCE_SIZE:
        raise too_large(filename)
    source = Source(filename, re.sub("\r\n?", "\n", text.removeprefix("\ufeff")))
    # Bytes that are not UTF-8 arrive as surrogates, and UTF-16 without a byte order mark as NULs.
    if foreign := re.search("[\0\ud800-\udfff]", source.text):
        span = source.span_at(foreign.start(), 1)
        raise ParseError([Diagnostic("not-utf8", "the text is not UTF-8", span, "save it with the encoding UTF-8")])
    return source


def _parse_part(text: str, filename: str, symbol: str) -> Any:
    source = _source(text, filename)
    return Builder(source).build(_tree(source, 0, len(source.text), symbol))


def _statements(source: Source) -> Iterator[ast.Statement | tuple[Diagnostic, bool]]:
    """Each statement or, for a broken one, its problem and whether it is an annotation."""
    text, start = source.text, 0
    while start < len(text):
        try:
            tree = _tree(source, start, len(text))
        except ParseError as error:
            (problem,) = error.diagnostics
            next_line = source.line_starts[problem.span.line]
            starts = [start, *(found.start() for found in _STATEMENT_START.finditer(text, start + 1, next_line))]
            yield from _built(source, _longest_tree(source, start, starts[-2:]))
            yield problem, text[starts[-1] : next_line].lstrip().startswith("@")
            following = _STATEMENT_START.search(text, max(next_line, start + 1))
            start = following.start() if following else len(text)
        else:
            yield from _built(source, tree)
            return


def _longest_tree(source: Source, start: int, stops: list[int]) -> Tree[Token]:
    """What stands above a broken statement can be unfinished, as it is if it ends in a comma."""
    for stop in reversed(stops):
        with suppress(ParseError):
            return _tree(source, start, stop)
    return Tree("document", [])


def _built(source: Source, document: Any) -> Iterator[ast.Statement | tuple[Diagnostic, bool]]:
    builder = Builder(source)
    for tree in document.children:
        try:
            yield builder.build(tree)
        except ParseError as error:
            yield error.diagnostics[0], tree.data == "annotation"


def _tree(source: Source, start: int, stop: int, symbol: str = "document") -> Tree[Token]:
    """Parse a part of the text that starts with a line. Empty lines stand in for those above it."""
    text = "\n" * (source.span_at(start).line - 1) + source.text[start:stop]
    try:
        return shared_parser().parse(text, start=symbol)
    except UnexpectedInput as error:
        raise ParseError([diagnose(error, source, stop - len(text))]) from None
