"""Find the mistakes in a ruleset.

List every error and warning, each with its place and what to do. Exit with 1 if there is any.
"""

import argparse
from collections.abc import Sequence

import twdsl
from twcli.arguments import (
    add_events,
    add_json,
    add_reading,
    given_input,
)
from twcli.display import counted, say, show_json
from twcli.outputs import names_a_ruleset
from twruntime.arguments import given_reading
from twruntime.source import Reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="one or more rulesets, as text (.tw) or compiled (.twb)")
    add_events(parser, optional_for="to find values that never occur and rules that never fire")
    add_json(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    names = [arguments.rules]
    while names_a_ruleset(arguments.rules) and arguments.events and names_a_ruleset(arguments.events[0]):
        names.append(arguments.events.pop(0))
    found = {name: _problems(name, arguments) for name in names}
    problems = [problem for each in found.values() for problem in each]
    if arguments.json:
        show_json([problem.as_dict() for problem in problems])
    elif problems:
        print(*problems, sep="\n\n", end="\n\n", flush=True)
    for name, each in found.items():
        errors = sum(problem.severity == "error" for problem in each)
        tally = f"{counted(errors, 'error')}, {counted(len(each) - errors, 'warning')}" if each else "no problems"
        unread = "; the events are checked once there is no error" if arguments.events and errors else ""
        say(f"{name}: {tally}{unread}")
    return int(bool(problems))


def _problems(name: str, arguments: argparse.Namespace) -> Sequence[twdsl.Diagnostic]:
    checked = twdsl.check(name)
    if arguments.events and checked.ruleset is not None:
        from twlearn.checking import check_on_events

        reading = given_reading(arguments, Reading.of(checked.ruleset))
        checked = check_on_events(checked, given_input(arguments), reading=reading)
    return checked.problems
