"""The mistakes in `test` blocks. They are found with those of the ruleset, though tests are no part of its model."""

from collections.abc import Sequence

from twdsl import ast
from twdsl.decompiler import shown
from twdsl.diagnostics import excerpt
from twdsl.patterns import PatternCompiler
from twdsl.problems import nearest
from twruntime.durations import format_duration

MAX_TEST_EVENTS = 1_000_000


def check_tests(compiler: PatternCompiler, document: ast.Document) -> None:
    labels: dict[str, list[ast.Atom]] = {rule.name: [] for rule in document.rules}
    has_entities = any(setting.keyword == "entity" for setting in document.settings)
    total = 0
    for test in document.tests:
        if test.rule.text in labels:
            labels[test.rule.text].append(test.label)
        else:
            near = nearest(test.rule.text, labels.keys())
            advice = f"write {shown(near)}" if near else "name a rule of this file, or remove the test"
            compiler.problems.report(
                "unknown-rule", test.rule.span, f"there is no rule {excerpt(test.rule.spelling)}", advice
            )
        if not test.events:
            compiler.problems.report(
                "empty-test", test.label.span, "the test has no events", "add one, as in `0s <code=DOWN>`"
            )
        before, total = total, total + _check_events(compiler, test.events, has_entities)
        if before <= MAX_TEST_EVENTS < total:
            message = f"with this test, the tests have more than the limit of {MAX_TEST_EVENTS:,} events"
            compiler.problems.report("tests-too-large", test.label.span, message, "lower their counts")
    for of_one_rule in labels.values():
        compiler.problems.unique("test", of_one_rule, "give one of them another name")


def _check_events(compiler: PatternCompiler, events: Sequence[ast.Event], has_entities: bool) -> int:
    """Check the events of one test, and count them."""
    latest: dict[str | None, int] = {}
    for event in events:
        compiler.test(event.member.test)
        for entry in event.member.test.entries:
            if entry.negated or isinstance(entry.choice, ast.Set):
                advice = "write `feature=value`, or leave the feature out if it is missing"
                compiler.problems.report("bad-event", entry.span, "an event has one value for each feature", advice)
        if event.entity and not has_entities:
            advice = "add an `entity` setting, or remove `on` and the name"
            compiler.problems.report(
                "no-entities", event.entity.span, "all events of this ruleset form one sequence", advice
            )
        entity = event.entity.text if event.entity else None
        if (offset := compiler.duration(event.offset)) is not None:
            if offset < latest.get(entity, 0):
                message = f"this event is earlier than the one before it, at {format_duration(latest[entity])}"
                advice = "count each time from the start of the test, and list an entity's events in order"
                compiler.problems.report("event-out-of-order", event.offset.span, message, advice)
            latest[entity] = offset
    return sum(compiler.count(event.member.count) for event in events)
