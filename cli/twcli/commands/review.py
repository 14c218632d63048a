"""Write a report for an expert who does not program.

Write one HTML file that says in plain English what the rules mean, what their alerts would catch and miss, and where to
doubt the figures. It works offline and prints well.
"""

import argparse
from pathlib import Path

import twdsl
import twlearn
from twcli.arguments import (
    add_events,
    add_output,
    add_reading,
    add_rules,
    add_targets,
    given_input,
    given_ruleset,
    input_files,
)
from twcli.display import say
from twcli.outputs import beside, check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)
    add_events(parser)
    add_targets(parser)
    add_output(parser, "REPORT.html", "the file to write (default: RULES with the suffix .html)")
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    ruleset, deployed = given_ruleset(arguments), twdsl.load(arguments.rules)
    output = beside(arguments.rules, ".html") if arguments.output is None else arguments.output
    check_output(output, input_files(arguments))
    title = Path(arguments.rules).name
    report = twlearn.review(ruleset, given_input(arguments), arguments.targets, title=title, deployed=deployed)
    report.save(output)
    say(f"Wrote {output}", *(f"  {flag.title}." for flag in report.flags))
    return 0
