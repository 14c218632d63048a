"""How free text becomes a categorical value: its variable parts turn into `#`."""

import re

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


def mask(text: str) -> str:
    """Replace numbers, ids, addresses and paths, and make each run of white space one space.

    >>> mask("link eth0 down:  peer=10.0.0.7:22, see /var/log/net.")
    'link # down: peer=#, see #.'
    """
    return " ".join([word if word.isalpha() and len(word) < 8 else _WORD.sub(_masked, word) for word in text.split()])


def _masked(match: re.Match[str]) -> str:
    word = match[0].rstrip(".:!?")
    if not _VARIABLE.search(word):
        return match[0]
    label = _LABEL.match(word)
    return f"{label[0] if label else ''}#{match[0][len(word) :]}"
