"""The `.twb` file: a ruleset as one msgpack document of plain data.

It holds what the rules mean and not the kernel's tables, so the kernel can change while old files keep opening.
"""

import hashlib
import os
from typing import Any

import msgpack
import msgspec

from twruntime.errors import RulesetError
from twruntime.model import Ruleset
from twruntime.validation import validate

FORMAT = "timeweaver-rules"
VERSION = 1
MAX_FILE_BYTES = 64 * 2**20

_SIGNATURE = msgpack.packb("format") + msgpack.packb(FORMAT)


def _digest(body: object) -> str:
    return hashlib.sha256(msgpack.packb(body)).hexdigest()


def _pack(body: object) -> bytes:
    return bytes(msgpack.packb({"format": FORMAT, "version": VERSION, "checksum": _digest(body), "ruleset": body}))


def checksum(ruleset: Ruleset) -> str:
    """The SHA-256 of the packed ruleset, as its `.twb` file records it."""
    return _digest(msgspec.to_builtins(ruleset))


def dumps(ruleset: Ruleset) -> bytes:
    """The content of the ruleset's `.twb` file."""
    validate(ruleset)
    return _pack(msgspec.to_builtins(ruleset))


def looks_compiled(data: bytes) -> bool:
    return data[1:].startswith(_SIGNATURE)


def loads(data: bytes, name: str = "<bytes>") -> Ruleset:
    """`load`, from the content of the file that messages call `name`."""
    try:
        ruleset = msgspec.convert(_verified_body(data), Ruleset)
        validate(ruleset)
    except msgspec.ValidationError as error:
        raise RulesetError(f"{name}: the compiled ruleset is malformed: {error}") from None
    except RulesetError as error:
        raise RulesetError(f"{name}: {error}") from None
    return ruleset


def load(path: str | os.PathLike[str]) -> Ruleset:
    """Read and fully validate a `.twb` file."""
    with open(path, "rb") as file:
        return loads(file.read(MAX_FILE_BYTES + 1), os.fspath(path))


def _verified_body(data: bytes) -> Any:
    if not looks_compiled(data):
        raise RulesetError("not a compiled ruleset; make one with `timeweaver compile RULES.tw -o RULES.twb`")
    if len(data) > MAX_FILE_BYTES:
        raise RulesetError(f"the file is past the limit of {MAX_FILE_BYTES // 2**20} MiB")
    try:
        document = msgpack.unpackb(data)
        version, body = document["version"], document.get("ruleset")
        intact = _pack(body) == data
    except Exception:  # msgpack's errors share no base class.
        raise RulesetError("the file is truncated or damaged; copy or compile it again") from None
    if isinstance(version, int) and version > VERSION:
        raise RulesetError(f"format version {version} is newer than this release reads ({VERSION}); upgrade Timeweaver")
    if not intact:
        raise RulesetError("the file is altered or damaged, as its checksum does not match; copy or compile it again")
    return body
