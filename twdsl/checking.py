"""Every problem of a ruleset that shows without events."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from twdsl import ast
from twdsl.annotation_lints import lint_annotations, lint_figures
from twdsl.compiler import compile_document, compile_pattern
from twdsl.diagnostics import CompileError, Diagnostic, ParseError, in_order
from twdsl.editing import show
from twdsl.lints import CompiledRule, lint_invisible_characters, lint_masked_values, lint_rules
from twdsl.loading import Rules, name_of, read
from twdsl.parser import collector_paused, salvage
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules

_ABOUT_WHAT_IS_MISSING = {"missing-setting", "unknown-rule"}
"""After a syntax error, what seems to be missing may be in the broken statement."""


class Checked(NamedTuple):
    """What `check` found."""

    problems: list[Diagnostic]
    """In the order in which they stand."""
    document: ast.Document
    """The statements that parse."""
    ruleset: Ruleset | None
    """None if there is an error."""


def check(rules: Rules) -> Checked:
    """Check a file or a ruleset. The places in a compiled one are those of the text that `show` gives."""
    try:
        content = read(rules)
    except ParseError as error:
        return Checked(list(error.diagnostics), ast.Document(()), None)
    return check_text(content if isinstance(content, str) else show(content), name_of(rules))


@collector_paused()
def check_text(text: str, filename: str = "<text>") -> Checked:
    """
    >>> [each.name for each in check_text("time t  features c  rule a = 1h: <A>  rule b = 1h: <A>{2}").problems]
    ['subsumed-rule']
    """
    document, syntax_errors = salvage(text, filename)
    problems = [*syntax_errors, *lint_annotations(document)]
    ruleset = None
    try:
        ruleset = compile_document(document)
    except CompileError as error:
        problems += [each for each in error.diagnostics if not (syntax_errors and each.name in _ABOUT_WHAT_IS_MISSING)]
    if ruleset is None or any(each.severity == "error" for each in problems):
        ruleset, rules = None, list(_sound_rules(document))
    else:
        patterns = (rule.pattern for rule in ruleset.rules)
        rules = list(map(CompiledRule, document.rules, patterns, alerting_rules(ruleset)))
        problems += [*lint_figures(document, ruleset), *lint_masked_values(document, ruleset)]
        problems += lint_invisible_characters(document)
    entity = (value for setting in document.settings if setting.keyword == "entity" for value in setting.values)
    lints = lint_rules(rules, [column.text for column in entity if isinstance(column, ast.Atom)])
    # A silent rule stands in for no alert, and only a ruleset that compiles tells which rules are silent.
    unsure = ruleset is None and _has_operating_point(document)
    problems += (each for each in lints if not (unsure and each.name == "subsumed-rule"))
    return Checked(in_order(problems), document, ruleset)


def _has_operating_point(document: ast.Document) -> bool:
    return any(isinstance(each, ast.Annotation) and each.name == "operating_point" for each in document.statements)


def _sound_rules(document: ast.Document) -> Iterator[CompiledRule]:
    features = document.features
    for rule in document.rules if features else ():
        with suppress(CompileError):
            yield CompiledRule(rule, compile_pattern(rule.pattern, features))
