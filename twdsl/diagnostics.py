"""Places in a text, and the problems found at them."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple
from unicodedata import category, east_asian_width

from twruntime.errors import RulesetError

MAX_PROBLEMS = 1_000
"""Of syntax, and again of meaning."""

_CONTEXT = 100
"""How many characters of a long line are shown on either side of a problem."""


@dataclass(frozen=True)
class Source:
    """A named text whose lines end in a line feed."""

    filename: str
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        """Where in the text each line starts, and where a further one would."""
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def span_at(self, position: int, length: int = 0) -> "Span":
        line = bisect_right(self.line_starts, position)
        column = position - self.line_starts[line - 1] + 1
        return Span(self, line, column, line, column + length)


class Span(NamedTuple):
    """Lines and columns count characters from 1, and the end column is one past the last character."""

    source: Source
    line: int
    column: int
    end_line: int
    end_column: int

    @property
    def start(self) -> tuple[int, int]:
        return self.line, self.column

    @property
    def end(self) -> tuple[int, int]:
        return self.end_line, self.end_column


NOWHERE = Span(Source("<generated>", ""), 1, 1, 1, 1)
"""The span of a node that was built by a program."""


@dataclass(frozen=True)
class Diagnostic:
    """A problem: its stable name, what is wrong, where, and what to write instead."""

    name: str
    message: str
    span: Span
    help: str
    severity: Literal["error", "warning"] = "error"
    """An error stops the ruleset from being used. With a warning it runs, but hardly as its author meant."""

    def as_dict(self) -> dict[str, str | int]:
        source, line, column, end_line, end_column = self.span
        return {
            "file": source.filename,
            "line": line,
            "column": column,
            "end_line": end_line,
            "end_column": end_column,
            "severity": self.severity,
            "name": self.name,
            "message": self.message,
            "help": self.help,
        }

    def __str__(self) -> str:
        span = self.span
        line = span.source.lines[span.line - 1]
        start = span.column - 1
        end = min(span.end_column - 1 if span.end_line == span.line else len(line), start + _CONTEXT)
        before = ("..." if start > _CONTEXT else "") + line[max(0, start - _CONTEXT) : start]
        after = line[end : end + _CONTEXT] + ("..." if len(line) > end + _CONTEXT else "")
        gutter = " " * len(str(span.line))
        lines = (
            f"{span.source.filename}:{span.line}:{span.column}: {self.severity}[{self.name}]: {self.message}",
            f" {span.line} | {before}{line[start:end]}{after}",
            f" {gutter} | {' ' * _width(before)}{'^' * max(1, _width(line[start:end]))}",
            f" {gutter} = help: {self.help}",
        )
        return "\n".join(printable(line).rstrip() for line in lines)


def warning(name: str, message: str, span: Span, advice: str) -> Diagnostic:
    return Diagnostic(name, message, span, advice, "warning")


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(diagnostics, key=lambda diagnostic: diagnostic.span.start)


class SourceError(RulesetError):
    """A text has problems; `diagnostics` holds them in the order in which they stand."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(in_order(diagnostics))
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class ParseError(SourceError):
    """A text is not in the language."""


class CompileError(SourceError):
    """A text parses, but has no meaning or is past a limit."""


def printable(text: str) -> str:
    """Escape whatever could end a line or steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text.replace("\t", "    "))


def excerpt(text: str) -> str:
    """Set users' text off in a message."""
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"


def _width(text: str) -> int:
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in printable(text) if category(char) != "Mn")
