"""`timeweaver demo`: learn, compile and run rules on simulated alarms."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import sysconfig
from typing import TYPE_CHECKING

import twdsl
from twcli.arguments import Subparsers
from twcli.display import counted, print_evaluation, progress
from twruntime.figures import figures_of
from twruntime.times import format_time

if TYPE_CHECKING:
    from twlearn.demo import Demo

_ALERTS_SHOWN = 3
_NEXT_COMMANDS = (
    "cat rules.tw",
    "timeweaver evaluate planted.tw unseen.jsonl",
    "twrun rules.twb unseen.jsonl | head",
    "timeweaver learn alarms.csv --time time --entity switch --features device,code,severity \\\n"
    "      --target '<code=FAILURE>' --warning 1h --monitoring 8h -o earlier.tw",
)


def add_parser(subparsers: Subparsers) -> None:
    subparsers.add_parser(
        "demo",
        help="see it all work on simulated alarms",
        description="Simulate switch alarms, learn and compile rules, and replay unseen switches through the monitor. "
        "The files are left in a new folder, timeweaver-demo, under the current one.",
    )


def run(arguments: argparse.Namespace) -> int:
    with progress("Demo") as report:
        from twlearn.demo import run_demo

        demo = run_demo(progress=report)
    print(f"Learned {counted(len(demo.ruleset.rules), 'rule')} from {demo.alarms:,} simulated alarms", end=" ")
    print(f"on {demo.switches} switches, to predict a failure 20 seconds to 8 hours ahead.\n")
    print_evaluation(demo.evaluation, demo.ruleset, f"On {demo.unseen_switches} unseen switches")
    for section in (_planted(demo), _replay(demo), _next_steps(demo)):
        print("", *section, sep="\n")
    return 0


def _planted(demo: Demo) -> list[str]:
    figures = demo.planted_evaluation.curve[-1]
    return [
        "A third of the simulated failures have no precursor. The rest follow these planted causes, which reach",
        f"recall {figures.recall:.3f} at precision {figures.reduced_precision:.3f} on the same switches:",
        *(f"  {twdsl.pattern_text(rule.pattern, demo.planted.features)}" for rule in demo.planted.rules),
    ]


def _replay(demo: Demo) -> list[str]:
    shown = demo.alerts[:_ALERTS_SHOWN]
    return [
        f"Replaying the unseen switches through the monitor raised {counted(len(demo.alerts), 'alert')}. The first:",
        *(f"  {format_time(each.microseconds)}  {each.entity}  {each.rule}{_odds(demo, each.index)}" for each in shown),
    ]


def _odds(demo: Demo, index: int) -> str:
    figures = figures_of(demo.ruleset, demo.ruleset.rules[index])
    return "" if figures is None or figures.probability is None else f"  probability {figures.probability:.2f}"


def _next_steps(demo: Demo) -> list[str]:
    commands = [f"cd {demo.folder}", *_NEXT_COMMANDS]
    if shutil.which("twrun") is None:
        # As after `./dev demo`, which installs into an environment without activating it.
        commands.insert(0, f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}{os.pathsep}"$PATH"')
    return [f"The files are in {demo.folder}. Try:", *(f"  {command}" for command in commands)]
