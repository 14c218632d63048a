"""Rulesets from files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import twruntime
from twdsl.compiler import compile_text
from twdsl.parser import MAX_SOURCE_SIZE, too_large
from twruntime import twb
from twruntime.errors import RulesetError
from twruntime.model import Ruleset


def load(path: str | os.PathLike[str]) -> Ruleset:
    """Read a ruleset, as text (`.tw`) or compiled (`.twb`)."""
    name = os.fspath(path)
    with _reading(name):
        if Path(name).suffix.lower() == ".twb":
            return twruntime.load(name)
        data = _read_start(name)
        if twb.looks_compiled(data):
            # What was read is used where it is complete, because a pipe can be read only once.
            return twb.loads(data, name) if len(data) <= MAX_SOURCE_SIZE else twruntime.load(name)
    return compile_text(_decode(data, name), name)


def read_text(path: str | os.PathLike[str]) -> str:
    """Read a `.tw` file for `parse`, which drops a byte order mark and reports bytes that are not UTF-8."""
    name = os.fspath(path)
    with _reading(name):
        return _decode(_read_start(name), name)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RulesetError(f"{name}: cannot read the ruleset: {error.strerror}") from error


def _read_start(name: str) -> bytes:
    with open(name, "rb") as file:
        return file.read(MAX_SOURCE_SIZE + 1)


def _decode(data: bytes, name: str) -> str:
    if len(data) > MAX_SOURCE_SIZE:
        raise too_large(name)
    return data.decode("utf-8", errors="surrogateescape")
