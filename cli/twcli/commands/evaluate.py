"""Measure how well a ruleset predicts targets.

Measure recall and precision for each rule alone and with the rules above it, beside two naive predictors, and for the
alerts as deployed.
"""

import argparse
from typing import TYPE_CHECKING

from twcli.arguments import (
    add_events,
    add_json,
    add_reading,
    add_rules,
    add_targets,
    given,
    given_input,
    given_ruleset,
)
from twcli.cluster import add_spark, given_dataframe, spark_options
from twcli.display import say, show_json
from twcli.evaluations import show_evaluation
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.source import Reading

if TYPE_CHECKING:
    from twlearn.measuring.evaluation import Evaluation


_DATA = {"training": "the data learned from", "held_out": "held-out data", "later": "later data"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)
    add_events(parser)
    add_targets(parser)
    add_json(parser)
    parser.add_argument(
        "--from", dest="start", metavar="TIME", help="judge from this time on; earlier events are still context"
    )
    parser.add_argument("--until", dest="end", metavar="TIME", help="judge up to this time, which is left out")
    parser.add_argument(
        "--update", action="store_true", help="rewrite the figures in RULES.tw, from data that it was not learned on"
    )
    add_reading(parser)
    add_spark(parser)


def run(arguments: argparse.Namespace) -> int:
    ruleset = given_ruleset(arguments)
    if arguments.spark is not None:
        _show(_on_spark(arguments, ruleset), ruleset, arguments.json)
        return 0

    from twlearn.measuring.evaluation import evaluate
    from twlearn.measuring.recording import TRAINING_FIGURES_NOTE, update_figures

    data, period = (given_input(arguments), arguments.targets), given(arguments, "start", "end")
    updated = (
        update_figures(arguments.rules, *data, **period, reading=Reading.of(ruleset)) if arguments.update else None
    )
    _show(updated.evaluation if updated else evaluate(ruleset, *data, **period), ruleset, arguments.json)
    if updated:
        say(f"Updated the figures in {arguments.rules} from {_DATA[updated.on]}")
        if updated.on == "training":
            say(TRAINING_FIGURES_NOTE)
    return 0


def _on_spark(arguments: argparse.Namespace, ruleset: Ruleset) -> "Evaluation":
    if arguments.update:
        raise InputError("--update does not work with --spark; leave out one of them")
    dataframe = given_dataframe(arguments)

    from twlearn.spark import evaluate

    options = spark_options(arguments) | given(arguments, "start", "end")
    return evaluate(ruleset, dataframe, arguments.targets, **options)


def _show(evaluation: "Evaluation", ruleset: Ruleset, as_json: bool) -> None:
    if as_json:
        show_json(evaluation.to_dict())
    else:
        _print_parts(evaluation, ruleset)


def _print_parts(evaluation: "Evaluation", ruleset: Ruleset) -> None:
    if evaluation.learned is None:
        show_evaluation(evaluation, ruleset)
        return
    end, later = format_time(evaluation.learned.end), evaluation.later
    title = f"Later data, from {end}"
    if later and (later.events, later.targets) == (evaluation.events, evaluation.targets):
        show_evaluation(later, ruleset, title)
        return
    show_evaluation(evaluation, ruleset, f"All data (optimistic, as the rules were learned on data before {end})")
    for heading, part in ("Held-out entities", evaluation.held_out), (title, later):
        if part:
            print()
            show_evaluation(part, ruleset, heading, rules=False)
