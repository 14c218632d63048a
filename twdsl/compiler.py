"""A ruleset from AST to model: its settings, annotations and rules."""

from collections.abc import Sequence
from typing import Any

from twdsl import ast
from twdsl.diagnostics import Span
from twdsl.parser import collector_paused, parse, parse_test
from twdsl.patterns import PatternCompiler
from twdsl.rule_tests import check_tests
from twruntime import model
from twruntime.durations import format_duration
from twruntime.errors import RulesetError
from twruntime.source import Reading
from twruntime.validation import MAX_RULESET_STATES, validate

_REQUIRED = {"time": "name the column of times, as in `time stamp`", "features": "name columns, as in `features a, b`"}


def compile_text(text: str, filename: str = "<text>") -> model.Ruleset:
    """Parse and compile a ruleset.

    >>> compile_text("time stamp  features code  rule twice = 2ms: <DOWN>{2}").rules[0].pattern.duration
    2000
    """
    return compile_document(parse(text, filename))


@collector_paused()
def compile_document(document: ast.Document) -> model.Ruleset:
    """The meaning of a parsed ruleset. Raises CompileError with every problem."""
    compiler = PatternCompiler(document.features)
    settings = _settings(compiler, document)
    compiler.problems.unique("rule", (rule.label for rule in document.rules), "give one of them another name")
    rules = tuple(_rule(compiler, block) for block in document.blocks())
    annotations = document.annotations
    ruleset = model.Ruleset(**settings, annotations=_annotations(compiler, annotations), rules=rules)
    try:
        Reading.of(ruleset).check()
    except RulesetError as error:
        span = [each.span for each in annotations if each.name == "source"][-1]
        compiler.problems.report("bad-annotation", span, str(error), "correct the field, or remove it")
    check_tests(compiler, document)
    compiler.problems.raise_any()
    validate(ruleset)
    return ruleset


def compile_pattern(pattern: ast.Pattern, features: Sequence[str]) -> model.Pattern:
    """The meaning of a parsed pattern, over these features."""
    compiler = PatternCompiler(features)
    compiled = compiler.pattern(pattern)
    compiler.problems.raise_any()
    return compiled


def compile_test(text: str, features: Sequence[str], filename: str = "<test>") -> model.Test:
    """Compile the test of a target, which in its named form may name any column."""
    compiler = PatternCompiler(features)
    compiled = compiler.test(parse_test(text, filename), any_column=True)
    compiler.problems.raise_any()
    return compiled


def _settings(compiler: PatternCompiler, document: ast.Document) -> dict[str, Any]:
    after_rule = False
    for statement in document.statements:
        after_rule |= isinstance(statement, ast.Rule)
        if after_rule and isinstance(statement, ast.Setting):
            message = f"`{statement.keyword}` is set after a rule"
            compiler.problems.report("setting-after-rule", statement.span, message, "move it above the first rule")
    keywords = (ast.Atom(each.keyword, each.keyword, span=each.span) for each in document.settings)
    compiler.problems.unique("setting", keywords, "keep one of them")
    values = {setting.keyword: _setting(compiler, setting) for setting in document.settings}
    for keyword, advice in _REQUIRED.items():
        if keyword not in values:
            start = Span(document.span.source, 1, 1, 1, 1)
            compiler.problems.report("missing-setting", start, f"the ruleset has no `{keyword}` setting", advice)
    warning, monitoring = values.get("warning", 0), values.get("monitoring")
    if warning is not None and monitoring is not None and warning >= monitoring:
        span = [each.span for each in document.settings if each.keyword == "monitoring"][-1]
        message = f"the monitoring time is not above the warning time of {format_duration(warning)}"
        compiler.problems.report("warning-not-below-monitoring", span, message, "raise `monitoring` or lower `warning`")
    return {"time": "", "features": (), **values}


def _setting(compiler: PatternCompiler, setting: ast.Setting) -> Any:
    first = setting.values[0]
    if isinstance(first, ast.Test):
        return compiler.test(first, any_column=True)
    if setting.keyword == "time":
        return first.text
    if setting.keyword in {"entity", "features"}:
        columns = [value for value in setting.values if isinstance(value, ast.Atom)]
        compiler.problems.unique("feature" if setting.keyword == "features" else "column", columns, "name it once")
        return tuple(column.text for column in columns)
    return compiler.duration(first)


def _annotations(compiler: PatternCompiler, annotations: Sequence[ast.Annotation]) -> dict[str, model.Fields]:
    compiler.problems.unique("annotation", (each.label for each in annotations), "put all the fields in one of them")
    for annotation in annotations:
        compiler.problems.unique(
            "key", (field.key for field in annotation.fields), "write several values as `key=[a,b]`"
        )
    return {each.name: {field.key.text: field.content for field in each.fields} for each in annotations}


def _rule(compiler: PatternCompiler, block: ast.Block) -> model.Rule:
    states_before = compiler.states
    pattern = compiler.pattern(block.rule.pattern)
    if states_before <= MAX_RULESET_STATES < compiler.states:
        message = f"with this rule, the ruleset needs more than the limit of {MAX_RULESET_STATES:,} states"
        compiler.problems.report(
            "ruleset-too-large", block.rule.label.span, message, "split the ruleset, or lower its counts"
        )
    comments = tuple(comment.text.removeprefix(" ") for comment in block.comments)
    return model.Rule(block.rule.name, pattern, _annotations(compiler, block.annotations), comments)
