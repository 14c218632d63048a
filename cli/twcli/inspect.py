"""`timeweaver inspect`: what files of events hold, and how to start learning from them."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from twcli.arguments import (
    Subparsers,
    add_events,
    add_reading,
    add_target_or_targets,
    add_time_and_entity,
    given_input,
    given_reading,
)
from twcli.display import counted, printable
from twruntime.durations import format_duration
from twruntime.instants import format_time

if TYPE_CHECKING:
    from twlearn.inspection import Inspection
    from twlearn.inspection.targets import TargetProfile
    from twlearn.problem.profiles import ColumnProfile

_CHARACTERS_SHOWN = 24


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "inspect",
        help="describe files of events and suggest a learn command",
        description="Show the columns, the time span, likely time and entity columns, rare values that could be "
        "targets, and a learn command to start from. Given a target, also show how many of the targets any rule "
        "could predict, and how bursty they are.",
    )
    add_events(parser)
    add_time_and_entity(parser, "the likeliest")
    add_target_or_targets(parser, required=False)
    parser.add_argument("--json", action="store_true", help="write the findings as JSON")
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    from twlearn.inspection import inspect

    options = {name: getattr(arguments, name) for name in ("time", "entity", "target", "targets")}
    found = inspect(given_input(arguments), **options, reading=given_reading(arguments))
    if arguments.json:
        print(json.dumps(found.to_dict(), indent=2))
        return 0
    sections = [_overview(found), _columns(found.columns), found.notes]
    if found.targets:
        sections += _ceilings(found.targets), _bursts(found.targets)
    elif found.rare_values:
        rows = [(f"{rare.count:,}", rare.test) for rare in found.rare_values]
        sections.append(["Rare values that could be targets", *_aligned([("Events", "Test"), *rows], right=[0])])
    if found.command:
        sections.append(["Start from", f"  {found.command}"])
    print(printable("\n\n".join("\n".join(lines) for lines in sections if lines)))
    return 0


def _overview(found: Inspection) -> list[str]:
    facts = {"Rows": f"{found.rows:,}", "Format": found.reading.format, "Time": found.time}
    if found.span:
        facts["Span"] = "{} to {}".format(*map(format_time, found.span))
        facts["Entity"] = f"{', '.join(found.entity)} ({counted(found.entities, 'value')})" if found.entity else "none"
    return [f"{label:<8}{fact}" for label, fact in facts.items() if fact]


def _columns(columns: Sequence[ColumnProfile]) -> list[str]:
    rows = [
        (each.name, each.kind, f"{each.distinct:,}", f"{each.missing:,}", ", ".join(map(_excerpt, each.commonest)))
        for each in columns
    ]
    return _aligned([("Column", "Kind", "Values", "Missing", "Commonest"), *rows], right=[2, 3])


def _ceilings(targets: TargetProfile) -> list[str]:
    shares = {(each.warning, each.monitoring): f"{each.recall:.3f}" for each in targets.ceilings}
    warnings, monitorings = (sorted(set(times)) for times in zip(*shares, strict=True))
    rows = [
        ("Warning \\ monitoring", *map(format_duration, monitorings)),
        *(
            (format_duration(warning), *(shares.get((warning, each), "-") for each in monitorings))
            for warning in warnings
        ),
    ]
    return [
        f"Recall ceiling: the share of the {counted(targets.count, 'target')} with an event in their prediction period",
        *_aligned(rows, right=range(1, len(monitorings) + 1)),
    ]


def _bursts(targets: TargetProfile) -> list[str]:
    rows = [(format_duration(each.merge), f"{each.targets:,}", f"{each.repeats:.0%}") for each in targets.bursts]
    return [
        f"Bursts: {counted(targets.rows, 'target row')}, which learn would merge at {format_duration(targets.merge)}",
        *_aligned([("Merge", "Targets", "Repeats"), *rows], right=[1, 2]),
        f"Repeats follow another target within {format_duration(targets.monitoring)}, beyond what chance would give.",
    ]


def _aligned(rows: Sequence[Sequence[str]], right: Sequence[int]) -> list[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    layout = "".join(f"  {{:{'>' if place in right else '<'}{width}}}" for place, width in enumerate(widths))
    return [layout.format(*row).rstrip() for row in rows]


def _excerpt(value: str) -> str:
    return " ".join(value[:_CHARACTERS_SHOWN].split()) + "..." * (len(value) > _CHARACTERS_SHOWN)
