"""Say what rules mean, why one fired, or why a target was missed.

Without events, print the rules in English. With events, give --row or --missed.
"""

import argparse
from typing import TYPE_CHECKING

import twdsl
import twlearn
from twcli.arguments import add_events, add_json, add_reading, add_rules, add_targets, given, given_input, given_ruleset
from twcli.display import counted, show, show_json
from twdsl.decompiler import spell
from twruntime.errors import InputError
from twruntime.instants import format_time

if TYPE_CHECKING:
    from twlearn.explanation.reports import EventRecord, ExplainedRow, ExplainedTargets, Finding

_EVENTS_SHOWN_AT_EACH_END = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)
    add_events(parser, optional_for="for --row or --missed")
    parser.add_argument("--rule", metavar="NAME", help="look at this rule only")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--row", metavar="N", type=int, help="explain the firings at this row, as `score` numbers it")
    what.add_argument("--missed", action="store_true", help="explain targets that no alerting rule predicts")
    missed = parser.add_argument_group("with --missed")
    add_targets(missed)
    missed.add_argument("--on", metavar="ENTITY", help="only the targets of this entity")
    missed.add_argument("--at", metavar="TIME", help="only the targets at this time, even if predicted")
    missed.add_argument("--limit", metavar="N", type=int, help="how many to explain (default: 5)")
    add_json(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    _check_options(arguments)
    ruleset, rule = given_ruleset(arguments), arguments.rule
    english = twdsl.describe_rules(ruleset, rule)
    data: object
    if arguments.missed:
        only = given(arguments, "targets", "rule", "on", "at", "limit")
        targets = twlearn.explain_missed(ruleset, given_input(arguments), **only)
        data, sections = targets.to_dict(), _missed(targets, english)
    elif arguments.row is not None:
        row = twlearn.explain_row(ruleset, given_input(arguments), arguments.row, rule=rule)
        data, sections = row.to_dict(), _row(row, english)
    else:
        data, sections = english, [[_name(name), f"  {text}"] for name, text in english.items()]
    if arguments.json:
        show_json(data)
    else:
        show(*sections or [["There are no rules."]])
    return 0


def _check_options(arguments: argparse.Namespace) -> None:
    for option in "targets", "on", "at", "limit":
        if getattr(arguments, option) is not None and not arguments.missed:
            raise InputError(f"--{option} goes with --missed")
    asks = arguments.missed or arguments.row is not None
    if asks and not arguments.events:
        raise InputError("--row and --missed need files of events after the ruleset")
    if arguments.events and not asks:
        raise InputError("say what to explain in these events: --row N for a firing, or --missed for missed targets")


def _row(row: "ExplainedRow", english: dict[str, str]) -> list[list[str]]:
    fired = [finding for finding in row.findings if finding.attempt.reason == "fired"]
    heading = f"{counted(len(fired), 'rule')} of {len(row.findings):,} fired{_of(row.entity)} at"
    return [[heading, _event(row.event)], *(_finding(finding, english) for finding in fired or row.findings)]


def _missed(found: "ExplainedTargets", english: dict[str, str]) -> list[list[str]]:
    shown = len(found.explained)
    more = f" Showing the first {shown:,}; see others with --limit, --on or --at." if shown < found.missed else ""
    sections = [[f"Missed {found.missed:,} of {counted(found.targets, 'target')}.{more}"]]
    for target in found.explained:
        lines = _finding(target.closest, english, "Closest rule: " if target.missed else "Predicted by: ")
        if target.missed and target.closest.attempt.reason == "fired":
            lines.append("  The rule is below the operating point, so it does not alert.")
        sections.append([f"Target{_of(target.entity)} at {format_time(target.time)}", *(f"  {each}" for each in lines)])
    return sections


def _finding(finding: "Finding", english: dict[str, str], label: str = "") -> list[str]:
    attempt, end = finding.attempt, _EVENTS_SHOWN_AT_EACH_END
    if attempt.rule is None:
        return [attempt.text]
    events = [_event(event) for event in finding.events]
    if len(events) > 2 * end + 1:
        events[end:-end] = [f"    ... {len(events) - 2 * end:,} more"]
    blocker = ["  Stopped by:", _event(finding.blocker)] if finding.blocker else []
    return [label + _name(attempt.rule), f"  {english[attempt.rule]}", f"  {attempt.text}", *events, *blocker]


def _event(event: "EventRecord") -> str:
    values = ", ".join(f"{_name(feature)}={_name(value)}" for feature, value in event.values.items())
    return f"    row {event.row}  {format_time(event.time)}  {values}".rstrip()


def _of(entity: str) -> str:
    return f" on {_name(entity)}" if entity else ""


def _name(text: str) -> str:
    return spell(text).spelling
