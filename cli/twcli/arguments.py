"""The options and argument types that commands share."""

import argparse
import glob
import os
from typing import TypeAlias

from twruntime.durations import parse_duration
from twruntime.errors import InputError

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


def add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="a ruleset, as text (.tw) or compiled (.twb)")


def add_events(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("events", metavar="EVENTS", nargs="+", help="files of events: CSV, JSON Lines or Parquet")


def add_targets(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--targets", metavar="FILE", help="a file of targets, with time and entity columns named as in the events"
    )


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
    for name in filter(None, [given.get("rules"), given.get("targets"), *given.get("events", ())]):
        paths = [name] if os.path.exists(name) else glob.glob(os.fspath(name), recursive=True)
        if any(os.path.samefile(path, output) for path in paths):
            raise InputError(f"{output}: the output is also an input and would be overwritten; name another file")
