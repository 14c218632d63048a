"""Lay rulesets out in the standard way.

Rewrite rulesets in place, keeping their comments and meaning. A file that is already formatted, or does not parse, is
not touched.
"""

import argparse

import twdsl
from twcli.display import say
from twruntime.errors import RulesetError
from twruntime.usage import BAD_INPUT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="RULES.tw", nargs="+", help="one or more rulesets, as text")
    parser.add_argument("--check", action="store_true", help="write nothing, and exit with 1 if a file would change")


def run(arguments: argparse.Namespace) -> int:
    changed = failed = False
    for name in arguments.files:
        try:
            if twdsl.fmt(name, check=arguments.check):
                changed = True
                say(f"Would format {name}" if arguments.check else f"Formatted {name}")
        except (RulesetError, OSError) as error:
            failed = True
            say(f"{name}: {error.strerror}" if isinstance(error, OSError) else str(error))
    return BAD_INPUT if failed else int(changed and arguments.check)
