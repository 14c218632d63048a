"""`timeweaver score`: every firing of a ruleset, as CSV."""

import argparse
import sys
from collections.abc import Iterator

from twcli.arguments import (
    Subparsers,
    add_events,
    add_reading_overrides,
    add_rules,
    add_spark,
    given_dataframe,
    given_input,
    given_ruleset,
)
from twcli.display import printable
from twruntime.model import Ruleset


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "score",
        help="list the firings of a ruleset on files of events",
        description="Write CSV to stdout, a line per firing: row,time,entity,rule. "
        "Rows count from 1 across the files, and times are in UTC. "
        "With --spark the columns are time,entity,rule and that of --order-by.",
    )
    add_rules(parser)
    add_events(parser)
    add_reading_overrides(parser)
    add_spark(parser)


def run(arguments: argparse.Namespace) -> int:
    for lines in _firings(arguments, given_ruleset(arguments)):
        if sys.stdout.isatty():
            sys.stdout.write(printable(lines.decode()))
        else:
            sys.stdout.buffer.write(lines)
    return 0


def _firings(arguments: argparse.Namespace, ruleset: Ruleset) -> Iterator[bytes]:
    if arguments.spark is None:
        from twlearn.matching.scoring import score_as_csv

        return score_as_csv(ruleset, given_input(arguments))
    dataframe = given_dataframe(arguments)

    from twlearn.spark import scoring

    return scoring.score_as_csv(ruleset, dataframe, arguments.order_by, skip_bad_rows=arguments.skip_bad_rows)
