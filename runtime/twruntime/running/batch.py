"""What a log hands to the run loop."""

from collections.abc import Sequence

from msgspec import Struct


class Batch(Struct):
    """Events by column, with the lines that they came from."""

    rows: Sequence[int]
    entities: list[str]
    times: list[int]
    columns: list[list[str | None]]
    """One for each tested feature."""
    origins: Sequence[str]
    numbers: Sequence[int]
    lines: Sequence[bytes]
