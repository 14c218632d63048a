"""`timeweaver compare`: rules beside other ways to predict, on the same data and by the same measures."""

import argparse
import json
import os
from typing import TYPE_CHECKING

from twcli.arguments import Subparsers, add_problem, add_reading, given_input, given_ruleset, problem_options
from twcli.display import counted, printable, progress, say
from twruntime.errors import InputError
from twruntime.files import write_atomically

if TYPE_CHECKING:
    from twlearn.comparison import Comparison, Contender

_NEEDED_TO_LEARN = "features", "warning", "monitoring"


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "compare",
        help="measure rules beside LightGBM and simpler baselines",
        usage="%(prog)s RULES EVENTS... [options]\n"
        "       %(prog)s EVENTS... --features A,B --target TEST --warning D --monitoring D [options]",
        description="Fit baselines on the data that the rules were learned on, and measure all on later data. "
        "Given the options of `learn` in place of RULES, it learns the rules too.",
    )
    parser.add_argument(
        "events", metavar="[RULES] EVENTS", nargs="+", help="a ruleset (.tw or .twb), then files or globs of events"
    )
    add_problem(parser, required=False)
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the searches (0)")
    parser.add_argument("--quick", action="store_true", help="leave out LightGBM and the paper's genetic algorithm")
    parser.add_argument("--json", action="store_true", help="write every curve as JSON")
    parser.add_argument("--plot", metavar="FILE.svg", dest="output", help="draw precision against recall")
    add_reading(parser, "These override what a ruleset records.")


def run(arguments: argparse.Namespace) -> int:
    if arguments.output is not None and not arguments.output.lower().endswith(".svg"):
        raise InputError(f"{arguments.output}: the plot is an SVG image; name a file that ends in .svg")
    options, ruleset = problem_options(arguments), None
    missing = [f"--{name}" for name in _NEEDED_TO_LEARN if name not in options]
    if not options.keys() & {"target", "targets"}:
        missing.append("--target or --targets")
    if arguments.events[0].lower().endswith((".tw", ".twb")):
        arguments.rules, *arguments.events = arguments.events
        if not arguments.events:
            raise InputError(f"{arguments.rules}: name the files of events after the ruleset")
        ruleset = given_ruleset(arguments)
        del options["reading"]
    elif missing:
        raise InputError(f"name a ruleset (.tw or .twb) first or, to learn one, give {', '.join(missing)}")

    # Threads that spin while they wait make LightGBM dozens of times slower when other programs use a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

    from twlearn.baselines import BASELINES, CHEAP_BASELINES
    from twlearn.comparison import compare

    options |= {"baselines": CHEAP_BASELINES if arguments.quick else BASELINES, "seed": arguments.seed}
    with progress("compare") as report:
        comparison = compare(given_input(arguments), ruleset, **options, progress=report)
    for note in comparison.notes:
        say(note)
    print(json.dumps(comparison.to_dict(), indent=2) if arguments.json else _table(comparison), flush=True)
    if arguments.output is not None:
        write_atomically(arguments.output, comparison.to_svg().encode())
        say(f"Wrote the plot to {arguments.output}")
    return 0


def _table(comparison: "Comparison") -> str:
    lines = [
        f"Measured on {counted(comparison.events, 'event')}, {counted(comparison.targets, 'target')}",
        "",
        " Area  Best F1  Recall  Precision  Seconds  Method",
        *map(_row, sorted(comparison.contenders, key=lambda contender: -contender.area)),
        "Recall and reduced precision are those at the best F1. Seconds are those of fitting.",
    ]
    return printable("\n".join(lines))


def _row(contender: "Contender") -> str:
    best = contender.best
    figures = (
        (contender.area, 5, 3),
        (contender.best_f1, 9, 3),
        (best and best.recall, 8, 3),
        (best and best.reduced_precision, 11, 3),
        (contender.seconds, 9, 1),
    )
    cells = ("-".rjust(width) if value is None else f"{value:{width}.{digits}f}" for value, width, digits in figures)
    return f"{''.join(cells)}  {contender.name} ({contender.description})"
