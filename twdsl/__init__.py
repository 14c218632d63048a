"""The rule language: text to AST to model, and back."""

from typing import TYPE_CHECKING

from twdsl.annotating import annotate_rules
from twdsl.checking import Checked, check, check_text
from twdsl.compiler import compile_document, compile_pattern, compile_test, compile_text
from twdsl.decompiler import pattern_text, test_text, to_document, to_text
from twdsl.diagnostics import CompileError, Diagnostic, ParseError, SourceError
from twdsl.editing import format_file, format_text, show
from twdsl.loading import load, read_text
from twdsl.parser import parse, parse_pattern
from twdsl.printer import format_document

__all__ = [
    "Checked",
    "CompileError",
    "Diagnostic",
    "ParseError",
    "SourceError",
    "annotate_rules",
    "check",
    "check_text",
    "compile_document",
    "compile_matcher",
    "compile_pattern",
    "compile_test",
    "compile_text",
    "format_document",
    "format_file",
    "format_text",
    "load",
    "parse",
    "parse_pattern",
    "pattern_text",
    "read_text",
    "show",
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
