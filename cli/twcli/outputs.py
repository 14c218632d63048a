"""Checks on a file that a command is to write. They come before any work, so that none is wasted."""

import glob
import os
from collections.abc import Iterable

from twruntime.errors import InputError

_RULESET_KINDS = {".tw": "a ruleset as text", ".twb": "a compiled ruleset"}


def suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def names_a_ruleset(name: str) -> bool:
    return suffix(name) in _RULESET_KINDS


def beside(rules: str, new_suffix: str) -> str:
    """The default name of an output: that of the ruleset, with another suffix."""
    if not names_a_ruleset(rules):
        raise InputError(f"{rules}: the output cannot be named after this file; name it with -o")
    return os.path.splitext(rules)[0] + new_suffix


def check_output(output: str | None, inputs: Iterable[str | None], ruleset_kind: str | None = None) -> None:
    """Refuse an output that has no place to go or that would replace one of the `inputs`, which may be globs."""
    if output is None:
        return
    if os.path.isdir(output or "."):
        raise InputError(f"{output or '.'}: the output is a folder; name a file")
    if not os.path.isdir(folder := os.path.dirname(output) or "."):
        raise InputError(f"{output}: there is no folder {folder}")
    if os.path.isfile(output):
        for name in filter(None, inputs):
            paths = [name] if os.path.exists(name) else glob.glob(name, recursive=True)
            if any(os.path.samefile(path, output) for path in paths):
                raise InputError(f"{output}: the output is also an input and would be overwritten; name another file")
    # A slip such as `compile new.tw -o old.tw` would destroy rules, or leave a file that its name belies.
    if names_a_ruleset(output) and (found := suffix(output)) != ruleset_kind:
        wanted = f"{_RULESET_KINDS[ruleset_kind]}; name a {ruleset_kind} file" if ruleset_kind else None
        raise InputError(
            f"{output}: a {found} file is {_RULESET_KINDS[found]}, "
            f"but this command writes {wanted or 'no ruleset; name another file'}"
        )
