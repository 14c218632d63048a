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
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.files import write_atomically
from twruntime.model import Ruleset

_SEAL = re.compile(r"^# Seal [0-9a-f]{8}:.*\n", re.MULTILINE)


def sealed_text(ruleset: Ruleset, header: Sequence[str]) -> str:
    """The ruleset as text, with a comment by which `save_rules` can tell that nobody has edited it."""
    return resealed(twdsl.to_text(ruleset, [*header, "Seal 00000000:"]))


def resealed(text: str) -> str:
    seal = crc32(_SEAL.sub("", text, 1).encode(errors="surrogateescape"))
    return _SEAL.sub(f"# Seal {seal:08x}: once edited, this file is not replaced without a copy.\n", text, 1)


def is_sealed(text: str) -> bool:
    return bool(_SEAL.search(text)) and resealed(text) == text


def save_rules(path: str | os.PathLike[str], text: str) -> None:
    """An old file that may hold edits is first copied to a new name, which a warning gives."""
    name = os.fspath(path)
    if name.lower().endswith(".twb"):
        raise InputError(f"{name}: rules are saved as text; name a .tw file, and compile that")
    old = Path(name).read_bytes().decode(errors="surrogateescape") if os.path.isfile(name) else ""
    if old not in ("", text) and not is_sealed(old):
        copies = (f"{name}.bak{number if number > 1 else ''}" for number in count(1))
        copy = shutil.copy2(name, next(each for each in copies if not os.path.lexists(each)))
        warnings.warn(f"{name} may hold edits, so the old file is kept as {copy}", TimeweaverWarning, stacklevel=3)
    write_atomically(name, text.encode())
