"""`timeweaver fmt`: lay rulesets out in place."""

import argparse

import twdsl
from twcli.arguments import Subparsers
from twcli.display import say
from twruntime.errors import RulesetError


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "fmt",
        help="lay rulesets out in the standard way",
        description="Rewrite rulesets in place, keeping their comments and meaning. "
        "A file that is already formatted, or does not parse, is not touched.",
    )
    parser.add_argument("files", metavar="RULES.tw", nargs="+", help="the rulesets to format")
    parser.add_argument("--check", action="store_true", help="write nothing, and exit with 1 if a file would change")


def run(arguments: argparse.Namespace) -> int:
    changed = failed = False
    for name in arguments.files:
        try:
            if twdsl.format_file(name, write=not arguments.check):
                changed = True
                say(f"Would format {name}" if arguments.check else f"Formatted {name}")
        except (RulesetError, OSError) as error:
            failed = True
            say(f"{name}: {error.strerror}" if isinstance(error, OSError) else str(error))
    return 2 if failed else int(changed and arguments.check)
