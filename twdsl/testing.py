"""Running the tests that stand beside the rules, on the production matcher."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from xml.etree import ElementTree

from twdsl import ast
from twdsl.compiler import compile_document
from twdsl.diagnostics import Diagnostic, excerpt, printable
from twdsl.loading import read_text
from twdsl.parser import collector_paused, parse
from twruntime.durations import parse_duration
from twruntime.model import Ruleset
from twruntime.monitor import Monitor
from twruntime.operating import alerting_rules
from twruntime.reading.masking import mask
from twruntime.source import Reading


@dataclass(frozen=True)
class Outcome:
    test: ast.RuleTest
    differences: tuple[Diagnostic, ...]
    """At most one for each line of the test. It passed if there are none."""


@dataclass(frozen=True)
class Report:
    """The outcome of each test of one file."""

    filename: str
    outcomes: tuple[Outcome, ...]
    untested: tuple[ast.Rule, ...]
    """The rules that alert and have no test."""

    @property
    def failures(self) -> tuple[Outcome, ...]:
        return tuple(outcome for outcome in self.outcomes if outcome.differences)

    @property
    def passed(self) -> bool:
        """A file without tests does not pass."""
        return bool(self.outcomes) and not self.failures


def test(path: str | os.PathLike[str]) -> Report:
    """Run the `test` blocks of a `.tw` file."""
    return run_tests(parse(read_text(path), os.fspath(path)))


@collector_paused()
def run_tests(document: ast.Document) -> Report:
    """Run every test of a document, or raise `CompileError`.

    >>> run_tests(parse("time t  features code  rule r = 1m: <A>{2}  test twice for r { 0s <A>  1m <A> fires }")).passed
    True
    """
    ruleset = compile_document(document)
    alone = {rule.name: Ruleset(ruleset.time, ruleset.features, rules=(rule,)) for rule in ruleset.rules}
    masked = Reading.of(ruleset).mask
    outcomes = tuple(Outcome(test, tuple(_differences(test, alone[test.rule.text], masked))) for test in document.tests)
    tested = {test.rule.text for test in document.tests}
    untested = tuple(rule for rule in compress(document.rules, alerting_rules(ruleset)) if rule.name not in tested)
    return Report(document.span.source.filename, outcomes, untested)


def junit_xml(reports: Iterable[Report]) -> bytes:
    """A suite for each file. An untested rule is a skipped case, and a file without tests a failed one."""
    root = ElementTree.Element("testsuites")
    for report in reports:
        suite = _add(root, "testsuite", name=report.filename)
        for outcome in report.outcomes:
            case = _add_case(suite, report, outcome.test, outcome.test.rule.text, outcome.test.name)
            if outcome.differences:
                failure = _add(
                    case, "failure", type=outcome.differences[0].name, message=outcome.differences[0].message
                )
                failure.text = "\n\n".join(map(str, outcome.differences))
        for rule in report.untested:
            _add(_add_case(suite, report, rule, rule.name, "untested"), "skipped", message="the rule has no tests")
        if not report.outcomes:
            case = _add(suite, "testcase", classname=report.filename, name="has tests")
            _add(case, "failure", type="no-tests", message="the file has no tests")
        _count_cases(suite)
    _count_cases(root)
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _differences(test: ast.RuleTest, ruleset: Ruleset, masked: tuple[str, ...]) -> Iterator[Diagnostic]:
    monitor, features = Monitor(ruleset, compiled=False), ruleset.tested_features()
    for event in test.events:
        values = _values(event.member.test, ruleset.features)
        values |= {column: mask(values[column]) for column in masked if column in values}
        read = (
            event.entity.text if event.entity else "",
            parse_duration(event.offset.text),
            [*map(values.get, features)],
        )
        count = int(event.member.count.text.lstrip("0")) if event.member.count else 1
        fired = [copy for copy in range(1, count + 1) if monitor.push_values(*read)]
        if fired != ([count] if event.fires else []):
            yield _difference(test, event, fired, count)


def _values(test: ast.Test, features: tuple[str, ...]) -> dict[str, str]:
    return {
        entry.feature.text if entry.feature else features[place]: entry.choice.text.strip()
        for place, entry in enumerate(test.entries)
        if isinstance(entry.choice, ast.Atom)
    }


def _difference(test: ast.RuleTest, event: ast.Event, fired: list[int], count: int) -> Diagnostic:
    subject = f"in the test {excerpt(test.name)}, the rule {excerpt(test.rule.text)}"
    if not fired:
        advice = "correct the rule, or remove `fires` if it should not fire here"
        return Diagnostic("missing-firing", f"{subject} did not fire here", event.span, advice)
    if fired[0] < count:
        message = f"{subject} fired at event {fired[0]:,} of these {count:,}"
        advice = "correct the rule, or split the line: `fires` stands for the last of its events only"
        return Diagnostic("unexpected-firing", message, event.span, advice)
    advice = "correct the rule, or add `fires` if it should fire here"
    return Diagnostic("unexpected-firing", f"{subject} fired here", event.span, advice)


def _add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    """XML has no way to hold most control characters, so they are spelled out."""
    return ElementTree.SubElement(parent, tag, {key: printable(value) for key, value in attributes.items()})


def _add_case(suite: ElementTree.Element, report: Report, at: ast.Node, rule: str, name: str) -> ElementTree.Element:
    return _add(suite, "testcase", classname=rule, name=name, file=report.filename, line=str(at.span.line))


def _count_cases(element: ElementTree.Element) -> None:
    for key, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
        element.set(key, str(sum(1 for _ in element.iter(tag))))
