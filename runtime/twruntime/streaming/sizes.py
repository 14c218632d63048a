"""Amounts of memory as text."""

import re

from twruntime.errors import InputError

_LEAST_MEMORY = 2**16
_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])i?)?b?", re.IGNORECASE)


def parse_size(text: str) -> int:
    """In bytes.

    >>> parse_size("1.5M"), parse_size("64 KiB")
    (1572864, 65536)
    """
    match = _SIZE.fullmatch(text)
    size = int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower())) if match else 0
    if size < _LEAST_MEMORY:
        raise InputError(f"{text!r} is not a size of 64K or more; write one such as 256M or 2G")
    return size
