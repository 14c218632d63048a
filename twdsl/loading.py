"""Rulesets from and to files."""

import codecs
import os
import re
from pathlib import Path

from twdsl.compiler import compile_text
from twdsl.parser import MAX_SOURCE_SIZE, salvage, too_large
from twruntime import twb
from twruntime.errors import InputError, RulesetError
from twruntime.figures import without_void_figures
from twruntime.files import write_atomically
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules, with_min_precision, with_top

Rules = str | os.PathLike[str] | Ruleset
"""A `.tw` or `.twb` file, or a ruleset that is already loaded."""

_SIGN_OF_A_RULESET = re.compile(r"^[ \t]*(features[ \t]|rule[ \t]+\S+[ \t]*=)", re.MULTILINE | re.IGNORECASE)


def load(rules: Rules) -> Ruleset:
    """Read a ruleset, as text (`.tw`) or compiled (`.twb`). One that is already loaded is returned as it is."""
    content = read(rules)
    return compile_text(content, name_of(rules)) if isinstance(content, str) else content


def compile(
    rules: Rules,
    output: str | os.PathLike[str] | None = None,
    *,
    top: int | None = None,
    min_precision: float | None = None,
) -> Ruleset:
    """The ruleset to deploy, without void figures, and written to `output` as a `.twb` file if that is given.

    `top` or `min_precision` chooses another operating point than the recorded one.
    """
    if top is not None and min_precision is not None:
        raise InputError("choose the operating point by `top` or by `min_precision`, not by both")
    if output is not None and Path(output).suffix.lower() == ".tw":
        raise InputError(f"{os.fspath(output)}: a compiled ruleset is not text; name the file RULES.twb")
    ruleset = without_void_figures(load(rules))
    if top is not None:
        ruleset = with_top(ruleset, top)
    elif min_precision is not None:
        ruleset = with_min_precision(ruleset, min_precision)
    alerting_rules(ruleset)  # A bad operating point is better refused here than on the monitoring host.
    if output is not None:
        write_atomically(output, twb.dumps(ruleset))
    return ruleset


def read_text(path: str | os.PathLike[str]) -> str:
    """Read a `.tw` file for `parse`, which drops a byte order mark and reports bytes that are not UTF-8."""
    content = read(path)
    if not isinstance(content, str):
        raise RulesetError(
            f"{os.fspath(path)}: this ruleset is compiled; name its .tw file, or print its rules with `timeweaver show`"
        )
    return content


def name_of(rules: Rules) -> str:
    return "<ruleset>" if isinstance(rules, Ruleset) else os.fspath(rules)


def read(rules: Rules) -> str | Ruleset:
    """The text of a `.tw` file, or the ruleset of a compiled one. A file is opened once, as it may be a pipe."""
    if isinstance(rules, Ruleset):
        return rules
    name = os.fspath(rules)
    suffix = Path(name).suffix.lower()
    try:
        with open(name, "rb") as file:
            data = file.read(MAX_SOURCE_SIZE + 1)
            if suffix == ".twb" or twb.looks_compiled(data):
                return twb.loads(data + file.read(twb.MAX_FILE_BYTES), name)
    except OSError as error:
        raise RulesetError(f"{name}: cannot read the ruleset: {error.strerror}") from error
    if suffix != ".tw" and _is_another_kind_of_file(data):
        raise RulesetError(f"{name}: this is not a ruleset (.tw or .twb); RULES comes first, and any EVENTS after it")
    if len(data) > MAX_SOURCE_SIZE:
        raise too_large(name)
    return _decode(data)


def _decode(data: bytes) -> str:
    # Windows PowerShell saves the output of `timeweaver show` as UTF-16.
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16", "replace") if is_wide else data.decode("utf-8", "surrogateescape")


def _is_another_kind_of_file(data: bytes) -> bool:
    """It does not parse, and shows neither features nor a rule."""
    text = _decode(data[:MAX_SOURCE_SIZE])
    if _SIGN_OF_A_RULESET.search(text):
        return False
    document, problems = salvage(text, "", most_problems=1)
    return bool(problems) and not document.features
