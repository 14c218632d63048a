"""The text of ruleset files: laying it out, and getting it back from a compiled file."""

import os
import re
import warnings
from dataclasses import replace

import msgspec

from twdsl import ast
from twdsl.compiler import compile_text
from twdsl.decompiler import to_document
from twdsl.diagnostics import SourceError
from twdsl.loading import Rules, load, read_text
from twdsl.parser import parse
from twdsl.printer import format_document
from twruntime import twb
from twruntime.errors import RulesetError, TimeweaverWarning
from twruntime.files import write_atomically
from twruntime.model import Ruleset


def format_text(text: str, filename: str = "<text>") -> str:
    """Lay a ruleset out. All lines end as the first does, so that a checkout with CRLF counts as formatted."""
    formatted = format_document(parse(text, filename))
    return formatted.replace("\n", "\r\n") if text.partition("\n")[0].endswith("\r") else formatted


def fmt(path: str | os.PathLike[str], *, check: bool = False) -> bool:
    """Lay a `.tw` file out in place, and return whether that changed it. With `check`, write nothing."""
    name = os.fspath(path)
    text = read_text(name)
    formatted = format_text(text, name)
    if not check and formatted != text:
        if not os.access(name, os.W_OK):
            raise RulesetError(f"{name}: the file is read-only, and is left as it is")
        write_atomically(name, formatted.encode())
    return formatted != text


def show(rules: Rules) -> str:
    """Text that compiles to the same bytes. A ruleset built by a program may have none, which gives a warning."""
    ruleset = load(rules)
    text = format_document(_with_verbatim_comments(ruleset))
    try:
        exact = twb.dumps(compile_text(text)) == twb.dumps(ruleset)
    except SourceError:
        exact = False
    if not exact:
        message = "the ruleset holds something that text cannot spell, so this text does not compile to the same bytes"
        warnings.warn(message, TimeweaverWarning, stacklevel=2)
    return text


def _with_verbatim_comments(ruleset: Ruleset) -> ast.Document:
    """`to_document` escapes tabs and other invisible characters in comments, which would change the checksum."""
    lines = [[line for text in rule.comments for line in re.split("[\r\n\0]", text)] for rule in ruleset.rules]
    blanked = tuple(
        msgspec.structs.replace(rule, comments=("",) * len(own)) for rule, own in zip(ruleset.rules, lines, strict=True)
    )
    texts = (f" {line}".rstrip() for own in lines for line in own)
    statements = to_document(msgspec.structs.replace(ruleset, rules=blanked)).statements
    return ast.Document(
        tuple(replace(each, text=next(texts)) if isinstance(each, ast.Comment) else each for each in statements)
    )
