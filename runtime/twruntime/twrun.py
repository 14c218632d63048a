"""The `twrun` command: arguments, streams and exit status."""

import argparse
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from io import BufferedReader, BufferedWriter

import msgspec

from twruntime.attributes import Attributes
from twruntime.errors import InputError, RulesetError, TimeweaverError
from twruntime.feed import Feed
from twruntime.lines import decompressed, line_batches, lines_again
from twruntime.source import Reading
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
        prog="twrun", description="Run compiled rules over JSON Lines, delimited text or a raw log, and write alerts."
    )
    parser.add_argument("rules", metavar="RULES.twb", help="a ruleset made by `timeweaver compile`")
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="the events (default: standard input)")
    parser.add_argument("--every-firing", action="store_true", help="write every firing of every rule, not only alerts")
    parser.add_argument("--output", metavar="FILE", default="-", help="append to FILE (default: standard output)")
    parser.add_argument("--attributes", metavar="FILE", help="the side table of the entities' attributes")
    parser.add_argument("--date-order", choices=("dmy", "mdy"), help="whether 1/2/2024 has its day or its month first")
    parser.add_argument("--year", type=int, help="the year in which a log without years starts")
    return parser


def _run(arguments: argparse.Namespace) -> int:
    ruleset = load(arguments.rules)
    given = {name: value for name in ("date_order", "year") if (value := getattr(arguments, name)) is not None}
    reading = msgspec.structs.replace(Reading.of(ruleset), **given)
    reading.check()
    ruleset = reading.recorded_in(ruleset)
    attributes = Attributes(arguments.attributes, ruleset) if arguments.attributes else None
    origin = "<stdin>" if arguments.file == "-" else arguments.file
    try:
        feed = Feed(ruleset, origin, _report, arguments.every_firing, attributes)
    except RulesetError as error:
        raise RulesetError(f"{arguments.rules}: {error}, or run with --every-firing") from None
    encode = msgspec.json.Encoder().encode_lines
    with ExitStack() as stack:
        source = stack.enter_context(_open_input(arguments.file))
        inputs = [os.fstat(source.fileno()), *map(os.stat, filter(None, (arguments.rules, arguments.attributes)))]
        sink = stack.enter_context(_open_output(arguments.output, inputs))
        reread = partial(lines_again, source.fileno(), source.tell()) if stat.S_ISREG(inputs[0].st_mode) else None
        try:
            for notices in feed.run(line_batches(decompressed(source)), reread):
                if notices:
                    sink.write(encode(notices))
                    sink.flush()
        finally:
            for message in feed.summary():
                _report(message)
    return _BAD_INPUT if feed.failed else 0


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
