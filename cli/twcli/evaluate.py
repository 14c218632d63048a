"""`timeweaver evaluate`: how well a ruleset predicts the targets in files of events."""

import argparse
import json
from typing import TYPE_CHECKING

from twcli.arguments import (
    Subparsers,
    add_events,
    add_reading_overrides,
    add_rules,
    add_spark,
    add_targets,
    given_dataframe,
    given_input,
    given_ruleset,
)
from twcli.display import counted, print_evaluation, say
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.source import Reading

if TYPE_CHECKING:
    from twlearn.measuring.evaluation import Evaluation


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="measure how well a ruleset predicts targets",
        description="Measure recall and precision for each rule alone and with the rules above it, "
        "beside two naive predictors, and for the alerts as deployed.",
    )
    add_rules(parser)
    add_events(parser)
    add_targets(parser)
    parser.add_argument("--json", action="store_true", help="write every measure as JSON")
    parser.add_argument(
        "--from", dest="start", metavar="TIME", help="judge from this time on; earlier events are still context"
    )
    parser.add_argument("--until", dest="end", metavar="TIME", help="judge up to this time, which is left out")
    parser.add_argument(
        "--update", action="store_true", help="rewrite the figures in RULES.tw, from data that it was not learned on"
    )
    add_reading_overrides(parser)
    add_spark(parser)


def run(arguments: argparse.Namespace) -> int:
    ruleset = given_ruleset(arguments)
    if arguments.spark is not None:
        _show(_on_spark(arguments, ruleset), ruleset, arguments.json)
        return 0

    from twlearn.measuring.evaluation import evaluate
    from twlearn.measuring.recording import TRAINING_FIGURES_NOTE, update_figures

    data, span = (given_input(arguments), arguments.targets), {"start": arguments.start, "end": arguments.end}
    updated = update_figures(arguments.rules, *data, **span, reading=Reading.of(ruleset)) if arguments.update else None
    _show(updated.evaluation if updated else evaluate(ruleset, *data, **span), ruleset, arguments.json)
    if updated:
        say(f"Updated the figures of {counted(len(ruleset.rules), 'rule')} in {arguments.rules} (on={updated.on})")
        if updated.on == "training":
            say(TRAINING_FIGURES_NOTE)
    return 0


def _on_spark(arguments: argparse.Namespace, ruleset: Ruleset) -> "Evaluation":
    if arguments.update:
        raise InputError("--update does not work with --spark; leave out one of them")
    dataframe = given_dataframe(arguments)

    from twlearn.spark import evaluate

    options = {name: getattr(arguments, name) for name in ("order_by", "start", "end", "skip_bad_rows")}
    return evaluate(ruleset, dataframe, arguments.targets, **options)


def _show(evaluation: "Evaluation", ruleset: Ruleset, as_json: bool) -> None:
    if as_json:
        print(json.dumps(evaluation.to_dict(), indent=2))
    else:
        _print_parts(evaluation, ruleset)


def _print_parts(evaluation: "Evaluation", ruleset: Ruleset) -> None:
    if evaluation.learned is None:
        print_evaluation(evaluation, ruleset)
        return
    end, later = format_time(evaluation.learned.end), evaluation.later
    title = f"Later data, from {end}"
    if later and (later.events, later.targets) == (evaluation.events, evaluation.targets):
        print_evaluation(later, ruleset, title)
        return
    print_evaluation(evaluation, ruleset, f"All data (optimistic, as the rules were learned on data before {end})")
    for heading, part in ("Held-out entities", evaluation.held_out), (title, later):
        if part:
            print()
            print_evaluation(part, ruleset, heading, rules=False)
