"""The `twrun` command: arguments, streams and exit status."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from io import BufferedReader, BufferedWriter

import msgspec

from twruntime.errors import InputError, RulesetError, TimeweaverError
from twruntime.feed import Feed
from twruntime.lines import line_batches
from twruntime.twb import load

_BAD_INPUT = 2
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_intermixed_args(argv)
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return 0
    except TimeweaverError as error:
        _report(str(error))
    except OSError as error:
        _report(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return _BAD_INPUT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="twrun", description="Run compiled rules over events and write alerts. Both are JSON Lines."
    )
    parser.add_argument("rules", metavar="RULES.twb", help="a ruleset made by `timeweaver compile`")
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="the events (default: standard input)")
    parser.add_argument("--every-firing", action="store_true", help="write every firing of every rule, not only alerts")
    parser.add_argument("--output", metavar="FILE", default="-", help="append to FILE (default: standard output)")
    return parser


def _run(arguments: argparse.Namespace) -> int:
    ruleset = load(arguments.rules)
    try:
        feed = Feed(ruleset, "<stdin>" if arguments.file == "-" else arguments.file, _report, arguments.every_firing)
    except RulesetError as error:
        raise RulesetError(f"{arguments.rules}: {error}, or run with --every-firing") from None
    encode = msgspec.json.Encoder().encode_lines
    with ExitStack() as stack:
        source = stack.enter_context(_open_input(arguments.file))
        sink = stack.enter_context(
            _open_output(arguments.output, [os.fstat(source.fileno()), os.stat(arguments.rules)])
        )
        try:
            for lines in line_batches(source):
                if notices := feed.push(lines):
                    sink.write(encode(notices))
                    sink.flush()
        finally:
            for message in feed.summary():
                _report(message)
    return _BAD_INPUT if feed.rows and not feed.events else 0


def _open_input(path: str) -> BufferedReader:
    return open(0, "rb", closefd=False) if path == "-" else open(path, "rb")


def _open_output(path: str, inputs: Sequence[os.stat_result]) -> BufferedWriter:
    if path == "-":
        # Not sys.stdout, which Python would flush again at exit and so complain of a closed pipe.
        return open(1, "wb", closefd=False)
    if os.path.isfile(path) and any(os.path.samestat(os.stat(path), status) for status in inputs):
        raise InputError(f"{path}: the output is also an input; name another file")
    # Appending keeps the alerts of earlier runs when a monitor is restarted.
    return open(path, "ab")


def _report(message: str) -> None:
    # Alerts matter more than messages, so the loss of whoever reads these must not stop the monitor.
    with suppress(OSError):
        print(f"twrun: {message}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
