"""The `learn` command that states a problem, spelled for a POSIX shell."""

import os
import shlex
from itertools import count

import msgspec

import twdsl
from twlearn.problem.availability import paths_of
from twlearn.reading import Input, Source
from twruntime.durations import format_duration
from twruntime.model import Ruleset
from twruntime.source import Reading


def learn_command(problem: Ruleset, events: Input, targets: Source | None, holds_out: bool) -> str | None:
    """None where no command line could name the input, as for a frame."""
    tables = {"attributes": events.attributes, "targets": targets}
    files = {option: paths_of(table) for option, table in tables.items() if table is not None}
    if not paths_of(events) or any(len(paths) != 1 for paths in files.values()):
        return None
    reading = Reading.of(problem)
    options = {
        **msgspec.to_builtins(msgspec.structs.replace(reading, attributes=())),
        "time": problem.time,
        "entity": problem.entity or ("" if reading.format else None),
        "features": problem.features,
        "target": problem.target and twdsl.test_text(problem.target, problem.features),
        **files,
        "skip_bad_rows": events.skip_bad_rows or None,
        "warning": format_duration(problem.warning or 0),
        "monitoring": format_duration(problem.monitoring or 0),
        "holdout": None if holds_out else 0,
    }
    words = ["timeweaver", "learn", *(f"./{path}" if path.startswith("-") else path for path in paths_of(events))]
    for name, value in options.items():
        words += _option(f"--{name.replace('_', '-')}", value)
    return shlex.join([*words, "-o", _unused_name()])


def _option(flag: str, value: object) -> list[str]:
    if value is None:
        return []
    if value is True:
        return [flag]
    text = ",".join(value) if isinstance(value, list | tuple) else str(value)
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def _unused_name() -> str:
    """A command that is pasted without a second look must not replace somebody's ruleset."""
    names = (f"rules{number if number > 1 else ''}.tw" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
