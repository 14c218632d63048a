"""Print a compiled ruleset as text.

Write a ruleset to stdout as text that compiles to the same bytes.
"""

import argparse

import twdsl
from twcli.arguments import add_rules
from twcli.display import show_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)


def run(arguments: argparse.Namespace) -> int:
    show_file(twdsl.show(twdsl.load(arguments.rules)).encode())
    return 0
