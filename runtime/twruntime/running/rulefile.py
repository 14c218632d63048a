"""The ruleset of a run and its side table, which may be replaced while it runs."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from twruntime.errors import RulesetError
from twruntime.figures import figures_of
from twruntime.model import Ruleset
from twruntime.reading.attributes import Attributes
from twruntime.source import Reading
from twruntime.twb import checksum, load, looks_compiled

_HEAD_BYTES = 64

_Version = tuple[int, int, int] | None


class RuleFile:
    """`reading` overrides what the ruleset records."""

    def __init__(self, path: str, side_table: str | None, reading: Reading, every_firing: bool) -> None:
        self.path, self._side_table, self._reading, self._every_firing = path, side_table, reading, every_firing
        self._loaded: _Version = None
        self._seen: _Version = None
        self.voided: list[str] = []
        """The rules last loaded whose figures do not hold under that reading."""

    def load(self) -> tuple[Ruleset, str]:
        """The ruleset to run, and the checksum of its file."""
        self._loaded = self._seen = self._version()
        ruleset = load(self.path)
        if ruleset.monitoring is None and not self._every_firing:
            raise RulesetError(
                f"{self.path}: alerts need a monitoring time; add one to the ruleset, or run with --every-firing"
            )
        as_read = self._reading.applied_to(ruleset)
        overridden = ruleset.rules if as_read is not ruleset else ()
        self.voided = [rule.name for rule in overridden if figures_of(ruleset, rule) != figures_of(as_read, rule)]
        return as_read, checksum(ruleset)

    def attributes(self, ruleset: Ruleset) -> Attributes | None:
        return Attributes(self._side_table, ruleset) if self._side_table else None

    def is_replaced(self) -> bool:
        """True from the second look at a new version, so that a file being copied is not read by half."""
        before, self._seen = self._seen, self._version()
        return self._seen is not None and before == self._seen != self._loaded

    def _version(self) -> _Version:
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return (status.st_ino, status.st_mtime_ns, status.st_size) if os.path.isfile(self.path) else None


def check_is_compiled(path: str, logs: Sequence[str]) -> None:
    """Give the command to type if the ruleset at `path` is text, or has changed places with one of the `logs`."""
    if not os.path.isfile(path) or _is_compiled(path):
        return
    if _is_text(path):
        command = shlex.join(["timeweaver", "compile", path, "-o", str(Path(path).with_suffix(".twb"))])
        raise RulesetError(f"{path}: twrun takes compiled rules; make them with `{command}`")
    if meant := next((log for log in logs if _is_text(log) or _is_compiled(log)), None):
        command = shlex.join(["twrun", meant, path])
        raise RulesetError(f"{path}: not a ruleset; the rules come before the events: `{command}`")


def _is_text(path: str) -> bool:
    return path.lower().endswith(".tw")


def _is_compiled(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return looks_compiled(file.read(_HEAD_BYTES))
