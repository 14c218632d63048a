"""`timeweaver score`: every firing of a ruleset, as CSV."""

import argparse
import sys

from twcli.arguments import Subparsers, add_events, add_reading_overrides, add_rules, given_input, given_ruleset
from twcli.display import printable


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "score",
        help="list the firings of a ruleset on files of events",
        description="Write CSV to stdout, a line per firing: row,time,entity,rule. "
        "Rows count from 1 across the files, and times are in UTC.",
    )
    add_rules(parser)
    add_events(parser)
    add_reading_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    ruleset = given_ruleset(arguments)

    from twlearn.scoring import score_as_csv

    for lines in score_as_csv(ruleset, given_input(arguments)):
        if sys.stdout.isatty():
            sys.stdout.write(printable(lines.decode()))
        else:
            sys.stdout.buffer.write(lines)
    return 0
