"""The ruleset of a run and its side table, which may be replaced while it runs."""

import os

from msgspec.structs import replace

from twruntime.errors import RulesetError
from twruntime.model import Ruleset
from twruntime.reading.attributes import Attributes
from twruntime.source import Reading
from twruntime.twb import checksum, load

_Version = tuple[int, int, int] | None


class RuleFile:
    """`overrides` are settings of `Reading` that the command line gave."""

    def __init__(self, path: str, side_table: str | None, overrides: dict[str, object], every_firing: bool) -> None:
        self.path, self._side_table, self._overrides, self._every_firing = path, side_table, overrides, every_firing
        self._loaded: _Version = None
        self._seen: _Version = None

    def load(self) -> tuple[Ruleset, str]:
        """The ruleset to run, and the checksum of its file."""
        self._loaded = self._seen = self._version()
        ruleset = load(self.path)
        if ruleset.monitoring is None and not self._every_firing:
            raise RulesetError(
                f"{self.path}: alerts need a monitoring time; add one to the ruleset, or run with --every-firing"
            )
        reading = replace(Reading.of(ruleset), **self._overrides)
        reading.check()
        return reading.recorded_in(ruleset) if self._overrides else ruleset, checksum(ruleset)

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
