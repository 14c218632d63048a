"""`timeweaver score`: every firing of a ruleset, as CSV."""

import argparse
import sys
from typing import TYPE_CHECKING

from twcli.arguments import Subparsers, add_events, add_reading_overrides, add_rules, given_input, given_ruleset
from twcli.display import printable

if TYPE_CHECKING:
    import polars as pl

_ROWS_PER_WRITE = 200_000


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "score",
        help="list the firings of a ruleset on files of events",
        description="Write CSV to stdout, a line per firing: row,time,entity,rule. "
        "Rows count from 1 across the files, and times are in UTC.",
    )
    add_rules(parser)
    add_events(parser)
    add_reading_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    ruleset = given_ruleset(arguments)

    import polars as pl

    import twlearn
    from twlearn.reading import iso_times

    firings = twlearn.score(ruleset, given_input(arguments))
    columns = pl.col("row"), iso_times(pl.col("time")).alias("time"), _as_text("entity"), _as_text("rule")
    _write(",".join(firings.columns) + "\n")
    for part in firings.iter_slices(_ROWS_PER_WRITE):
        _write(part.select(columns).write_csv(include_header=False))
    return 0


def _as_text(column: str) -> "pl.Expr":
    """Put an apostrophe before a name that a spreadsheet would run as a formula."""
    import polars as pl

    name = pl.col(column).cast(pl.String)
    is_formula = name.str.contains(r"(?s)^([=+@\t\r]|-.)") & ~name.str.contains(r"^-[0-9]*\.?[0-9]+$")
    return pl.when(is_formula).then("'" + name).otherwise(name).alias(column)


def _write(csv: str) -> None:
    if sys.stdout.isatty():
        sys.stdout.write(printable(csv))
    else:
        sys.stdout.buffer.write(csv.encode())
