"""The `twrun` command: puts a run together, and gives its exit status."""

import argparse
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

from twruntime.arguments import given_reading
from twruntime.errors import TimeweaverError
from twruntime.matching.compiling import compilation_shown
from twruntime.running.options import given_logs, new_parser
from twruntime.running.rulefile import RuleFile, check_is_compiled
from twruntime.running.run import Run, Settings
from twruntime.running.signals import Signals
from twruntime.running.state import StateFolder
from twruntime.usage import BAD_INPUT, INTERRUPTED

_SECONDS_FOR_SINKS = 5


def main(argv: Sequence[str] | None = None) -> int:
    arguments = new_parser().read(None if argv is None else list(argv))
    try:
        with Signals() as signals, ExitStack() as stack, compilation_shown(_report):
            return _run(arguments, signals, stack)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return 0
    except TimeweaverError as error:
        _report(str(error))
    except OSError as error:
        _report(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return BAD_INPUT


def _run(arguments: argparse.Namespace, signals: Signals, stack: ExitStack) -> int:
    settings = Settings(
        paths=given_logs(arguments),
        output=arguments.output,
        follow=arguments.follow,
        lateness=arguments.lateness,
        memory=arguments.memory,
        every_firing=arguments.every_firing,
    )
    check_is_compiled(arguments.rules, settings.paths)
    rules = RuleFile(arguments.rules, arguments.attributes, given_reading(arguments), settings.every_firing)
    folder = stack.enter_context(closing(StateFolder(arguments.state))) if arguments.state else None
    run = Run(settings, rules, folder, _report, stack)
    # Only a run that uses them pays for importing HTTP, TLS and SQLite.
    if arguments.sinks:
        from twruntime.sinks.outbox import Outbox

        run.outbox = Outbox(arguments.sinks, arguments.state or None, _report)
        stack.callback(run.outbox.close, 0)
    if arguments.metrics:
        from twruntime.running.metrics import serving

        host, port = arguments.metrics
        stack.enter_context(serving(host, port, run.health, run.outbox))
    try:
        run.run(signals)
    finally:
        for message in run.health.summary():
            _report(message)
    undelivered = 0
    if run.outbox:
        run.outbox.drain(_SECONDS_FOR_SINKS, lambda: signals.stop is not None)
        undelivered = run.outbox.close(_SECONDS_FOR_SINKS if signals.stop else 0)
    if signals.stop == signal.SIGINT:
        return INTERRUPTED
    # A monitor that is stopped with a backlog sends it from its state folder when it is started again.
    return BAD_INPUT if run.health.failed or (undelivered and not (folder and signals.stop)) else 0


def _report(message: str) -> None:
    # Alerts matter more than messages, so the loss of whoever reads these must not stop the monitor.
    with suppress(OSError):
        sys.stderr.write(f"twrun: {message}\n")


if __name__ == "__main__":
    sys.exit(main())
