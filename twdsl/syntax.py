"""The parser that Lark builds from the grammar, and the grammar's terminals for other passes."""

import re
from functools import cache
from importlib.resources import files
from importlib.util import cache_from_source
from pathlib import Path

from lark import Lark

STATEMENT_KEYWORDS = ("time", "entity", "features", "target", "warning", "monitoring", "merge", "test", "rule")


def build_parser(strict: bool = False) -> Lark:
    """With `strict`, a conflict in the grammar is an error; that check needs interegular."""
    grammar = files("twdsl.grammar").joinpath("timeweaver.lark").read_text(encoding="utf-8")
    # The tables are a pickle, so they lie with the bytecode and not, as Lark would have it, in a folder open to all.
    tables = False if strict else str(Path(cache_from_source(__file__)).with_suffix(".lark"))
    start = ["document", "pattern", "test"]
    return Lark(grammar, parser="lalr", lexer="contextual", start=start, strict=strict, cache=tables)


@cache
def shared_parser() -> Lark:
    return build_parser()


@cache
def terminal(name: str) -> re.Pattern[str]:
    return re.compile(shared_parser().get_terminal(name).pattern.to_regexp())


def split_comment(line: str) -> tuple[str, str]:
    """Split a line of valid tokens before its comment, if it has one."""
    if "#" not in line:
        return line, ""
    start = next((match.start() for match in _string_or_comment().finditer(line) if match["comment"]), len(line))
    return line[:start], line[start:]


@cache
def _string_or_comment() -> re.Pattern[str]:
    return re.compile(f"{terminal('STRING').pattern}|(?P<comment>{terminal('COMMENT').pattern})")
