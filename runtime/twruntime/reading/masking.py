"""How free text becomes a categorical value: its variable parts turn into `#`."""

import re
from functools import lru_cache

_WORD = re.compile(r"""[^\s=,;()\[\]{}<>"'`|]+""")
_VARIABLE = re.compile(
    r"""\d                                  # numbers, and the ids and addresses that hold one
    | ^(?:~|\.\.?)?/. | /[^/]*+/ | \\       # paths and URLs
    | .@.                                   # mail addresses
    | ^[a-f]{8,}+$ | ^(?:[a-f]{2}[:-]){5}   # hexadecimal that happens to have no digit
    """,
    re.VERBOSE | re.IGNORECASE,
)
# The `error:` of `error:5`, but not the start of an address, a URL or a Windows path.
_LABEL = re.compile(r"(?![a-f]{1,4}:)[a-z_]{2,}+:(?!//)", re.IGNORECASE)

_TO_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_LONGEST_REMEMBERED = 500


def mask(text: str) -> str:
    """Replace numbers, ids, addresses and paths, and make each run of white space one space.

    >>> mask("link eth0 down:  peer=10.0.0.7:22, see /var/log/net.")
    'link # down: peer=#, see #.'
    """
    if len(text) > _LONGEST_REMEMBERED or not text.isascii():
        return _mask_words(text)
    # No digit is left in the end, so all the messages that differ only in their digits can share one answer.
    return _mask_remembered(text.encode().translate(_TO_ZEROS))


@lru_cache(maxsize=4096)
def _mask_remembered(text: bytes) -> str:
    return _mask_words(text.decode())


def _mask_words(text: str) -> str:
    return " ".join([word if word.isalpha() and len(word) < 8 else _WORD.sub(_masked, word) for word in text.split()])


def _masked(match: re.Match[str]) -> str:
    word = match[0].rstrip(".:!?")
    if not _VARIABLE.search(word):
        return match[0]
    label = _LABEL.match(word)
    return f"{label[0] if label else ''}#{match[0][len(word) :]}"
