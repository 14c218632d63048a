"""Measure how well a ruleset predicts targets.

Measure recall and precision for each rule alone and with the rules above it, beside two naive predictors, and for the
alerts as deployed.
"""

import argparse
from typing import TYPE_CHECKING, Any

import twlearn
from twcli.arguments import add_events, add_json, add_reading, add_rules, add_targets, given, given_input, given_ruleset
from twcli.cluster import add_spark, given_dataframe, spark_options
from twcli.display import say, show_json
from twcli.evaluations import show_evaluation
from twruntime.arguments import given_reading
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.model import Ruleset

if TYPE_CHECKING:
    from twlearn import Evaluation


_DATA = {"training": "the data learned from", "held_out": "held-out data", "later": "later data"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)
    add_events(parser)
    add_targets(parser)
    add_json(parser)
    parser.add_argument(
        "--from", dest="from_", metavar="TIME", help="judge from this time on; earlier events are still context"
    )
    parser.add_argument("--until", metavar="TIME", help="judge up to this time, which is left out")
    parser.add_argument(
        "--update", action="store_true", help="rewrite the figures in RULES.tw, from data that it was not learned on"
    )
    add_reading(parser)
    add_spark(parser)


def run(arguments: argparse.Namespace) -> int:
    ruleset, period = given_ruleset(arguments), given(arguments, "from_", "until")
    notes = []
    if arguments.spark is not None:
        evaluation = _on_spark(arguments, ruleset, period)
    elif arguments.update:
        from twlearn.measuring.recording import TRAINING_FIGURES_NOTE

        updated = twlearn.update_figures(
            arguments.rules, given_input(arguments), arguments.targets, **period, reading=given_reading(arguments)
        )
        evaluation, notes = updated.evaluation, [f"Updated the figures in {arguments.rules} from {_DATA[updated.on]}"]
        notes += [TRAINING_FIGURES_NOTE] if updated.on == "training" else []
    else:
        evaluation = twlearn.evaluate(ruleset, given_input(arguments), arguments.targets, **period)
    if arguments.json:
        show_json(evaluation.to_dict())
    else:
        _show_parts(evaluation, ruleset)
    say(*notes)
    return 0


def _on_spark(arguments: argparse.Namespace, ruleset: Ruleset, period: dict[str, Any]) -> "Evaluation":
    if arguments.update:
        raise InputError("--update does not work with --spark; leave out one of them")
    dataframe = given_dataframe(arguments)

    from twlearn.spark import evaluate

    return evaluate(ruleset, dataframe, arguments.targets, **spark_options(arguments), **period)


def _show_parts(evaluation: "Evaluation", ruleset: Ruleset) -> None:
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
