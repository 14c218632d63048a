"""Write a report for an expert who does not program.

Write one HTML file that says in plain English what the rules mean, what their alerts would catch and miss, and where to
doubt the figures. It works offline and prints well.
"""

import argparse

import twlearn
from twcli.arguments import add_events, add_output, add_reading, add_rules, add_targets, given_input, input_files
from twcli.display import say
from twcli.outputs import beside, check_output
from twruntime.arguments import given_reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)
    add_events(parser)
    add_targets(parser)
    add_output(parser, "REPORT.html", "the file to write (default: RULES with the suffix .html)")
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    events = given_input(arguments)
    output = beside(arguments.rules, ".html") if arguments.output is None else arguments.output
    check_output(output, input_files(arguments))
    report = twlearn.review(arguments.rules, events, arguments.targets, reading=given_reading(arguments))
    report.save(output)
    say(f"Wrote {output}", *(f"  {flag.title}." for flag in report.flags))
    return 0
