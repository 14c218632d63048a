"""`timeweaver review`: a report on a ruleset for the people who must accept it."""

import argparse
from pathlib import Path

import twdsl
from twcli.arguments import (
    Subparsers,
    add_events,
    add_output,
    add_reading_overrides,
    add_rules,
    add_targets,
    given_input,
    given_ruleset,
)
from twcli.display import say


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "review",
        help="write a report for an expert who does not program",
        description="Write one HTML file that says in plain English what the rules mean, what their alerts would "
        "catch and miss, and where to doubt the figures. It works offline and prints well.",
    )
    add_rules(parser)
    add_events(parser)
    add_targets(parser)
    add_output(parser, "REPORT.html", "the report to write")
    add_reading_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    ruleset, deployed = given_ruleset(arguments), twdsl.load(arguments.rules)

    from twlearn.review import review

    title = Path(arguments.rules).name
    report = review(ruleset, given_input(arguments), arguments.targets, title=title, deployed=deployed)
    report.save(arguments.output)
    say("\n".join([f"Wrote {arguments.output}", *(f"  {flag.title}." for flag in report.flags)]))
    return 0
