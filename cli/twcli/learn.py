"""`timeweaver learn`: find rules that predict targets in files of events."""

import argparse
from datetime import timedelta

from twcli.arguments import (
    Subparsers,
    add_events,
    add_output,
    add_reading,
    add_target_or_targets,
    add_time_and_entity,
    columns,
    duration,
    given_input,
    given_reading,
)
from twcli.display import counted, print_evaluation, progress, say
from twruntime.files import write_atomically


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "learn",
        help="learn rules that predict targets",
        description="Search for rules, write them as text, and measure them on the latest part of the data, "
        "which the search never sees. Ctrl-C keeps the best rules so far.",
    )
    add_events(parser)
    add_time_and_entity(parser, "that of --format")
    parser.add_argument(
        "--features", metavar="A,B", type=columns, required=True, help="the columns that rules may test"
    )
    add_target_or_targets(parser, required=True)
    parser.add_argument(
        "--warning", metavar="D", type=_span, required=True, help="the least notice that is of use, such as 20s"
    )
    parser.add_argument(
        "--monitoring", metavar="D", type=_span, required=True, help="how long a prediction stands, such as 8h"
    )
    parser.add_argument(
        "--merge", metavar="D", type=_span, help="targets this close count as one (default: chosen from the data)"
    )
    parser.add_argument(
        "--holdout", metavar="SHARE", type=float, default=0.3, help="the latest share of targets to hold out (0.3)"
    )
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="the same seed gives the same file (0)")
    add_output(parser, "RULES.tw", "where to write the ruleset")
    add_reading(parser, "The ruleset records these, so that score, evaluate and twrun need not be told again.")


def _span(text: str) -> timedelta:
    return timedelta(microseconds=duration(text))


def run(arguments: argparse.Namespace) -> int:
    from twlearn.learning import learn

    names = "time", "entity", "features", "target", "targets", "warning", "monitoring", "merge", "holdout", "seed"
    options = {name: getattr(arguments, name) for name in names}
    with progress("learn") as report:
        learned = learn(given_input(arguments), **options, reading=given_reading(arguments), progress=report)
    write_atomically(arguments.output, learned.text.encode())
    for note in learned.notes:
        say(note)
    if learned.held_out is None:
        print_evaluation(learned.training, learned.ruleset, "On the data learned from, so optimistic")
    else:
        print_evaluation(learned.held_out, learned.ruleset, "Held out")
    say(f"Wrote {counted(len(learned.ruleset.rules), 'rule')} to {arguments.output}")
    return 0
