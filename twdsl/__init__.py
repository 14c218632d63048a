"""The rule language: text to AST to model, and back.

`fmt`, `check`, `test`, `show` and `compile` do what the commands of those names do, and `load` reads a ruleset.
"""

from typing import TYPE_CHECKING

from twdsl.checking import Checked, check, check_text
from twdsl.compiler import compile_document, compile_pattern, compile_test, compile_text
from twdsl.decompiler import pattern_text, test_text, to_document, to_text
from twdsl.diagnostics import CompileError, Diagnostic, ParseError, SourceError
from twdsl.editing import fmt, format_text, show
from twdsl.english import describe_rules
from twdsl.loading import Rules, compile, load, read_text
from twdsl.parser import parse, parse_pattern
from twdsl.printer import format_document
from twdsl.testing import Report, junit_xml, test

__all__ = [
    "Checked",
    "CompileError",
    "Diagnostic",
    "ParseError",
    "Report",
    "Rules",
    "SourceError",
    "check",
    "check_text",
    "compile",
    "compile_document",
    "compile_matcher",
    "compile_pattern",
    "compile_test",
    "compile_text",
    "describe_rules",
    "fmt",
    "format_document",
    "format_text",
    "junit_xml",
    "load",
    "parse",
    "parse_pattern",
    "pattern_text",
    "read_text",
    "show",
    "test",
    "test_text",
    "to_document",
    "to_text",
]

if TYPE_CHECKING:
    from twdsl.matcher import compile_matcher
else:

    def __getattr__(name: str) -> object:
        # The matcher imports numba, which takes longer than checking a ruleset does.
        if name == "compile_matcher":
            from twdsl.matcher import compile_matcher

            return compile_matcher
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
