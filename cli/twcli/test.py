"""`timeweaver test`: run the tests that stand beside the rules."""

import argparse
from typing import TYPE_CHECKING

from twcli.arguments import Subparsers, check_output
from twcli.display import counted
from twdsl.diagnostics import excerpt, printable
from twruntime.errors import InputError
from twruntime.files import write_atomically

if TYPE_CHECKING:
    from twdsl.testing import Report


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "test",
        help="run the tests in rulesets",
        description="Run each `test` block on the production matcher, and list the rules that have none. "
        "The exit status is 1 if a test fails or a file has no tests.",
    )
    parser.add_argument("files", metavar="RULES.tw", nargs="+", help="rulesets, as text")
    parser.add_argument("--junit", metavar="FILE", help="also write the results as JUnit XML")


def run(arguments: argparse.Namespace) -> int:
    from twdsl.testing import junit_xml, run_file

    for name in arguments.files:
        check_output(argparse.Namespace(output=arguments.junit, rules=name))
    if arguments.junit and arguments.junit.lower().endswith((".tw", ".twb")):
        # `--junit *.tw` would otherwise overwrite the first ruleset.
        raise InputError(f"{arguments.junit}: --junit names the XML file to write, and this is the name of a ruleset")
    reports = [run_file(name) for name in arguments.files]
    if arguments.junit:
        write_atomically(arguments.junit, junit_xml(reports))
    for report in reports:
        _print_report(report)
    return 0 if all(report.passed for report in reports) else 1


def _print_report(report: "Report") -> None:
    for outcome in report.failures:
        for difference in outcome.differences:
            print(difference, end="\n\n")
    for rule in report.untested:
        line, column = rule.span.start
        print(printable(f"{report.filename}:{line}:{column}: the rule {excerpt(rule.name)} has no tests"))
    if report.outcomes:
        failed = len(report.failures)
        summary = f"{counted(len(report.outcomes) - failed, 'test')} passed, {failed:,} failed"
        summary += f", {counted(len(report.untested), 'rule')} untested" if report.untested else ""
    else:
        summary = "there are no tests; add one, such as `test NAME for RULE { 0s <code=A>  1m <code=B> fires }`"
    print(printable(f"{report.filename}: {summary}"))
