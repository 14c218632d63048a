"""`timeweaver learn`: find rules that predict targets in files of events."""

import argparse
import os
from typing import TYPE_CHECKING

import twdsl
from twcli.arguments import (
    Subparsers,
    add_events,
    add_output,
    add_problem,
    add_reading,
    add_spark,
    given_dataframe,
    given_input,
    given_reading,
    problem_options,
)
from twcli.diff import change_lines
from twcli.display import counted, print_evaluation, printable, progress, say
from twruntime.errors import InputError
from twruntime.files import write_atomically
from twruntime.source import Reading

if TYPE_CHECKING:
    from twlearn.measuring.evaluation import Evaluation


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "learn",
        help="learn rules that predict targets",
        description="Search for rules, write them as text, and measure them on the latest part of the data, "
        "which the search never sees. Ctrl-C keeps the best rules so far.",
    )
    add_events(parser)
    add_problem(parser, required=False)
    parser.add_argument(
        "--from",
        dest="start",
        metavar="RULES",
        help="improve this ruleset, whose settings are then the defaults; "
        "without it, --features, --warning, --monitoring and --target or --targets are required",
    )
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=("default", "paper"),
        default="default",
        help="paper: the published genetic algorithm alone",
    )
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="the same seed gives the same file (0)")
    add_output(parser, "RULES.tw", "where to write the ruleset")
    add_reading(parser, "The ruleset records these, so that score, evaluate and twrun need not be told again.")
    add_spark(parser)


def run(arguments: argparse.Namespace) -> int:
    _check_usage(arguments)
    options = problem_options(arguments) | {"seed": arguments.seed}
    replaced = _text_to_replace(arguments)
    if arguments.start is not None:
        options["reading"] = given_reading(arguments, Reading.of(twdsl.load(arguments.start)))

    from twlearn.learning.improving import Improved, improve
    from twlearn.learning.learner import learn

    with progress("learn") as report:
        if arguments.spark is not None:
            dataframe = given_dataframe(arguments)

            from twlearn import spark

            options |= {name: getattr(arguments, name) for name in ("method", "order_by", "skip_bad_rows")}
            learned = spark.learn(dataframe, **options, progress=report)
        elif arguments.start is None:
            learned = learn(given_input(arguments), **options, method=arguments.method, progress=report)
        else:
            learned = improve(arguments.start, given_input(arguments), **options, progress=report)
    if _text_to_replace(arguments) != replaced:
        raise InputError(f"{arguments.output}: the file changed during the search, and is left as it is; try again")
    write_atomically(arguments.output, learned.text.encode())
    for note in learned.notes:
        say(note)
    title = "On the data learned from, so optimistic" if learned.held_out is None else "Held out"
    print_evaluation(learned.held_out or learned.training, learned.ruleset, title)
    if isinstance(learned, Improved):
        table = _side_by_side(learned.old_held_out or learned.old_training, learned.held_out or learned.training)
        print(printable("\n".join(["", *change_lines(learned.changes), "", f"{title}:", *table])), flush=True)
    say(f"Wrote {counted(len(learned.ruleset.rules), 'rule')} to {arguments.output}")
    return 0


def _text_to_replace(arguments: argparse.Namespace) -> str | None:
    """That of the old ruleset, if the new one is to take its place."""
    start, output = arguments.start, arguments.output
    if start is None or not os.path.exists(output) or not os.path.samefile(start, output):
        return None
    if start.lower().endswith(".twb"):
        raise InputError(f"{output}: a compiled ruleset cannot be replaced by text; name a .tw file with -o")
    return twdsl.read_text(start)


def _check_usage(arguments: argparse.Namespace) -> None:
    if arguments.start is not None:
        if arguments.spark is not None:
            raise InputError("--from does not work with --spark; leave out one of them")
        if arguments.method != "default":
            raise InputError("only the default method can start from a ruleset; leave out --method or --from")
        return
    missing = [f"--{name}" for name in ("features", "warning", "monitoring") if getattr(arguments, name) is None]
    if arguments.target is None and arguments.targets is None:
        missing.append("--target or --targets")
    if missing:
        raise InputError(f"without --from, these are required: {', '.join(missing)}")


def _side_by_side(old: "Evaluation", new: "Evaluation") -> list[str]:
    lines = ["     Rules  Alerting   Area  Recall  Precision  False alarms"]
    for label, each in ("Old", old), ("New", new):
        alerts = each.alerts.measures
        lines.append(
            f"{label}{len(each.rules):>7}{each.alerts.rules:>10}{each.area:>7.3f}{alerts.recall or 0:>8.3f}"
            f"{alerts.reduced_precision or 0:>11.3f}{alerts.false_predictions:>14,}"
        )
    return lines
