"""Find the mistakes in a ruleset.

List every error and warning, each with its place and what to do. Exit with 1 if there is any.
"""

import argparse

import twdsl
import twlearn
from twcli.arguments import add_events, add_json, add_reading, given_input
from twcli.display import counted, say, show_json
from twcli.outputs import names_a_ruleset
from twruntime.arguments import given_reading
from twruntime.operating import alerting_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="one or more rulesets, as text (.tw) or compiled (.twb)")
    add_events(parser, optional_for="to find values that never occur and rules that never fire")
    add_json(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    names = [arguments.rules]
    while names_a_ruleset(arguments.rules) and arguments.events and names_a_ruleset(arguments.events[0]):
        names.append(arguments.events.pop(0))
    found = {name: _check(name, arguments) for name in names}
    problems = [problem for checked in found.values() for problem in checked.problems]
    if arguments.json:
        show_json([problem.as_dict() for problem in problems])
    elif problems:
        print(*problems, sep="\n\n", end="\n\n", flush=True)
    for name, checked in found.items():
        say(f"{name}: {_summary(checked, bool(arguments.events))}")
    return int(bool(problems))


def _check(name: str, arguments: argparse.Namespace) -> twdsl.Checked:
    if arguments.events:
        return twlearn.check(name, given_input(arguments), reading=given_reading(arguments))
    return twdsl.check(name)


def _summary(checked: twdsl.Checked, has_events: bool) -> str:
    problems, ruleset = checked.problems, checked.ruleset
    if not problems:
        is_silent = ruleset is not None and not any(alerting_rules(ruleset))
        return "no problems, but no rule will alert" if is_silent else "no problems"
    errors = sum(problem.severity == "error" for problem in problems)
    unread = "; the events are checked once there is no error" if has_events and errors else ""
    return f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}{unread}"
