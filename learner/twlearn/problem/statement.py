"""From a user's words to a problem: a ruleset that has settings but no rules yet."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

import twdsl
from twruntime.errors import InputError
from twruntime.model import Ruleset, Test
from twruntime.reading.columns import find_column
from twruntime.reading.values import composed
from twruntime.source import Reading, split_names

Names = str | Sequence[str]
"""Columns, in a list or between commas."""


class Preset(NamedTuple):
    time: str
    entity: str
    message: str
    features: tuple[str, ...]
    """Those worth starting from, beside the message."""


_SYSLOG = Preset("time", "host", "message", ("program", "msgid", "facility", "severity"))
PRESETS = {
    "syslog": _SYSLOG,
    "rfc5424": _SYSLOG,
    "journald": Preset(
        "__REALTIME_TIMESTAMP", "_HOSTNAME", "MESSAGE", ("SYSLOG_IDENTIFIER", "_SYSTEMD_UNIT", "PRIORITY")
    ),
}


def state_problem(
    time: str | None, entity: Names | None, features: Names, target: str | None, reading: Reading
) -> Ruleset:
    """Fill in a preset's defaults, and spell each column in one way, however its name was typed in each place."""
    reading.check()
    preset = PRESETS.get(reading.format or "")
    if preset:
        time, entity = time or preset.time, preset.entity if entity is None else entity
    if not time:
        raise InputError(
            "name the column of times with --time, or the kind of raw log with --format; "
            "`timeweaver inspect` suggests a whole command"
        )
    time, entity, features = composed(time), as_names(entity or ()), as_names(features)
    test = None if target is None else _respelled(twdsl.compile_test(target, features, "--target"), features)
    used = dict.fromkeys((*features, *entity, *(condition.feature for condition in test or ())))
    for name in reading.mask:
        if not find_column(name, used):
            raise InputError(f"--mask names {name!r}, which is no feature, no entity column and not in the target")
    masked = (find_column(name, used) for name in reading.mask or ([preset.message] if preset else []))
    reading = replace(reading, mask=tuple(dict.fromkeys(filter(None, masked))))
    return reading.recorded_in(Ruleset(time=time, entity=entity, features=features, target=test))


def as_names(names: Names) -> tuple[str, ...]:
    """In NFC, as the parser will give them when the ruleset is read back."""
    return tuple(map(composed, split_names(names) if isinstance(names, str) else names))


def _respelled(test: Test, columns: Sequence[str]) -> Test:
    respelled = [replace(each, feature=find_column(each.feature, columns) or each.feature) for each in test]
    # Compiling it anew gives the order of conditions that the written ruleset will have.
    return twdsl.compile_test(twdsl.test_text(tuple(respelled), columns), columns, "--target") if test else test
