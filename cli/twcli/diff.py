"""`timeweaver diff`: what differs between two rulesets, and in what they do."""

import argparse
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import twdsl
from twcli.arguments import Subparsers, add_reading_overrides, add_targets, given_input, given_reading
from twcli.display import printable
from twdsl.changes import Changes, find_changes
from twruntime.source import Reading

if TYPE_CHECKING:
    from twlearn.differences import Shift

_EXAMPLES = 5
_WORDING = {
    "added": "{rule} = {new}",
    "removed": "{rule} = {old}",
    "changed": "{rule}\n    from  {old}\n    to    {new}",
    "renamed": "{old} to {new}",
    "moved": "{rule} from position {old} to {new}",
    "woken": "{rule} now alerts",
    "silenced": "{rule} no longer alerts",
    "annotated": "{rule} from {old} to {new}",
}


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "diff",
        help="show what differs between two rulesets",
        description="Compare settings and rules by their meaning. Given events, also show the targets and "
        "false alarms that are gained and lost, with each ruleset as deployed.",
    )
    parser.add_argument("old", metavar="OLD", help="a ruleset, as text (.tw) or compiled (.twb)")
    parser.add_argument("new", metavar="NEW", help="likewise")
    parser.add_argument("events", metavar="EVENTS", nargs="*", help="files or globs of events")
    add_targets(parser)
    parser.add_argument("--json", action="store_true", help="write every change and every case as JSON")
    add_reading_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    rulesets = twdsl.load(arguments.old), twdsl.load(arguments.new)
    changes = find_changes(*rulesets)
    lines = list(change_lines(changes)) or ["The rulesets mean the same."]
    data = {**changes.to_dict(), "targets": None, "false_alarms": None}
    if arguments.events or arguments.targets:
        from twlearn.differences import diff

        old, new = (given_reading(arguments, Reading.of(each)).recorded_in(each) for each in rulesets)
        difference = diff(old, new, given_input(arguments) if arguments.events else None, arguments.targets)
        data = difference.to_dict() | changes.to_dict()
        for title, shift in ("Targets predicted", difference.targets), ("False alarms", difference.false_alarms):
            lines += _shift_lines(title, shift) if shift else ()
    print(json.dumps(data, indent=2) if arguments.json else printable("\n".join(lines)))
    return 0


def change_lines(changes: Changes) -> Iterator[str]:
    for setting in changes.settings:
        yield f"{'setting':<10}{setting.setting} from {setting.old or 'none'} to {setting.new or 'none'}"
    for change in changes.rules:
        wording = _WORDING[change.kind].format(rule=change.rule, old=change.old or "none", new=change.new or "none")
        yield f"{change.kind:<10}{wording}"


def _shift_lines(title: str, shift: "Shift") -> Iterator[str]:
    yield f"\n{title}: from {shift.old:,} to {shift.new:,} ({len(shift.gained):,} gained, {len(shift.lost):,} lost)"
    for label, cases in ("gained", shift.gained), ("lost", shift.lost):
        yield from (f"  {label:<8}{case.time}  {case.entity}  by {case.rule}" for case in cases[:_EXAMPLES])
        if len(cases) > _EXAMPLES:
            yield f"  {label:<8}and {len(cases) - _EXAMPLES:,} more"
