"""The problems of a ruleset that only events can show."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from rapidfuzz import fuzz, process

import twdsl
from twdsl import ast
from twdsl.checking import Checked
from twdsl.decompiler import shown
from twdsl.diagnostics import Diagnostic, in_order, warning
from twdsl.lints import mentions
from twlearn.events import Events
from twlearn.matching.firings import find_firings
from twlearn.reading import Source, read_events
from twruntime.model import Ruleset
from twruntime.source import Reading

_SUGGESTIONS = 3
_NEAR = 70
"""The least similarity, out of 100, of a near spelling."""


def check(rules: twdsl.Rules, events: Source, *, reading: Reading = Reading()) -> Checked:
    """`twdsl.check` and, if that finds no error, the values that never occur and the rules that never fire."""
    problems, document, ruleset = checked = twdsl.check(rules)
    if ruleset is None:
        return checked
    # Events that are only to be scored need not have a column that the target alone names.
    named = {mention.column for mention in mentions(document)}
    columns = [feature for feature in ruleset.features if feature in named]
    table = read_events(events, reading.applied_to(ruleset), columns)
    explained = {each.span.start for each in problems if each.name == "unmasked-value"}
    unseen = [each for each in _unseen_values(document, table) if each.span.start not in explained]
    return checked._replace(problems=in_order([*problems, *unseen, *_idle_rules(document, ruleset, table)]))


def _unseen_values(document: ast.Document, events: Events) -> Iterator[Diagnostic]:
    counts = {name: column.counts() for name, column in events.columns.items()}

    @cache
    def spellings(column: str) -> tuple[list[str], list[str]]:
        return list(counts[column]), [value.casefold() for value in counts[column]]

    @cache
    def advice(column: str, value: str) -> str:
        values, folded = spellings(column)
        near = process.extract(value.casefold(), folded, scorer=fuzz.ratio, limit=_SUGGESTIONS, score_cutoff=_NEAR)
        if near:
            return "write " + " or ".join(f"{shown(values[at])} ({counts[column][values[at]]:,}x)" for *_, at in near)
        if home := next((other for other in counts if value in counts[other]), None):
            return f"test {shown(home)}, which has this value"
        if not values:
            return "check the column, which is empty in every event"
        return f"correct or remove it; the commonest values are {', '.join(map(shown, values[:_SUGGESTIONS]))}"

    for column, value, span in mentions(document):
        if column in counts and value not in counts[column]:
            message = f"no event has {shown(value)} as its {shown(column)}"
            yield warning("unseen-value", message, span, advice(column, value))


def _idle_rules(document: ast.Document, ruleset: Ruleset, events: Events) -> Iterator[Diagnostic]:
    firings = np.bincount(find_firings(ruleset, events).rules, minlength=len(ruleset.rules))
    for rule, count in zip(document.rules, firings, strict=True):
        if not count:
            message = f"{shown(rule.name)} fires on none of the events ({len(events):,} read)"
            advice = "check its values, lengthen its duration or lower its counts, or try more events"
            yield warning("never-fired", message, rule.label.span, advice)
