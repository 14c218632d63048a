"""Parsing what can be parsed, so that one broken statement does not hide the problems of the others."""

from dataclasses import replace
from itertools import pairwise

from twdsl import ast
from twdsl.diagnostics import Diagnostic, ParseError, Source
from twdsl.parser import MAX_SYNTAX_ERRORS, STATEMENT_START, parse

_MAX_BROKEN_STATEMENTS = 1_000


def salvage(text: str, filename: str) -> tuple[ast.Document, list[Diagnostic]]:
    """The statements that parse, each in its place, and the syntax errors of the rest."""
    try:
        return parse(text, filename), []
    except ParseError as error:
        problems = list(error.diagnostics)
    source = problems[0].span.source
    kept, errors = _without_broken_statements(source)
    if len(problems) == MAX_SYNTAX_ERRORS:
        problems += [each for each in errors if each.span.line > problems[-1].span.line]
    try:
        return parse("\n".join(kept), filename), problems
    except ParseError:
        return ast.Document(()), problems


def _without_broken_statements(source: Source) -> tuple[list[str], list[Diagnostic]]:
    lines = source.lines
    starts = sorted({0, len(lines), *(at for at, line in enumerate(lines) if STATEMENT_START.match(line))})
    kept: list[str] = []
    errors: list[Diagnostic] = []
    owned_from = 0
    for start, stop in pairwise(starts):
        is_annotation = lines[start].lstrip().startswith("@")
        try:
            parse("\n".join(lines[start:stop]))
            kept += lines[start:stop]
        except ParseError as error:
            errors.append(_moved(error.diagnostics[0], source, start))
            if len(errors) == _MAX_BROKEN_STATEMENTS:
                break
            # The annotations of a broken rule go with it, or they would fall to the next one.
            first = start if is_annotation else owned_from
            kept[first:] = [""] * (stop - first)
        if not is_annotation:
            owned_from = stop
    return kept, errors


def _moved(problem: Diagnostic, source: Source, lines: int) -> Diagnostic:
    span = problem.span
    return replace(problem, span=span._replace(source=source, line=span.line + lines, end_line=span.end_line + lines))
