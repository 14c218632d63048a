"""What an inspection found."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import msgspec

from twlearn.inspection.candidates import RareValue
from twlearn.inspection.targets import TargetProfile
from twlearn.problem.profiles import ColumnProfile
from twruntime.durations import SECOND
from twruntime.instants import format_time
from twruntime.source import Reading


@dataclass
class Inspection:
    """What the events hold, the problem that was guessed from them, and the `learn` command that states it."""

    rows: int
    duplicate_rows: int
    """How many rows repeat an earlier one exactly."""
    columns: list[ColumnProfile]
    """Those of the events, then those of the side table."""
    reading: Reading
    time: str | None
    entity: tuple[str, ...]
    entities: int = 0
    span: tuple[int, int] | None = None
    """The earliest and latest time in microseconds, if the times could be read."""
    features: tuple[str, ...] = ()
    rare_values: list[RareValue] = field(default_factory=list)
    targets: TargetProfile | None = None
    """Only where a target was given."""
    notes: list[str] = field(default_factory=list)
    command: str | None = None
    """A `learn` command for a POSIX shell. None for frames, and where a note says what is in the way."""

    def other_columns(self) -> list[ColumnProfile]:
        """All but the time and the entity."""
        return [column for column in self.columns if column.name not in (self.time, *self.entity)]

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with times in ISO 8601 and durations in seconds."""
        fields = asdict(self, dict_factory=_with_seconds) | {
            "reading": msgspec.to_builtins(self.reading),
            "span": self.span and [*map(format_time, self.span)],
        }
        # The round trip turns tuples into lists, at any depth.
        plain: dict[str, Any] = json.loads(json.dumps(fields))
        return plain


def _with_seconds(fields: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    durations = "warning", "monitoring", "merge"
    return dict((f"{key}_seconds", value / SECOND) if key in durations else (key, value) for key, value in fields)
