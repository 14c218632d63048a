"""Messages go to stderr, and results to stdout. Users' text always stays text."""

import json
import re
import sys
from collections.abc import Iterable

# Control characters other than tab and newline, and the marks that make a terminal reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(*messages: str) -> None:
    for message in messages:
        print(printable(message), file=sys.stderr, flush=True)


def show(*sections: Iterable[str]) -> None:
    """Each section is some lines. An empty line parts one from the next."""
    print(printable("\n\n".join(filter(None, map("\n".join, sections)))), flush=True)


def show_json(data: object) -> None:
    print(json.dumps(data, indent=2), flush=True)


def show_file(content: bytes) -> None:
    """The content as it is, except on a terminal."""
    if sys.stdout.isatty():
        sys.stdout.write(printable(content.decode()))
    else:
        sys.stdout.buffer.write(content)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
