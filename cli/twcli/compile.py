"""`timeweaver compile`: a ruleset's text to the file that monitoring hosts run."""

import argparse

import twdsl
import twruntime
from twcli.arguments import Subparsers, add_output, add_rules
from twcli.display import counted, say
from twruntime.files import write_atomically


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "compile",
        help="compile a ruleset for twrun and twruntime",
        description="Check a ruleset and write it in the compiled format. The same source gives the same bytes.",
    )
    add_rules(parser)
    add_output(parser, "RULES.twb", "the compiled file to write")


def run(arguments: argparse.Namespace) -> int:
    ruleset = twdsl.load(arguments.rules)
    write_atomically(arguments.output, twruntime.dumps(ruleset))
    say(f"Compiled {counted(len(ruleset.rules), 'rule')} to {arguments.output}")
    return 0
