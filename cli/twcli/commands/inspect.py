"""Describe files of events and suggest a learn command.

Show the columns, the time span, likely time and entity columns, rare values that could be targets, and a learn command
to start from. Given a target, also show how many of the targets any rule could predict, and how bursty they are.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

import twlearn
from twcli.arguments import (
    add_events,
    add_json,
    add_reading,
    add_target_or_targets,
    add_time_and_entity,
    given,
    given_input,
)
from twcli.display import counted, show, show_json
from twcli.tables import share, table
from twruntime.arguments import given_reading
from twruntime.durations import format_duration
from twruntime.instants import format_time

if TYPE_CHECKING:
    from twlearn.inspection import Inspection
    from twlearn.inspection.targets import TargetProfile
    from twlearn.problem.profiles import ColumnProfile

_CHARACTERS_SHOWN = 72


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_events(parser)
    add_time_and_entity(parser, "the likeliest")
    add_target_or_targets(parser)
    add_json(parser)
    add_reading(parser, None)


def run(arguments: argparse.Namespace) -> int:
    options = given(arguments, "time", "entity", "target", "targets")
    found = twlearn.inspect(given_input(arguments), **options, reading=given_reading(arguments))
    if arguments.json:
        show_json(found.to_dict())
        return 0
    sections = [_overview(found), _columns(found.columns), found.notes]
    if found.targets:
        sections += _ceilings(found.targets), _bursts(found.targets)
    elif found.rare_values:
        rows = [(f"{rare.count:,}", rare.test) for rare in found.rare_values]
        sections.append(["Rare values that could be targets", *table(("Events", "Test"), rows)])
    if found.command:
        sections.append(["Start from", f"  {found.command}"])
    show(*sections)
    return 0


def _overview(found: Inspection) -> list[str]:
    facts = {"Rows": f"{found.rows:,}", "Format": found.reading.format, "Time": found.time}
    if found.span:
        facts["Span"] = "{} to {}".format(*map(format_time, found.span))
        facts["Entity"] = f"{', '.join(found.entity)} ({counted(found.entities, 'value')})" if found.entity else "none"
    return [f"{label:<8}{fact}" for label, fact in facts.items() if fact]


def _columns(columns: Sequence[ColumnProfile]) -> list[str]:
    rows = [
        (each.name, each.kind, f"{each.distinct:,}", f"{each.missing:,}", _excerpt(", ".join(each.commonest)))
        for each in columns
    ]
    return table(("Column", "Kind", "Values", "Missing", "Commonest"), rows, text=[0, 1, -1])


def _ceilings(targets: TargetProfile) -> list[str]:
    shares = {(each.warning, each.monitoring): share(each.recall) for each in targets.ceilings}
    warnings, monitorings = (sorted(set(times)) for times in zip(*shares, strict=True))
    rows = [
        (format_duration(warning), *(shares.get((warning, each), "-") for each in monitorings)) for warning in warnings
    ]
    return [
        f"Recall ceiling: the share of the {counted(targets.count, 'target')} with an event in their prediction period",
        *table(("Warning \\ monitoring", *map(format_duration, monitorings)), rows, text=[0]),
    ]


def _bursts(targets: TargetProfile) -> list[str]:
    rows = [(format_duration(each.merge), f"{each.targets:,}", share(each.repeats)) for each in targets.bursts]
    return [
        f"Bursts: {counted(targets.rows, 'target row')}, which learn would merge at {format_duration(targets.merge)}",
        *table(("Merge", "Targets", "Repeats"), rows, text=[0]),
        f"Repeats follow another target within {format_duration(targets.monitoring)}, beyond what chance would give.",
    ]


def _excerpt(value: str) -> str:
    return " ".join(value[:_CHARACTERS_SHOWN].split()) + "..." * (len(value) > _CHARACTERS_SHOWN)
