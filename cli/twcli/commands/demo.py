"""See it all work on simulated alarms.

Simulate switch alarms, learn and compile rules, replay unseen switches through the monitor and write a report. The
files are left in a new folder, timeweaver-demo, under the current one.
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import sysconfig
from itertools import compress
from typing import TYPE_CHECKING

import twdsl
from twcli.display import counted, show
from twcli.progress import progress
from twcli.tables import share, table
from twruntime.figures import figures_of
from twruntime.instants import format_time
from twruntime.operating import alerting_rules

if TYPE_CHECKING:
    from twlearn.demo import Demo

_ALERTS_SHOWN = 3
_NEXT_COMMANDS = (
    "cat rules.tw",
    "timeweaver evaluate rules.tw unseen.jsonl",
    "twrun rules.twb unseen.jsonl | head",
    "timeweaver learn alarms.csv --time time --entity switch --features device,code,severity \\\n"
    "      --target '<code=FAILURE>' --warning 1h --monitoring 8h -o earlier.tw",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> int:
    with progress("demo") as report:
        from twlearn.demo import run_demo

        demo = run_demo(progress=report)
    show(_rules(demo), _results(demo), _replay(demo), _next_steps(demo))
    return 0


def _rules(demo: Demo) -> list[str]:
    ruleset = demo.ruleset
    alerting = list(compress(ruleset.rules, alerting_rules(ruleset)))
    return [
        f"Learned {counted(len(ruleset.rules), 'rule')} from {demo.alarms:,} simulated alarms on {demo.switches} "
        "switches, to predict a failure",
        f"20 seconds to 8 hours ahead. These {len(alerting)} are good enough to alert:",
        "",
        *(f"  {rule.name} = {twdsl.pattern_text(rule.pattern, ruleset.features)}" for rule in alerting),
        "",
        "The causes that the simulation planted, behind two thirds of its failures:",
        "",
        *(f"  {twdsl.pattern_text(rule.pattern, demo.planted.features)}" for rule in demo.planted.rules),
    ]


def _results(demo: Demo) -> list[str]:
    evaluation = demo.review.evaluation
    predictors = {
        "the rules that alert": evaluation.alerts.measures,
        "the planted causes": demo.planted_evaluation.alerts.measures,
        "predicting at every alarm": evaluation.naive_predictors["every event"],
    }
    heading = f"On {demo.unseen_switches} unseen switches, {evaluation.targets:,} failures"
    rows = [(f"  {name}", share(each.recall), share(each.reduced_precision)) for name, each in predictors.items()]
    return table((heading, "Recall", "Precision"), rows, text=[0])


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
    invitation = f"Open {demo.folder / 'review.html'} in a browser for the rules in plain English. Then try:"
    return [invitation, *(f"  {command}" for command in commands)]
