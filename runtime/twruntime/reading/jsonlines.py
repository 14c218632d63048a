"""How a line of JSON Lines becomes a record."""

import json
from typing import Any

import msgspec

from twruntime.errors import InputError
from twruntime.reading.lines import MAX_LINE_BYTES, check_length

_decode = msgspec.json.Decoder(dict).decode


def decode_line(line: bytes) -> dict[str, Any] | None:
    """Return the record on a line, or None if the line is blank. Raises InputError if it is neither."""
    if len(line) > MAX_LINE_BYTES:
        check_length(line)
    try:
        return _decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return _decode_leniently(line)


def _decode_leniently(line: bytes) -> dict[str, Any] | None:
    """Accept what strict JSON forbids and users have: a byte order mark, and Python's NaN for a missing number."""
    try:
        text = line.decode("utf-8-sig").rstrip()
        if not text:
            return None
        record = json.loads(text)
        if not isinstance(record, dict):
            raise ValueError("it holds something else; write one {...} per line")
        return _decode(msgspec.json.encode(record))
    except UnicodeError:
        raise InputError("the line is not UTF-8 text") from None
    except RecursionError:
        raise InputError("the line is nested too deeply") from None
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at")
        raise InputError(f"the line is not a JSON object: {reason} at column {error.colno}") from None
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(f"the line is not a JSON object: {error}") from None
