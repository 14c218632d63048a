"""The command line of `twrun`."""

import argparse
import glob
import os
import re
from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import urlsplit

from twruntime.arguments import OVERRIDES, add_attributes, add_reading_options, add_version, duration
from twruntime.errors import InputError
from twruntime.running.logfile import STANDARD_INPUT
from twruntime.running.output import STANDARD_OUTPUT
from twruntime.sinks.sink import Sink
from twruntime.stream import DEFAULT_LATENESS, DEFAULT_MEMORY
from twruntime.streaming.sizes import parse_size
from twruntime.usage import Parser

_LOOPBACK = "127.0.0.1"
_URL = re.compile(r"(https?://)\S+", re.IGNORECASE)
_NOT_LINES = {
    b"PK\x03\x04": "a zip archive or a workbook; unpack it (`unzip -p FILE | twrun RULES.twb`), or save it as CSV",
    b"PAR1\x15": "Parquet; save it as CSV, or use `timeweaver score`",
}


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        # argparse quotes what it cannot place, and a sink's URL may be a secret.
        super().error(_URL.sub(r"\1...", message))


class _AddSink(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, url: Any, _: object = None) -> None:
        given.sinks = [*given.sinks, Sink(self.const, url)]


class _AddToken(argparse.Action):
    """A token belongs to one sink, so that no other sees it."""

    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, path: Any, _: object = None) -> None:
        if not given.sinks or given.sinks[-1].token_file:
            parser.error("each --token-file comes after the --webhook or --alertmanager that it is for")
        given.sinks[-1].token_file = path


def new_parser() -> Parser:
    parser = _Parser(
        prog="twrun",
        description="Run compiled rules over events, and write JSON Lines to stdout, a line per alert.",
    )
    add = parser.add_argument
    add("rules", metavar="RULES.twb", help="a ruleset made by `timeweaver compile`; reloaded when it is replaced")
    add(
        "events",
        metavar="EVENTS",
        nargs="*",
        default=[],
        help="files or globs of events: CSV, JSON Lines or raw logs, packed or not (default: stdin)",
    )
    add_version(parser)
    add("-o", "--output", metavar="FILE", default=STANDARD_OUTPUT, help="append to FILE (default: stdout)")
    add("--every-firing", action="store_true", help="write every firing of every rule, not only alerts")
    add("--state", metavar="DIR", help="save progress in DIR, and continue from there")
    add(
        "--memory",
        metavar="SIZE",
        type=_size,
        default=DEFAULT_MEMORY,
        help=f"the budget for partial matches and held events (default here: {DEFAULT_MEMORY >> 20}M)",
    )
    add(
        "--metrics",
        metavar="[HOST:]PORT",
        type=_address,
        help=f"serve Prometheus metrics, on {_LOOPBACK} unless a host is given",
    )

    rows = parser.add_argument_group("input of this run")
    rows.add_argument("-f", "--follow", action="store_true", help="wait for more lines, through rotation")
    rows.add_argument(
        "--lateness",
        metavar="D",
        type=duration,
        default=DEFAULT_LATENESS,
        help=f"how far an entity's events may be out of order (default: {DEFAULT_LATENESS})",
    )
    add_attributes(rows)
    rows.add_argument(
        "--skip-bad-rows", action="store_true", help="skip and count rows that cannot be read (always on)"
    )
    add_reading_options(parser, OVERRIDES)

    sinks = parser.add_argument_group("network sinks", "Each may be repeated. In place of a URL, @FILE reads it there.")
    for kind, meaning in (("webhook", "POST each alert as JSON"), ("alertmanager", "send alerts to an Alertmanager")):
        sinks.add_argument(
            f"--{kind}", metavar="URL", dest="sinks", action=_AddSink, const=kind, default=[], help=meaning
        )
    sinks.add_argument("--token-file", metavar="FILE", action=_AddToken, help="the bearer token of the sink before it")
    return parser


def given_logs(arguments: argparse.Namespace) -> list[str]:
    """The paths of EVENTS. Raises InputError unless they and the output can go together."""
    if any(map(_URL.match, [arguments.rules, *arguments.events])):
        raise InputError("a URL stands where a file should; each sink needs its own --webhook or --alertmanager")
    paths = [path for name in arguments.events for path in _matches(name)] or [STANDARD_INPUT]
    if paths.count(STANDARD_INPUT) > 1:
        raise InputError("stdin (-) is named twice")
    for path in filter(os.path.isfile, paths):
        _check_has_lines(path)
    _check_output(arguments.output, [*paths, *filter(None, (arguments.rules, arguments.attributes))])
    return paths


def _matches(name: str) -> list[str]:
    if os.path.exists(name) or glob.escape(name) == name:
        return [name]
    if paths := sorted(filter(os.path.isfile, glob.glob(name, recursive=True))):
        return paths
    raise InputError(f"{name}: no file matches")


def _check_has_lines(path: str) -> None:
    with open(path, "rb") as file:
        for start, what in _NOT_LINES.items():
            if os.pread(file.fileno(), len(start), 0) == start:
                raise InputError(f"{path}: twrun reads lines of text, and this is {what}")


def _check_output(output: str, inputs: list[str]) -> None:
    if output == STANDARD_OUTPUT or (os.path.exists(output) and not os.path.isfile(output)):
        return
    if not os.path.isdir(folder := os.path.dirname(output) or "."):
        raise InputError(f"{output}: there is no folder {folder}")
    for path in inputs:
        is_same = path != STANDARD_INPUT and os.path.realpath(path) == os.path.realpath(output)
        with suppress(OSError):
            is_same |= os.path.samestat(os.stat(0 if path == STANDARD_INPUT else path), os.stat(output))
        if is_same:
            raise InputError(f"{output}: the output is also an input; name another file")


def _size(text: str) -> int:
    try:
        return parse_size(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _address(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{text}" if ":" in text else f"//:{text}")
        if parts.port and not parts.path:
            return parts.hostname or _LOOPBACK, parts.port
    raise argparse.ArgumentTypeError(f"{text!r} is not a port or HOST:PORT, such as 9464 or [::1]:9464")
