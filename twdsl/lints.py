"""Rules that compile, but do not do what their author can have meant."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from twdsl import ast
from twdsl.decompiler import shown, spell
from twdsl.diagnostics import Diagnostic, Span, warning
from twdsl.implication import contradicted_column, self_blocking_clause
from twdsl.subsumption import find_redundant
from twruntime import model
from twruntime.reading.masking import mask
from twruntime.source import Reading


class CompiledRule(NamedTuple):
    written: ast.Rule
    pattern: model.Pattern
    alerts: bool = True


class Mention(NamedTuple):
    """A value in a test."""

    column: str
    value: str
    span: Span


def mentions(document: ast.Document) -> Iterator[Mention]:
    """The values in the target and the rules of a document that compiles."""
    features = document.features
    for statement in (*document.settings, *document.rules):
        for part in statement.parts:
            test = part.test if isinstance(part, ast.Member | ast.Unless) else part
            for at, entry in enumerate(test.entries if isinstance(test, ast.Test) else ()):
                if entry.choice is not None:
                    column = features[at] if entry.feature is None else entry.feature.text
                    atoms = entry.choice.values if isinstance(entry.choice, ast.Set) else (entry.choice,)
                    yield from (Mention(column, atom.text.strip(), atom.span) for atom in atoms)


def lint_rules(rules: Sequence[CompiledRule], entity: Sequence[str]) -> Iterator[Diagnostic]:
    live = []
    for rule in rules:
        if problem := _why_it_cannot_fire(rule, entity):
            yield problem
        else:
            live.append(rule)
    redundant = find_redundant([rule.pattern for rule in live], [rule.alerts for rule in live])
    for at, (earlier, duplicate) in redundant.items():
        later, other = live[at].written, live[earlier].written
        name, place = shown(later.name), f"{shown(other.name)} on line {other.span.line}"
        if duplicate:
            yield warning(
                "duplicate-pattern", f"{name} means the same as {place}", later.label.span, "keep one of them"
            )
        else:
            advice = f"remove it, or move it above {shown(other.name)} if it is the surer sign"
            yield warning("subsumed-rule", f"{name} fires only where {place} does", later.label.span, advice)


def lint_masked_values(document: ast.Document, ruleset: model.Ruleset) -> Iterator[Diagnostic]:
    masked = Reading.of(ruleset).mask
    for column, value, span in mentions(document) if masked else ():
        if column in masked and (left := mask(value)) != value:
            message = f"{shown(column)} is masked, so an event with this value arrives with another"
            yield warning("unmasked-value", message, span, f"write `{spell(left).spelling}`")


def lint_invisible_characters(document: ast.Document) -> Iterator[Diagnostic]:
    """Text pasted from a page or a mail can hold no-break spaces that the log does not."""
    for _, value, span in mentions(document):
        if not value.isprintable():
            written = span.source.lines[span.line - 1][span.column - 1 : span.end_column - 1]
            if hidden := next((char for char in written if not char.isprintable()), None):
                message = f"the value holds U+{ord(hidden):04X}, which looks like a space or like nothing"
                advice = f"retype it or, if the events have that character, write {shown(value)}"
                yield warning("invisible-character", message, span, advice)


def defective_rules(ruleset: model.Ruleset) -> list[str]:
    """The names of the rules that have a `cannot-fire` or an `unmasked-value` warning."""
    masked = Reading.of(ruleset).mask

    def is_defective(pattern: model.Pattern) -> bool:
        conditions = (condition for test in pattern.tests() for condition in test if condition.feature in masked)
        return (
            any(mask(value) != value for condition in conditions for value in condition.values)
            or self_blocking_clause(pattern) is not None
            or contradicted_column(pattern, ruleset.entity) is not None
        )

    return [rule.name for rule in ruleset.rules if is_defective(rule.pattern)]


def _why_it_cannot_fire(rule: CompiledRule, entity: Sequence[str]) -> Diagnostic | None:
    written = rule.written
    if (at := self_blocking_clause(rule.pattern)) is not None:
        reason, span = "an earlier event of every match passes this `unless`", written.pattern.unless[at].span
        advice = "narrow its test, or make `within` shorter than the pattern's duration"
    elif (column := contradicted_column(rule.pattern, entity)) is not None:
        reason, span = f"its tests disagree on {shown(column)}, which never changes in a sequence", written.label.span
        advice = f"let the tests agree, or take {shown(column)} out of `entity`"
    else:
        return None
    return warning("cannot-fire", f"{shown(written.name)} can never fire: {reason}", span, advice)
