"""Measure rules beside LightGBM and simpler baselines.

Fit baselines on the data that the rules were learned on, and measure all on later data. Given the options of `learn` in
place of RULES, it learns the rules too.
"""

import argparse
from typing import TYPE_CHECKING

import twlearn
from twcli.arguments import (
    add_json,
    add_problem,
    add_reading,
    given_input,
    given_problem,
    input_files,
    missing_from_problem,
)
from twcli.display import counted, say, show, show_json
from twcli.outputs import check_output, names_a_ruleset, suffix
from twcli.progress import progress
from twcli.tables import share, table
from twruntime.arguments import given_reading
from twruntime.errors import InputError
from twruntime.files import write_atomically

if TYPE_CHECKING:
    from twlearn.comparison import Comparison, Contender


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RULES EVENTS... [options]\n       %(prog)s EVENTS... OPTIONS-OF-LEARN [options]"
    parser.add_argument(
        "events", metavar="[RULES] EVENTS", nargs="+", help="a ruleset (.tw or .twb), then files or globs of events"
    )
    add_problem(parser)
    parser.add_argument("--quick", action="store_true", help="leave out LightGBM and the paper's genetic algorithm")
    add_json(parser)
    parser.add_argument("--plot", metavar="FILE.svg", help="draw precision against recall")
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.plot is not None and suffix(arguments.plot) != ".svg":
        raise InputError(f"{arguments.plot}: the plot is an SVG image; name a file that ends in .svg")
    check_output(arguments.plot, input_files(arguments))
    rules = arguments.events.pop(0) if names_a_ruleset(arguments.events[0]) else None
    if not arguments.events:
        raise InputError(f"{rules}: name the files of events after the ruleset")
    if rules is None and (missing := missing_from_problem(arguments)):
        raise InputError(f"name a ruleset (.tw or .twb) first or, to learn one, give {missing}")

    with progress("compare") as report:
        comparison = twlearn.compare(
            rules,
            given_input(arguments),
            **given_problem(arguments),
            reading=given_reading(arguments),
            quick=arguments.quick,
            progress=report,
        )
    say(*comparison.notes)
    if arguments.json:
        show_json(comparison.to_dict())
    else:
        heading = f"Measured on {counted(comparison.events, 'event')}, {counted(comparison.targets, 'target')}"
        show([heading], _table(comparison))
    if arguments.plot is not None:
        write_atomically(arguments.plot, comparison.to_svg().encode())
        say(f"Wrote {arguments.plot}")
    return 0


def _table(comparison: "Comparison") -> list[str]:
    rows = map(_row, sorted(comparison.contenders, key=lambda contender: -contender.area))
    return [
        *table(("Area", "Best F1", "Recall", "Precision", "Seconds", "Method"), rows),
        "Recall and reduced precision are those at the best F1. Seconds are those of fitting.",
    ]


def _row(contender: "Contender") -> list[str]:
    best = contender.best
    shares = contender.area, contender.best_f1, *((best.recall, best.reduced_precision) if best else (None, None))
    seconds = "-" if contender.seconds is None else f"{contender.seconds:.1f}"
    return [*map(share, shares), seconds, f"{contender.name} ({contender.description})"]
