"""`timeweaver check`: every problem of a ruleset at once."""

import argparse
import json

import twdsl
from twcli.arguments import Subparsers, add_reading_overrides, add_rules, given_input, given_reading
from twcli.display import counted, say
from twruntime.source import Reading


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "check",
        help="find the mistakes in a ruleset",
        description="List every error and warning, each with its place and what to do. Exit with 1 if there is any.",
    )
    add_rules(parser)
    parser.add_argument(
        "events",
        metavar="EVENTS",
        nargs="*",
        default=[],
        help="files or globs of events, to find values that never occur and rules that never fire",
    )
    parser.add_argument("--json", action="store_true", help="write the problems as a JSON array")
    add_reading_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    checked = twdsl.check(arguments.rules)
    if arguments.events and checked.ruleset is not None:
        from twlearn.checking import check_on_events

        reading = given_reading(arguments, Reading.of(checked.ruleset))
        checked = check_on_events(checked, given_input(arguments), reading=reading)
    problems = checked.problems
    if arguments.json:
        print(json.dumps([problem.as_dict() for problem in problems], indent=2), flush=True)
    elif problems:
        print(*problems, sep="\n\n", end="\n\n", flush=True)
    errors = sum(problem.severity == "error" for problem in problems)
    tally = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}" if problems else "no problems"
    unread = "; the events are checked once there is no error" if arguments.events and errors else ""
    say(f"{arguments.rules}: {tally}{unread}")
    return int(bool(problems))
