"""`timeweaver learn`: find rules that predict targets in files of events."""

import argparse

from twcli.arguments import Subparsers, add_events, add_output, add_problem, add_reading, given_input, problem_options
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
    add_problem(parser)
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


def run(arguments: argparse.Namespace) -> int:
    from twlearn.learning import learn

    options = problem_options(arguments) | {"method": arguments.method, "seed": arguments.seed}
    with progress("learn") as report:
        learned = learn(given_input(arguments), **options, progress=report)
    write_atomically(arguments.output, learned.text.encode())
    for note in learned.notes:
        say(note)
    if learned.held_out is None:
        print_evaluation(learned.training, learned.ruleset, "On the data learned from, so optimistic")
    else:
        print_evaluation(learned.held_out, learned.ruleset, "Held out")
    say(f"Wrote {counted(len(learned.ruleset.rules), 'rule')} to {arguments.output}")
    return 0
