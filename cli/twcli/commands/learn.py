"""Learn rules that predict targets.

Search for rules, write them as text, and measure them on the latest part of the data, which the search never sees.
Ctrl-C keeps the best rules so far.
"""

import argparse
import os
from typing import TYPE_CHECKING, Any

import twdsl
import twlearn
from twcli.arguments import (
    RECORDED,
    add_events,
    add_json,
    add_output,
    add_problem,
    add_reading,
    given_input,
    given_problem,
    input_files,
    missing_from_problem,
)
from twcli.changes import change_lines
from twcli.cluster import add_spark, given_dataframe, spark_options
from twcli.display import counted, say, show, show_json
from twcli.evaluations import show_evaluation
from twcli.outputs import check_output
from twcli.progress import progress
from twcli.tables import share, table
from twruntime.arguments import given_reading
from twruntime.errors import InputError

if TYPE_CHECKING:
    from twlearn import Evaluation, Learned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s EVENTS... --time COL --entity COL --features COL[,COL] (--target TEST | --targets FILE)\n"
        "                        --warning D --monitoring D -o RULES.tw [options]\n"
        "       %(prog)s EVENTS... --from RULES -o RULES.tw [options]"
    )
    add_events(parser)
    add_problem(parser)
    parser.add_argument(
        "--from",
        dest="start",
        metavar="RULES",
        help="improve this ruleset, whose settings are then the defaults",
    )
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=("default", "paper"),
        default="default",
        help="paper: the published genetic algorithm alone",
    )
    add_output(parser, "RULES.tw", "the file to write", required=True)
    add_json(parser)
    add_reading(parser, RECORDED)
    add_spark(parser)


def run(arguments: argparse.Namespace) -> int:
    check_output(arguments.output, input_files(arguments), ".tw")
    _check_usage(arguments)
    replaced = _text_to_replace(arguments)
    with progress("learn") as report:
        learned = _learn(
            arguments, given_problem(arguments) | {"reading": given_reading(arguments), "progress": report}
        )
    if _text_to_replace(arguments) != replaced:
        raise InputError(f"{arguments.output}: the file changed during the search, and is left as it is; try again")
    learned.save(arguments.output)
    if arguments.json:
        show_json(learned.to_dict())
    else:
        _show(learned)
    say(*learned.notes, f"Wrote {counted(len(learned.ruleset.rules), 'rule')} to {arguments.output}")
    return 0


def _learn(arguments: argparse.Namespace, options: dict[str, Any]) -> "Learned":
    if arguments.start is not None:
        return twlearn.improve(arguments.start, given_input(arguments), **options)
    if arguments.spark is None:
        return twlearn.learn(given_input(arguments), **options, method=arguments.method)
    dataframe = given_dataframe(arguments)

    from twlearn.spark import learn

    return learn(dataframe, **options, **spark_options(arguments), method=arguments.method)


def _show(learned: "Learned") -> None:
    title = "On the data learned from, so optimistic" if learned.held_out is None else "Held out"
    show_evaluation(learned.held_out or learned.training, learned.ruleset, title)
    if isinstance(learned, twlearn.Improved):
        sides = _side_by_side(learned.old_held_out or learned.old_training, learned.held_out or learned.training)
        show(["", *change_lines(learned.changes)], [f"{title}:", *sides])


def _text_to_replace(arguments: argparse.Namespace) -> str | None:
    """That of the old ruleset, if the new one is to take its place."""
    start, output = arguments.start, arguments.output
    if start is None or not os.path.exists(output) or not os.path.samefile(start, output):
        return None
    return twdsl.read_text(start)


def _check_usage(arguments: argparse.Namespace) -> None:
    if arguments.start is not None:
        if arguments.spark is not None:
            raise InputError("--from does not work with --spark; leave out one of them")
        if arguments.method != "default":
            raise InputError("only the default method can start from a ruleset; leave out --method or --from")
    elif missing := missing_from_problem(arguments):
        raise InputError(f"without --from, these are required: {missing}")


def _side_by_side(old: "Evaluation", new: "Evaluation") -> list[str]:
    rows = []
    for label, each in ("Old", old), ("New", new):
        alerts = each.alerts.measures
        shares = map(share, (each.area, alerts.recall, alerts.reduced_precision))
        rows.append((label, f"{len(each.rules):,}", f"{each.alerts.rules:,}", *shares, f"{alerts.false_predictions:,}"))
    return table(("", "Rules", "Alerting", "Area", "Recall", "Precision", "False alarms"), rows, text=[0])
