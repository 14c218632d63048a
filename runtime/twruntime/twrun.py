"""The `twrun` command: arguments and exit status."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

from twruntime.durations import parse_duration
from twruntime.errors import InputError, TimeweaverError
from twruntime.matching.compiling import compilation_shown
from twruntime.running import metrics
from twruntime.running.inputs import STANDARD_INPUT
from twruntime.running.output import STANDARD_OUTPUT
from twruntime.running.rulefile import RuleFile
from twruntime.running.run import Run, Settings
from twruntime.running.signals import Signals
from twruntime.running.state import StateFolder
from twruntime.sinks.outbox import Outbox, add_arguments
from twruntime.stream import DEFAULT_MEMORY

_BAD_INPUT = 2
_INTERRUPTED = 130
_SECONDS_FOR_SINKS = 5
_LEAST_MEMORY = 2**16
_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])i?)?b?", re.IGNORECASE)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_intermixed_args(argv)
    try:
        with Signals() as signals, ExitStack() as stack, compilation_shown(_report):
            return _run(arguments, signals, stack)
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
        prog="twrun", description="Run compiled rules over JSON Lines, delimited text or raw logs, and write alerts."
    )
    add = parser.add_argument
    add("rules", metavar="RULES.twb", help="a ruleset made by `timeweaver compile`; reloaded when it is replaced")
    add("files", metavar="FILE", nargs="*", help="the events (default: standard input)")
    add("--follow", action="store_true", help="wait for more lines, through rotation")
    add("--every-firing", action="store_true", help="write every firing of every rule, not only alerts")
    add("--output", metavar="FILE", default=STANDARD_OUTPUT, help="append to FILE (default: standard output)")
    add("--state", metavar="DIR", help="save progress in DIR, and continue from there")
    add("--lateness", metavar="D", type=_duration, default="2s", help="how far out of order events may be (2s)")
    add(
        "--memory",
        metavar="SIZE",
        type=_size,
        default=DEFAULT_MEMORY,
        help=f"the state's budget (default: {DEFAULT_MEMORY >> 20}M)",
    )
    add("--attributes", metavar="FILE", help="the side table of the entities' attributes")
    add("--date-order", choices=("dmy", "mdy"), help="whether 1/2/2024 has its day or its month first")
    add("--year", type=int, help="the year in which a log without years starts")
    metrics.add_arguments(parser)
    add_arguments(parser)
    return parser


def _duration(text: str) -> int:
    try:
        return parse_duration(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _size(text: str) -> int:
    match = _SIZE.fullmatch(text)
    size = int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower())) if match else 0
    if size < _LEAST_MEMORY:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size of 64K or more; write one such as 256M or 2G")
    return size


def _run(arguments: argparse.Namespace, signals: Signals, stack: ExitStack) -> int:
    settings = Settings(
        files=arguments.files or [STANDARD_INPUT],
        output=arguments.output,
        follow=arguments.follow,
        lateness=arguments.lateness,
        memory=arguments.memory,
        every_firing=arguments.every_firing,
    )
    _check_output(settings.output, [*settings.files, *filter(None, (arguments.rules, arguments.attributes))])
    if settings.files.count(STANDARD_INPUT) > 1:
        raise InputError("standard input (-) is named twice")
    given = {name: value for name in ("date_order", "year") if (value := getattr(arguments, name)) is not None}
    rules = RuleFile(arguments.rules, arguments.attributes, given, settings.every_firing)
    folder = stack.enter_context(closing(StateFolder(arguments.state))) if arguments.state else None
    run = Run(settings, rules, folder, _report, stack)
    outbox = run.outbox = Outbox.open(arguments, arguments.state, _report)
    if outbox:
        stack.callback(outbox.close, 0)
    if stop_serving := metrics.serve(arguments, run.readings):
        stack.callback(stop_serving)
    try:
        run.run(signals)
    finally:
        for message in run.summary():
            _report(message)
    undelivered = 0
    if outbox:
        outbox.drain(_SECONDS_FOR_SINKS, lambda: signals.stop is not None)
        undelivered = outbox.close(_SECONDS_FOR_SINKS if signals.stop else 0)
    if signals.stop == signal.SIGINT:
        return _INTERRUPTED
    # A monitor that is stopped with a backlog sends it from its state folder when it is started again.
    return _BAD_INPUT if run.failed or (undelivered and not (folder and signals.stop)) else 0


def _check_output(output: str, inputs: Sequence[str]) -> None:
    if output == STANDARD_OUTPUT or (os.path.exists(output) and not os.path.isfile(output)):
        return
    for path in inputs:
        is_same = path != STANDARD_INPUT and os.path.realpath(path) == os.path.realpath(output)
        with suppress(OSError):
            is_same |= os.path.samestat(os.stat(0 if path == STANDARD_INPUT else path), os.stat(output))
        if is_same:
            raise InputError(f"{output}: the output is also an input; name another file")


def _report(message: str) -> None:
    # Alerts matter more than messages, so the loss of whoever reads these must not stop the monitor.
    with suppress(OSError):
        sys.stderr.write(f"twrun: {message}\n")


if __name__ == "__main__":
    sys.exit(main())
