"""The options that commands share, each beside the function that reads it."""

import argparse
import os
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import twdsl
import twlearn
from twcli.outputs import names_a_ruleset
from twruntime.arguments import OVERRIDES, add_attributes, add_reading_options, duration, given_reading
from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.source import split_names

if TYPE_CHECKING:
    from twlearn import Input

RECORDED = "The ruleset records these, so that no other command needs them again."

_PROBLEM = "time", "entity", "features", "target", "targets", "warning", "monitoring", "merge", "holdout", "holdout_by"


def span(text: str) -> timedelta:
    """The argument type of a duration."""
    return timedelta(microseconds=duration(text))


def add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="a ruleset, as text (.tw) or compiled (.twb)")


def given_ruleset(arguments: argparse.Namespace) -> Ruleset:
    """The ruleset, with the reading options in place of what it records."""
    return given_reading(arguments).applied_to(twdsl.load(arguments.rules))


def add_events(parser: argparse.ArgumentParser, optional_for: str | None = None) -> None:
    """If they are optional, `optional_for` says what they add."""
    if optional_for:
        parser.add_argument("events", metavar="EVENTS", nargs="*", default=[], help=f"files or globs, {optional_for}")
    else:
        formats = "CSV, JSON Lines, Parquet, xlsx or raw logs, packed or not"
        parser.add_argument("events", metavar="EVENTS", nargs="+", help=f"files or globs of events: {formats}")


def add_reading(parser: argparse.ArgumentParser, remark: str | None = OVERRIDES) -> None:
    rows = parser.add_argument_group("input of this run")
    add_attributes(rows)
    rows.add_argument("--skip-bad-rows", action="store_true", help="skip and count rows that cannot be read")
    add_reading_options(parser, remark)


def given_input(arguments: argparse.Namespace) -> "Input":
    if getattr(arguments, "order_by", None) is not None:
        raise InputError("--order-by needs --spark; on one machine, events of equal time keep the order of their rows")
    if misplaced := next(filter(names_a_ruleset, arguments.events), None):
        order = "; RULES comes first" if hasattr(arguments, "rules") else ""
        raise InputError(f"{misplaced}: this is a ruleset, where EVENTS are expected{order}")
    return twlearn.Input(arguments.events, arguments.attributes, arguments.skip_bad_rows)


def input_files(arguments: argparse.Namespace) -> list[str | None]:
    """All that the command reads."""
    return [*arguments.events, *(getattr(arguments, name, None) for name in ("rules", "targets", "attributes"))]


def add_time_and_entity(parser: argparse.ArgumentParser, default: str = "that of --format") -> None:
    parser.add_argument("--time", metavar="COL", help=f"the column of times (default: {default})")
    parser.add_argument(
        "--entity",
        metavar="COL[,COL]",
        type=split_names,
        help=f"the columns that name a host or machine, or '' for one sequence (default: {default})",
    )


def add_features(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--features", metavar="COL[,COL]", type=split_names, required=required, help="the columns that rules may test"
    )


def add_target_or_targets(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--target", metavar="TEST", help="the events to predict, such as '<code=FAILURE>'")
    add_targets(what)


def add_targets(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--targets",
        metavar="FILE",
        type=_targets_file,
        help="a file of targets, with time and entity columns named as in the events",
    )


def _targets_file(name: str) -> str:
    if name.startswith("<") and not os.path.exists(name):
        raise argparse.ArgumentTypeError("this takes a file; a test goes in `learn --target` or the ruleset's `target`")
    return name


def add_holdout(parser: argparse.ArgumentParser, of: str) -> None:
    parser.add_argument(
        "--holdout", metavar="SHARE", type=float, help=f"the share of the {of} to hold out (default: 0.3)"
    )


def add_problem(parser: argparse.ArgumentParser) -> None:
    add_time_and_entity(parser)
    add_features(parser)
    add_target_or_targets(parser)
    parser.add_argument("--warning", metavar="D", type=span, help="the least notice that is of use, such as 20s")
    parser.add_argument("--monitoring", metavar="D", type=span, help="how long a prediction stands, such as 8h")
    parser.add_argument(
        "--merge", metavar="D", type=span, help="targets this close count as one (default: chosen from the data)"
    )
    add_holdout(parser, "targets")
    parser.add_argument(
        "--holdout-by",
        type=str.lower,
        choices=("time", "entity"),
        help="hold out the latest data, or whole entities (default: time)",
    )
    parser.add_argument(
        "--seed", metavar="N", type=int, default=0, help="the same seed gives the same rules (default: 0)"
    )


def given_problem(arguments: argparse.Namespace) -> dict[str, Any]:
    return given(arguments, *_PROBLEM, "seed")


def missing_from_problem(arguments: argparse.Namespace) -> str:
    """The options that learning from scratch still needs."""
    needed = "features", "warning", "monitoring"
    missing = [f"--{name}" for name in needed if getattr(arguments, name) is None]
    if not given(arguments, "target", "targets"):
        missing.append("--target or --targets")
    if missing and not given(arguments, "time", "format"):
        # Alone it is no fault, as the file may turn out to be of a known format.
        missing.insert(0, "--time")
    return ", ".join(missing)


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that were given, so that the API's defaults hold for the others."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write the results as JSON")


def add_output(parser: argparse.ArgumentParser, metavar: str, help: str, required: bool = False) -> None:
    parser.add_argument("-o", "--output", metavar=metavar, required=required, help=help)
