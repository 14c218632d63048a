"""The options and argument types that commands share."""

import argparse
import atexit
import glob
import os
import warnings
from datetime import timedelta
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec

import twdsl
from twruntime.durations import parse_duration
from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.source import Reading

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from twlearn.reading import Input

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


class ShowVersion(argparse.Action):
    """argparse's own action needs the version up front, and looking it up would slow every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(parser.prog, version("timeweaver-rules"))
        parser.exit()


def duration(text: str) -> int:
    """The argument type of a duration, in microseconds."""
    try:
        return parse_duration(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def columns(text: str) -> tuple[str, ...]:
    """The argument type of column names between commas."""
    return tuple(name.strip() for name in text.split(",") if name.strip())


def add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="a ruleset, as text (.tw) or compiled (.twb)")


def add_events(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "events",
        metavar="EVENTS",
        nargs="+",
        help="files or globs of events: CSV, JSON Lines, Parquet, xlsx or raw logs, compressed or not",
    )


def add_time_and_entity(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--time", metavar="COL", help=f"the column of times (default: {default})")
    parser.add_argument(
        "--entity",
        metavar="COL[,COL]",
        type=columns,
        help=f"the columns that name a host or machine, or '' for one sequence (default: {default})",
    )


def add_target_or_targets(parser: argparse.ArgumentParser, required: bool) -> None:
    what = parser.add_mutually_exclusive_group(required=required)
    what.add_argument("--target", metavar="TEST", help="the events to predict, such as '<code=FAILURE>'")
    add_targets(what)


def add_targets(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--targets", metavar="FILE", help="a file of targets, with time and entity columns named as in the events"
    )


def add_problem(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """The options of `problem_options`, apart from those of `add_reading`."""
    add_time_and_entity(parser, "that of --format")
    parser.add_argument(
        "--features", metavar="A,B", type=columns, required=required, help="the columns that rules may test"
    )
    add_target_or_targets(parser, required=required)
    parser.add_argument(
        "--warning", metavar="D", type=_span, required=required, help="the least notice that is of use, such as 20s"
    )
    parser.add_argument(
        "--monitoring", metavar="D", type=_span, required=required, help="how long a prediction stands, such as 8h"
    )
    parser.add_argument(
        "--merge", metavar="D", type=_span, help="targets this close count as one (default: chosen from the data)"
    )
    parser.add_argument("--holdout", metavar="SHARE", type=float, help="the share of the targets to hold out (0.3)")
    parser.add_argument(
        "--holdout-by",
        type=str.lower,
        choices=("time", "entity"),
        help="hold out the latest data (the default), or whole entities",
    )


def _span(text: str) -> timedelta:
    return timedelta(microseconds=duration(text))


def problem_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `prepare`: the reading, and the other options that were given."""
    names = "time", "entity", "features", "target", "targets", "warning", "monitoring", "merge", "holdout", "holdout_by"
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    return given | {"reading": given_reading(arguments)}


def add_reading(parser: argparse.ArgumentParser, remark: str | None = None) -> None:
    """The options of `given_input`, and those of `given_reading`, each named after its field of `Reading`."""
    rows = parser.add_argument_group("input of this run")
    rows.add_argument("--attributes", metavar="FILE", help="a side table with a row of features for each entity")
    rows.add_argument("--skip-bad-rows", action="store_true", help="skip and count rows that cannot be read")

    how = parser.add_argument_group("reading rows", remark)
    raw = how.add_mutually_exclusive_group()
    raw.add_argument("--format", type=str.lower, choices=("syslog", "rfc5424", "journald"), help="a kind of raw log")
    raw.add_argument("--pattern", metavar="REGEX", help="for other raw logs: its named groups are the columns")
    how.add_argument(
        "--mask",
        metavar="COL[,COL]",
        type=columns,
        help="free text whose numbers, ids, addresses and paths become # (with --format: the message)",
    )
    how.add_argument(
        "--drop-duplicates", action=argparse.BooleanOptionalAction, help="drop rows that repeat another exactly"
    )

    times = parser.add_argument_group("reading times", remark)
    times.add_argument("--time-format", metavar="FORMAT", help="as for strptime, such as '%%d.%%m.%%Y %%H:%%M'")
    times.add_argument(
        "--time-unit",
        type=str.lower,
        choices=("s", "ms", "us", "ns", "excel"),
        help="of numbers (default: by their size)",
    )
    times.add_argument("--date-order", type=str.lower, choices=("dmy", "mdy"), help="of dates such as 03/04/2025")
    times.add_argument("--zone", metavar="NAME", help="of times that name none, such as Europe/Paris (default: UTC)")
    times.add_argument("--year", metavar="YYYY", type=int, help="in which a log without years starts")


