"""`timeweaver show`: a compiled ruleset as text."""

import argparse
import sys

import twdsl
from twcli.arguments import Subparsers, add_rules
from twcli.display import printable


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "show",
        help="print a compiled ruleset as text",
        description="Write a ruleset to stdout as text that compiles to the same bytes.",
    )
    add_rules(parser)


def run(arguments: argparse.Namespace) -> int:
    text = twdsl.show(twdsl.load(arguments.rules))
    if sys.stdout.isatty():
        sys.stdout.write(printable(text))
    else:
        sys.stdout.buffer.write(text.encode())
    return 0
