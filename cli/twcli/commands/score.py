"""List the firings of a ruleset on files of events.

Write CSV to stdout, a line per firing: row,time,entity,rule. Rows count from 1 across the files, and times are in UTC.
With --spark the columns are time,entity,rule and that of --order-by.
"""

import argparse
from collections.abc import Iterator

import twlearn
from twcli.arguments import add_events, add_reading, add_rules, given_input, given_ruleset
from twcli.cluster import add_spark, given_dataframe, spark_options
from twcli.display import show_file
from twruntime.model import Ruleset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules(parser)
    add_events(parser)
    add_reading(parser)
    add_spark(parser)


def run(arguments: argparse.Namespace) -> int:
    for lines in _firings(arguments, given_ruleset(arguments)):
        show_file(lines)
    return 0


def _firings(arguments: argparse.Namespace, ruleset: Ruleset) -> Iterator[bytes]:
    if arguments.spark is None:
        return twlearn.score_as_csv(ruleset, given_input(arguments))
    dataframe = given_dataframe(arguments)

    from twlearn.spark import scoring

    return scoring.score_as_csv(ruleset, dataframe, **spark_options(arguments))
