"""The options and argument types that `twrun` and `timeweaver` share."""

import argparse
from typing import get_args

from twruntime.durations import parse_duration
from twruntime.errors import InputError
from twruntime.source import DateOrder, RawFormat, Reading, TimeUnit, split_names

OVERRIDES = "These override what the ruleset records."

_DISTRIBUTIONS = "timeweaver-rules", "timeweaver-runtime"


class _ShowVersion(argparse.Action):
    """argparse's own action needs the version up front, and looking it up would slow every start."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import distributions

        versions = (found.version for name in _DISTRIBUTIONS for found in distributions(name=name))
        print(parser.prog, next(versions, "(not installed)"))
        parser.exit()


def add_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")


def duration(text: str) -> int:
    """The argument type of a duration, in microseconds."""
    try:
        return parse_duration(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _masked_columns(text: str) -> tuple[str, ...]:
    if names := split_names(text):
        return names
    raise argparse.ArgumentTypeError("name a column; a mask that a ruleset records can be removed only in its @source")


def add_attributes(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--attributes", metavar="FILE", help="a side table with a row of features for each entity")


def add_reading_options(parser: argparse.ArgumentParser, remark: str | None = None) -> None:
    """The options of `given_reading`, each named after its field of `Reading`."""
    rows = parser.add_argument_group("reading rows", remark)
    raw = rows.add_mutually_exclusive_group()
    raw.add_argument("--format", type=str.lower, choices=get_args(RawFormat), help="a kind of raw log")
    raw.add_argument("--pattern", metavar="REGEX", help="for other raw logs: its named groups are the columns")
    rows.add_argument(
        "--mask",
        metavar="COL[,COL]",
        type=_masked_columns,
        help="free text whose numbers, ids, addresses and paths become # (with --format: the message)",
    )
    rows.add_argument(
        "--drop-duplicates", action=argparse.BooleanOptionalAction, help="drop rows that repeat another exactly"
    )

    times = parser.add_argument_group("reading times", remark)
    times.add_argument("--time-format", metavar="FORMAT", help="as for strptime, such as '%%d.%%m.%%Y %%H:%%M'")
    times.add_argument(
        "--time-unit", type=str.lower, choices=get_args(TimeUnit), help="of numbers (default: by their size)"
    )
    times.add_argument("--date-order", type=str.lower, choices=get_args(DateOrder), help="of dates such as 03/04/2025")
    times.add_argument("--zone", metavar="NAME", help="of times that name none, such as Europe/Paris (default: UTC)")
    times.add_argument("--year", metavar="YYYY", type=int, help="in which a log without years starts")


def given_reading(arguments: argparse.Namespace) -> Reading:
    # `--attributes` names a file, while the field lists the columns that were found in it. Reading finds the others.
    names = (name for name in Reading.__struct_fields__ if name not in ("attributes", "log_start", "span"))
    return Reading(**{name: value for name in names if (value := getattr(arguments, name)) is not None})
