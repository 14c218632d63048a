"""Show what differs between two rulesets.

Compare settings and rules by their meaning. Given events, also show the targets and false alarms that are gained and
lost, with each ruleset as deployed.
"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

import twdsl
import twlearn
from twcli.arguments import add_events, add_json, add_reading, add_targets, given_input
from twcli.changes import change_lines
from twcli.display import show, show_json
from twdsl.changes import Changes, find_changes
from twruntime.arguments import given_reading

if TYPE_CHECKING:
    from twlearn.differences import Shift

_EXAMPLES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a ruleset, as text (.tw) or compiled (.twb)")
    parser.add_argument("new", metavar="NEW", help="the ruleset that would replace it")
    add_events(parser, optional_for="on which to compare the alerts")
    add_targets(parser)
    add_json(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    old, new = twdsl.load(arguments.old), twdsl.load(arguments.new)
    changes: Changes
    shifts: dict[str, Shift | None] = {}
    if arguments.events or arguments.targets:
        events = given_input(arguments) if arguments.events else None
        changes = difference = twlearn.diff(old, new, events, arguments.targets, reading=given_reading(arguments))
        shifts = {"Targets predicted": difference.targets, "False alarms": difference.false_alarms}
    else:
        changes = find_changes(old, new)  # `twlearn.diff` gives the same, but takes longer to import.
    if arguments.json:
        show_json({"targets": None, "false_alarms": None} | changes.to_dict())
    else:
        lines = list(change_lines(changes)) or ["The rulesets mean the same."]
        show(lines, *(_shift_lines(title, shift) for title, shift in shifts.items() if shift))
    return 0


def _shift_lines(title: str, shift: "Shift") -> Iterator[str]:
    yield f"{title}: from {shift.old:,} to {shift.new:,} ({len(shift.gained):,} gained, {len(shift.lost):,} lost)"
    for label, cases in ("gained", shift.gained), ("lost", shift.lost):
        yield from (f"  {label:<8}{case.time}  {case.entity}  by {case.rule}" for case in cases[:_EXAMPLES])
        if len(cases) > _EXAMPLES:
            yield f"  {label:<8}and {len(cases) - _EXAMPLES:,} more"
