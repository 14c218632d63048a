"""The entry point: choose a command, run it, and turn its failures into messages and an exit status."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from twcli.display import say
from twruntime.arguments import add_version
from twruntime.errors import TimeweaverError, TimeweaverWarning
from twruntime.matching.compiling import compilation_shown
from twruntime.usage import BAD_INPUT, BROKEN_PIPE, INTERRUPTED, Parser, suggestion

COMMANDS = {
    "from a log to a monitor": ("demo", "inspect", "learn", "review", "test", "compile"),
    "measuring rules": ("evaluate", "score", "explain", "compare"),
    "editing rules": ("check", "fmt", "show", "lsp"),
    "improving rules": ("simplify", "diff", "distill"),
}
NAMES = [name for names in COMMANDS.values() for name in names]

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, the command is the whole process, and sets the process up to suit itself."""
    if argv is not None:
        return _exit_status(argv)
    # Imports and the compiler make many objects and little garbage, and nothing needs collecting at exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    with compilation_shown(say):
        return _exit_status(sys.argv[1:])


def parse(argv: Sequence[str]) -> argparse.Namespace:
    if not argv or argv[0] not in NAMES:
        _help_or_refuse(argv[:1])
    return command_parser(argv[0]).read(list(argv[1:]))


def command_parser(name: str) -> Parser:
    command = _command(name)
    parser = Parser(f"timeweaver {name}", description=command.__doc__)
    command.add_arguments(parser)
    parser.set_defaults(run=command.run)
    return parser


def _command(name: str) -> ModuleType:
    return import_module(f"twcli.commands.{name}")


def _help_or_refuse(words: Sequence[str]) -> None:
    lines = ["Learn short, readable rules that predict rare events in logs."]
    for title, names in COMMANDS.items():
        summaries = ((_command(name).__doc__ or "").partition("\n")[0] for name in names)
        lines += f"\n{title}:", *(f"  {name:<10}{summary}" for name, summary in zip(names, summaries, strict=True))
    parser = Parser(
        "timeweaver",
        usage="%(prog)s COMMAND ...",
        description="\n".join(lines),
        epilog="Start with `timeweaver demo`. `timeweaver COMMAND --help` describes a command.\n"
        "The monitor, which runs compiled rules on a live log, is the separate command `twrun`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_version(parser)
    parser.parse_known_args(["--help"] if words == ["help"] else words)
    if not words:
        parser.exit(BAD_INPUT, parser.format_help())
    hint = "; rules are run by `twrun`" if words[0] in ("run", "monitor") else suggestion(words[0], NAMES)
    parser.error(f"there is no command {words[0]}{hint}")


def _exit_status(argv: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(parse(argv))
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
    with warnings.catch_warnings():
        warnings.simplefilter("always", TimeweaverWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        status: int = arguments.run(arguments)
    sys.stdout.flush()
    return status


def _drop_unwritten_output() -> None:
    """Python flushes stdout again as it exits, and would report the same failure with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
