"""`timeweaver evaluate`: how well a ruleset predicts the targets in files of events."""

import argparse
import json

from twcli.arguments import (
    Subparsers,
    add_events,
    add_reading_overrides,
    add_rules,
    add_targets,
    given_input,
    given_ruleset,
)
from twcli.display import print_evaluation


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
    add_reading_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    ruleset = given_ruleset(arguments)

    from twlearn.evaluation import evaluate

    evaluation = evaluate(ruleset, given_input(arguments), arguments.targets)
    if arguments.json:
        print(json.dumps(evaluation.to_dict(), indent=2))
    else:
        print_evaluation(evaluation, ruleset)
    return 0
