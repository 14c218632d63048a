"""How a raw cell becomes a value, and how values name an entity."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Any
from unicodedata import normalize

import msgspec

from twruntime.instants import format_time
from twruntime.reading.times import parse_time

# From here on JSON writers spell whole numbers with an exponent, and so do we.
_LARGEST_PLAIN_NUMBER = 1e21
# Normalizing takes time in the square of a run of accents, and no rule names a value this long.
_LONGEST_COMPOSED = 10_000
_encode_json = msgspec.json.Encoder(order="sorted", enc_hook=lambda raw: getattr(raw, "tolist", raw.__str__)()).encode


def value_text(raw: object) -> str | None:
    """Return the value that a cell holds, or None if it is missing.

    >>> [value_text(raw) for raw in (17, 17.0, " 17 ", "017", True, "NA", "", None)]
    ['17', '17', '17', '017', 'true', 'NA', None, None]
    """
    if type(raw) is str:
        return (raw.strip() if raw.isascii() else composed(raw.strip())) or None
    if type(raw) is int:
        return str(raw)
    if raw is None:
        return None
    if type(raw) is bool:
        return "true" if raw else "false"
    if isinstance(raw, float):
        if raw.is_integer() and abs(raw) < _LARGEST_PLAIN_NUMBER:
            return str(int(raw))
        return float.__repr__(raw) if raw == raw else None
    return _object_text(raw)


def composed(text: str) -> str:
    r"""Unicode's form NFC, in which text that is typed and text that macOS has saved are the same.

    >>> composed("cafe\u0301") == "caf\xe9"
    True
    """
    return normalize("NFC", text) if len(text) <= _LONGEST_COMPOSED else text


def are_values(cells: list[Any]) -> bool:
    """Whether `value_text` would give back each of these cells as the text that it is. It takes no call for each."""
    try:
        if not all(cells) or list(map(str.strip, cells)) != cells:
            return False
    except (TypeError, ValueError):
        return False
    return "".join(cells).isascii() or list(map(composed, cells)) == cells


def _object_text(raw: object) -> str | None:
    """Spell what programs and data frames hold besides JSON's scalars. numpy and pandas are known by shape alone."""
    if isinstance(raw, Enum):
        return value_text(raw.value)
    if isinstance(raw, dict | list | tuple):
        return composed(_encode_json(raw).decode())
    if isinstance(raw, bytes):
        return value_text(raw.decode(errors="backslashreplace"))
    if isinstance(raw, Decimal):
        return value_text(int(raw) if raw.is_finite() and raw == int(raw) else float(raw))
    if type(raw).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(raw, datetime):
        return format_time(parse_time(raw))
    if isinstance(raw, date):
        return raw.isoformat()
    if hasattr(raw, "dtype") and hasattr(raw, "tolist"):
        if raw.dtype.kind == "M":
            return format_time(parse_time(raw)) if raw == raw else None
        if raw.dtype.kind == "f" and not getattr(raw, "ndim", 0):
            # Widening a float32 would turn 0.1 into 0.10000000149011612.
            return value_text(float(str(raw)))
        return value_text(raw.tolist())
    return composed(str(raw).strip()) or None


def entity_name(parts: Sequence[str | None]) -> str | None:
    r"""Name the entity whose columns have these values. It has no name if any is missing.

    >>> entity_name(["rack/1"]), entity_name(["rack", "1"]), entity_name(["a/b", "c"]), entity_name(["a", None])
    ('rack/1', 'rack/1', 'a\\/b/c', None)
    """
    if len(parts) == 1:
        return parts[0]
    escaped = []
    for part in parts:
        if part is None:
            return None
        escaped.append(part.replace("\\", "\\\\").replace("/", "\\/"))
    return "/".join(escaped)
