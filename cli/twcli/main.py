"""The entry point: choose a command, run it, and turn its failures into messages and an exit status.

Commands import `twlearn` inside `run`, so that `--help` and `compile` do not wait for numba, numpy and Polars.
"""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from twcli import (
    check,
    compare,
    compile,
    demo,
    diff,
    distill,
    evaluate,
    explain,
    fmt,
    inspect,
    learn,
    lsp,
    review,
    score,
    show,
    simplify,
    test,
)
from twcli.arguments import ShowVersion, check_output
from twcli.display import say
from twruntime.errors import InputError, TimeweaverError, TimeweaverWarning
from twruntime.matching.compiling import compilation_shown

COMMANDS = (
    demo,
    inspect,
    learn,
    distill,
    simplify,
    diff,
    compile,
    score,
    evaluate,
    review,
    compare,
    test,
    explain,
    fmt,
    check,
    show,
    lsp,
)

_RULESET_KINDS = {".tw": "a ruleset as text", ".twb": "a compiled ruleset"}
_RULESET_WRITTEN = {learn: ".tw", distill: ".tw", simplify: ".tw", compile: ".twb"}

BAD_INPUT = 2
# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
BROKEN_PIPE = 141

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="timeweaver",
        description="Learn short, readable rules that predict rare events in logs, and run them.",
        epilog="Start with `timeweaver demo`. `timeweaver COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(subparsers)
        *_, added = subparsers.choices.values()
        added.set_defaults(run=command.run, ruleset_written=_RULESET_WRITTEN.get(command))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, the command is the whole process, and sets the process up to suit itself."""
    if argv is not None:
        return _exit_status(argv)
    # Imports and the compiler make many objects and little garbage, and nothing needs collecting at exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    with compilation_shown(say):
        return _exit_status(sys.argv[1:])


def _exit_status(argv: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(build_parser().parse_args(argv))
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _drop_unwritten_output()
        return BROKEN_PIPE
    except TimeweaverError as error:
        say(str(error))
    except OSError as error:
        say(f"{error.filename or 'timeweaver'}: {error.strerror or error}")
        _drop_unwritten_output()
    return BAD_INPUT


def _run(arguments: argparse.Namespace) -> int:
    check_output(arguments)
    _check_kind_of_output(arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("always", TimeweaverWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        status: int = arguments.run(arguments)
    sys.stdout.flush()
    return status


def _check_kind_of_output(arguments: argparse.Namespace) -> None:
    """A slip such as `compile new.tw -o old.tw` would destroy rules, or leave a file that its name belies."""
    output, written = getattr(arguments, "output", None) or "", arguments.ruleset_written
    suffix = os.path.splitext(output)[1].lower()
    if suffix in _RULESET_KINDS and suffix != written:
        instead = f"{_RULESET_KINDS[written]}; name a {written} file" if written else "no ruleset; name another file"
        raise InputError(f"{output}: a {suffix} file is {_RULESET_KINDS[suffix]}, but this command writes {instead}")


def _drop_unwritten_output() -> None:
    """Python flushes stdout again as it exits, and would report the same failure with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
