"""Writing rules to a file that may hold somebody's work."""

import os
import re
import shutil
import warnings
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from zlib import crc32

import twdsl
from twruntime.errors import TimeweaverWarning
from twruntime.files import write_atomically
from twruntime.model import Ruleset

_SEAL = re.compile(rb"^# Seal ([0-9a-f]{8}): .*\n", re.MULTILINE)


def sealed_text(ruleset: Ruleset, header: Sequence[str]) -> str:
    """The ruleset as text, with a comment by which `save_rules` can tell that nobody has edited it."""
    seal = crc32(twdsl.to_text(ruleset, header).encode())
    return twdsl.to_text(ruleset, [*header, f"Seal {seal:08x}: once edited, this file is not replaced without a copy."])


def save_rules(path: str | os.PathLike[str], text: str) -> None:
    """An old file that may hold edits is first copied to a new name, which a warning gives."""
    name, content = os.fspath(path), text.encode()
    if os.path.isfile(name) and (old := Path(name).read_bytes()) not in (b"", content) and not _is_sealed(old):
        copies = (f"{name}.bak{number if number > 1 else ''}" for number in count(1))
        copy = shutil.copy2(name, next(each for each in copies if not os.path.lexists(each)))
        warnings.warn(f"{name} may hold edits, so the old file is kept as {copy}", TimeweaverWarning, stacklevel=3)
    write_atomically(name, content)


def _is_sealed(content: bytes) -> bool:
    seal = _SEAL.search(content)
    return seal is not None and int(seal[1], 16) == crc32(content[: seal.start()] + content[seal.end() :])
