"""Gives Lark's errors a name, and says what to write instead."""

import re
from difflib import get_close_matches
from typing import Any

from lark import UnexpectedToken

from twdsl.diagnostics import Diagnostic, Source, Span, excerpt
from twdsl.syntax import STATEMENT_KEYWORDS, shared_parser, split_comment, terminal

_DESCRIPTIONS = {
    "WORD": "a name or value",
    "DURATION": "a duration",
    "COUNT": "a count",
    "OPEN_ANGLE": "a test",
    "UNLESS": "`unless`",
    "_WITHIN": "`within`",
    "_FOR": "`for`",
    "ON": "`on`",
    "FIRES": "`fires`",
    "RULE": "a setting or rule",
}
_IMPLIED = {"STRING", "AT", "$END", *(keyword.upper() for keyword in STATEMENT_KEYWORDS[:-1])}
_CLOSERS = {"CLOSE_BRACKET": "]", "CLOSE_ANGLE": ">", "CLOSE_BRACE": "}", "CLOSE_PAREN": ")"}
_KEYWORD_TERMINALS = {"UNLESS", "_WITHIN", "_FOR", "ON", "FIRES", *map(str.upper, STATEMENT_KEYWORDS)}
_WRONG_QUOTES = set("'`\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb")
_UNITS = re.compile(r"ms|[smhd]|(sec|second|min|minute|hour|day)s?")
_QUOTE = 'put a name or value in double quotes if it holds more than letters, digits and _-./, as in "link down"'


def diagnose(error: Any, source: Source, offset: int) -> Diagnostic:
    """Describe Lark's `UnexpectedInput`. Adding `offset` to its positions gives those in the source."""
    text = source.text
    accepted: set[str] = error.interactive_parser.accepts()
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        found = ""
        position = offset + (error.token.end_pos or 0)
    else:
        position = offset + error.pos_in_stream
        match = terminal("WORD").match(text, position) or terminal("STRING").match(text, position)
        found = match[0] if match else text[position]
    span = source.span_at(position, len(found))
    before = source.lines[span.line - 1][: span.column - 1]
    description = excerpt(found) if found else "the end of the text"
    if found in (*STATEMENT_KEYWORDS, "@") and not before.strip() and "RULE" not in accepted:
        # The next statement has begun, so the mistake is at the end of the unfinished one.
        found, description, span = "", "the end of the statement", _end_of_code_above(span)
    name, advice = _explain(found, accepted, before.strip())
    expected = _either(sorted(_describe(name) for name in accepted - _IMPLIED) or ["the end of the text"])
    return Diagnostic(name, f"expected {expected}, found {description}", span, advice)


def _end_of_code_above(span: Span) -> Span:
    for line in range(span.line - 1, 0, -1):
        if code := split_comment(span.source.lines[line - 1])[0].rstrip():
            return Span(span.source, line, len(code) + 1, line, len(code) + 1)
    return span


def _explain(found: str, accepted: set[str], before: str) -> tuple[str, str]:
    """Name the likeliest mistake, given what was found, what could stand there, and what precedes it on its line."""
    is_word = terminal("WORD").fullmatch(found) is not None
    closer = next((closer for name, closer in _CLOSERS.items() if name in accepted), None)
    if found == '"' and "STRING" in accepted:
        return "unclosed-string", r'close the string with a straight " on the same line; write a line break in it as \n'
    if found in _WRONG_QUOTES:
        return "wrong-quotes", 'write straight double quotes, as in "link down"'
    if len(found) == 1 and not found.isprintable():
        return "unexpected-text", "remove this character, which editors do not show; it may have come with pasted text"
    if is_word and not found.islower() and accepted & {found.upper(), f"_{found.upper()}"} & _KEYWORD_TERMINALS:
        return "unknown-keyword", f"write `{found.lower()}`; keywords are in lower case"
    if "_FOR" in accepted or accepted == {"_OPEN_BRACE"}:
        return "bad-test-header", 'begin a test with its name and its rule, as in `test "three drops" for flapping {`'
    if {"DURATION", "CLOSE_BRACE"} <= accepted:
        if not found:
            return "unclosed-bracket", "write the closing `}` here"
        return "bad-event", "write an event as `90s <code=DOWN>`, then perhaps `{COUNT}`, `on ENTITY` and `fires`"
    if "DURATION" in accepted:
        if found == "<":
            return "missing-duration", "start the pattern with its duration and a colon, as in `10m: <code=DOWN>`"
        return (
            "bad-duration",
            "write a number of seconds, or a number with ms, s, m, h or d attached, such as 90s or 8h",
        )
    if "COUNT" in accepted:
        return "bad-count", "write a whole number of at least 1, as in `<code=DOWN>{3}`"
    if _UNITS.fullmatch(found) and before[-1:].isdigit() and not closer:
        return "detached-unit", "attach ms, s, m, h or d to the number with no space, as in 10m"
    if "_COLON" in accepted:
        return "missing-colon", "write `:` after the duration, as in `10m: <code=DOWN>`"
    if "_WITHIN" in accepted:
        return "missing-within", "say how far back to look, as in `unless <code=REPLACED> within 7d`"
    if found == "!" and "WORD" not in accepted and not closer:
        return "misplaced-absence", "put an absence between two groups, as in `<A> * !<B> * <C>`, or use `unless`"
    if accepted == {"STAR"}:
        return "misplaced-absence", "follow the absence with `*` and a group, as in `<A> * !<B> * <C>`, or use `unless`"
    if "OPEN_ANGLE" in accepted:
        return "missing-test", "write a test in angle brackets, such as `<code=DOWN>`"
    if before in STATEMENT_KEYWORDS and "WORD" not in accepted and found:
        return "missing-name", f"`{before}` was read as a name; above it, add the missing name or drop the last comma"
    if "WORD" in accepted:
        if "ANY" in accepted:
            return "missing-value", f"write a value, a `[set]`, or `?` for anything; {_QUOTE}"
        return "missing-name", f"write a name or value here; {_QUOTE}"
    if closer:
        if found not in {"", "*", "|", "<", ">"} and "_COMMA" in accepted:
            return "bad-entry", f"separate entries with `,` and end them with `{closer}`; {_QUOTE}"
        return "unclosed-bracket", f"write the closing `{closer}` here"
    if "EQUALS" in accepted:
        return "missing-equals", f"write `=` after the name; {_QUOTE}"
    if "STAR" in accepted and found in {"<", ",", "&", "+", "-"}:
        return "missing-link", "join tests with `*` (later), `.` (the very next event) or `|` (in any order)"
    if "RULE" in accepted and "_COMMA" in accepted and before:
        return "missing-comma", f"separate names with `,`; {_QUOTE}"
    if is_word and accepted & {"RULE", "UNLESS"}:
        keywords = [keyword for keyword in (*STATEMENT_KEYWORDS, "unless") if keyword.upper() in accepted]
        if near := get_close_matches(found[:40].lower(), keywords, n=1):
            return "unknown-keyword", f"write `{near[0]}`" + (
                ", with a space after it" if found.startswith(near[0]) else ""
            )
        return "unknown-keyword", f"write {_either([f'`{word}`' for word in keywords])}; a comment starts with `#`"
    return "unexpected-text", "remove it, or start a comment with `#`"


def _describe(name: str) -> str:
    return _DESCRIPTIONS.get(name) or f"`{shared_parser().get_terminal(name).pattern.value}`"


def _either(options: list[str]) -> str:
    return f"{', '.join(options[:-1])} or {options[-1]}" if len(options) > 1 else options[0]
