"""`timeweaver learn`: find rules that predict targets in files of events."""

import argparse
from datetime import timedelta

from twcli.arguments import Subparsers, add_events, add_output, add_targets, duration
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
    parser.add_argument("--time", metavar="COL", required=True, help="the column of times")
    parser.add_argument(
        "--entity", metavar="COL[,COL]", type=_columns, default=[], help="the columns that name a host or machine"
    )
    parser.add_argument(
        "--features", metavar="A,B", type=_columns, required=True, help="the columns that rules may test"
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--target", metavar="TEST", help="the events to predict, such as '<code=FAILURE>'")
    add_targets(what)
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


def _columns(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _span(text: str) -> timedelta:
    return timedelta(microseconds=duration(text))


def run(arguments: argparse.Namespace) -> int:
    from twlearn.learning import learn

    names = "time", "entity", "features", "target", "targets", "warning", "monitoring", "merge", "holdout", "seed"
    with progress("learn") as report:
        learned = learn(arguments.events, **{name: getattr(arguments, name) for name in names}, progress=report)
    write_atomically(arguments.output, learned.text.encode())
    for note in learned.notes:
        say(note)
    if learned.held_out is None:
        print_evaluation(learned.training, learned.ruleset, "On the data learned from, so optimistic")
    else:
        print_evaluation(learned.held_out, learned.ruleset, "Held out")
    say(f"Wrote {counted(len(learned.ruleset.rules), 'rule')} to {arguments.output}")
    return 0
