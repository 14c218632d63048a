"""A sink as it is given. This imports no network code, so that naming sinks costs nothing until one is used."""

from msgspec import Struct

from twruntime.errors import TimeweaverError


class SinkError(TimeweaverError):
    """A sink is wrongly given or cannot be reached."""


class Sink(Struct):
    kind: str
    url: str
    """Or @FILE."""
    token_file: str | None = None
