"""Run the tests in rulesets.

Run each `test` block on the production matcher, and list the rules that have none. The exit status is 1 if a test fails
or a file has no tests.
"""

import argparse

import twdsl
from twcli.display import counted
from twcli.outputs import check_output
from twdsl.diagnostics import excerpt, printable
from twruntime.files import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="RULES.tw", nargs="+", help="one or more rulesets, as text")
    parser.add_argument("--junit", metavar="FILE", help="also write the results as JUnit XML")


def run(arguments: argparse.Namespace) -> int:
    check_output(arguments.junit, arguments.files)
    reports = [twdsl.test(name) for name in arguments.files]
    if arguments.junit:
        write_atomically(arguments.junit, twdsl.junit_xml(reports))
    for report in reports:
        _print_report(report)
    return 0 if all(report.passed for report in reports) else 1


def _print_report(report: twdsl.Report) -> None:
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
