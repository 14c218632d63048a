"""Puts the comments and blank lines, which the grammar ignores, back into a parsed document."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from twdsl import ast
from twdsl.diagnostics import Source, Span
from twdsl.syntax import split_comment


def weave_comments(document: ast.Document) -> ast.Document:
    source = document.span.source
    pending = deque(_find_comments(source))
    woven: list[ast.Statement] = []
    last_line = 0

    def add(statement: ast.Statement, span: Span) -> None:
        nonlocal last_line
        blank = bool(woven) and span.line > last_line + 1
        woven.append(replace(statement, blank_before=True) if blank else statement)
        last_line = span.end_line

    for index, statement in enumerate(document.statements, start=1):
        span = statement.span
        while pending and pending[0].span.line < span.line:
            add(pending[0], pending.popleft().span)
        # A comment at the end of a line belongs to the last statement on it.
        shares_line = index < len(document.statements) and document.statements[index].span.line == span.end_line
        inside = []
        while pending and pending[0].span.line <= span.end_line - shares_line:
            inside.append(pending.popleft())
        while len(inside) > 1 and not statement.parts:
            add(inside.pop(0), span)
        add(replace(statement, inner_comments=_anchor(inside, statement)) if inside else statement, span)
    for comment in pending:
        add(comment, comment.span)
    return replace(document, statements=tuple(woven))


def _find_comments(source: Source) -> Iterator[ast.Comment]:
    for number, line in enumerate(source.lines, start=1):
        code, comment = split_comment(line)
        if comment:
            yield ast.Comment(comment[1:].rstrip(), span=Span(source, number, len(code) + 1, number, len(line) + 1))


def _anchor(comments: list[ast.Comment], statement: ast.Statement) -> tuple[ast.InnerComment, ...]:
    """Tie each comment to a place where the printer can write it and the parser will find it again."""
    parts = statement.parts
    ends = [part.span.end for part in parts]
    anchored: list[ast.InnerComment] = []
    for comment in comments:
        span = comment.span
        before = bisect_right(ends, span.start)
        if before == len(parts):
            # Only one comment can follow the statement on its last line; others go above its last part.
            own_line = comment is not comments[-1]
            before -= own_line
        else:
            own_line = (
                parts[before].span.start < span.start
                or not span.source.lines[span.line - 1][: span.column - 1].strip()
                or (bool(anchored) and anchored[-1].before == before)
            )
        anchored.append(ast.InnerComment(comment.text, before, own_line, span=span))
    return tuple(anchored)