def add_reading_overrides(parser: argparse.ArgumentParser) -> None:
    add_reading(parser, "These override what the ruleset records.")


def add_spark(parser: argparse.ArgumentParser) -> None:
    """The options of `given_dataframe`, and `--order-by`."""
    spark = parser.add_argument_group("on Spark", "EVENTS are then Parquet or CSV files, or folders of them.")
    spark.add_argument("--spark", metavar="MASTER", help="run on Spark, such as 'local[*]' or spark://HOST:7077")
    spark.add_argument("--order-by", metavar="COL", help="orders events of equal time (default: their values)")


def given_dataframe(arguments: argparse.Namespace) -> "DataFrame":
    if arguments.attributes is not None:
        raise InputError("--attributes does not work with --spark; join that table to the events first")
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
        raise InputError("--spark needs PySpark; get it with `pip install 'timeweaver-rules[spark]'`")

    from twlearn.spark import read, session

    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # Only Arrow is used.
    # Failures come back as messages, and Spark's log would bury them in Java traces.
    spark = session(arguments.spark, {"spark.log.level": "OFF"})
    atexit.register(spark.stop)  # Or else the cluster takes the executors for lost, and starts new ones.
    return read(spark, arguments.events)


def given_input(arguments: argparse.Namespace) -> "Input":
    if getattr(arguments, "order_by", None) is not None:
        raise InputError("--order-by needs --spark; on one machine, events of equal time keep the order of their rows")

    from twlearn.reading import Input

    return Input(arguments.events, arguments.attributes, arguments.skip_bad_rows)


def given_reading(arguments: argparse.Namespace, recorded: Reading | None = None) -> Reading:
    # `--attributes` names a file, while the field lists the columns that were found in it.
    names = (name for name in Reading.__struct_fields__ if name != "attributes")
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    for rivals in ("format", "pattern"), ("time_format", "time_unit", "date_order"):
        if given.keys() & rivals:
            given = dict.fromkeys(rivals) | given
    return msgspec.structs.replace(recorded or Reading(), **given)


def given_ruleset(arguments: argparse.Namespace) -> Ruleset:
    """The ruleset, with the reading options in place of what it records."""
    ruleset = twdsl.load(arguments.rules)
    return given_reading(arguments, Reading.of(ruleset)).recorded_in(ruleset)


def add_output(parser: argparse.ArgumentParser, metavar: str, help: str) -> None:
    parser.add_argument("-o", "--output", metavar=metavar, required=True, help=help)


def check_output(arguments: argparse.Namespace) -> None:
    """Before any work is done, refuse an `output` that has no place to go or that would replace an input."""
    given = vars(arguments)
    output = given.get("output")
    if output is None:
        return
    if os.path.isdir(output or "."):
        raise InputError(f"{output or '.'}: the output is a folder; name a file")
    if not os.path.isdir(folder := os.path.dirname(output) or "."):
        raise InputError(f"{output}: there is no folder {folder}")
    if not os.path.isfile(output):
        return
    for name in filter(
        None, [given.get("rules"), given.get("targets"), given.get("attributes"), *given.get("events", ())]
    ):
        paths = [name] if os.path.exists(name) else glob.glob(os.fspath(name), recursive=True)
        if any(os.path.samefile(path, output) for path in paths):
            raise InputError(f"{output}: the output is also an input and would be overwritten; name another file")
