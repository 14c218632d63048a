"""The language server. Nothing else imports pygls."""

import asyncio
import re
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from twdsl.checking import Checked, check_text
from twdsl.compiler import compile_pattern
from twdsl.decompiler import spell
from twdsl.diagnostics import CompileError, ParseError, Span
from twdsl.editing import format_text
from twdsl.english import describe
from twdsl.syntax import terminal

_PAUSE_IN_TYPING = 0.15
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_FEATURE_PLACE = re.compile(r"<(?:(?:[^<>\[\]]|\[[^<>\[\]]*\])*,)?\s*(?P<typed>[\w./-]*)")


class _Buffer:
    """An open text. pygls also ends lines at U+2028 and the like, which strings may hold, so lines are split here."""

    def __init__(self, server: LanguageServer, uri: str) -> None:
        self.text = server.workspace.get_text_document(uri).source
        self.codec = server.workspace.position_codec
        self.lines = re.split("\r\n?|\n", self.text)
        self.mark = self.text.startswith("\ufeff")
        """The parser does not count a byte order mark."""

    def position(self, line: int, column: int) -> types.Position:
        before = self.lines[line - 1][: column - 1 + (self.mark and line == 1)]
        return types.Position(line - 1, self.codec.client_num_units(before))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(*span.start), self.position(*span.end))

    def place(self, position: types.Position) -> tuple[int, int]:
        line = min(position.line, len(self.lines) - 1)
        # The protocol takes a position past the end of a line for its end, and pygls for the character before that.
        character = min(position.character, self.codec.client_num_units(self.lines[line]))
        within = self.codec.position_from_client_units([self.lines[line]], types.Position(0, character))
        return line + 1, max(1, within.character + 1 - (self.mark and line == 0))

    def before(self, line: int, column: int) -> str:
        return "\n".join([*self.lines[: line - 1], self.lines[line - 1].removeprefix("\ufeff")[: column - 1]])


def serve() -> None:
    """Answer an editor on stdin and stdout until it says to exit."""
    server = LanguageServer("timeweaver", version("timeweaver-rules"), types.TextDocumentSyncKind.Full)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.TEXT_DOCUMENT_FORMATTING)(_format)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["<", ","]))(_complete)
    server.start_io()


@lru_cache(maxsize=8)
def _checked(text: str) -> Checked:
    return check_text(text)


def _publish(server: LanguageServer, uri: str, revision: int) -> None:
    buffer = _Buffer(server, uri)
    diagnostics = [
        types.Diagnostic(
            range=buffer.range(problem.span),
            message=f"{problem.message}\nhelp: {problem.help}",
            severity=_SEVERITIES[problem.severity],
            code=problem.name,
            source="timeweaver",
        )
        for problem in _checked(buffer.text).problems
    ]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, revision))


# pygls passes the server to a handler whose first parameter is named `ls`.
def _opened(ls: LanguageServer, params: types.DidOpenTextDocumentParams) -> None:
    _publish(ls, params.text_document.uri, params.text_document.version)


async def _changed(ls: LanguageServer, params: types.DidChangeTextDocumentParams) -> None:
    await asyncio.sleep(_PAUSE_IN_TYPING)
    changed = params.text_document
    if ls.workspace.get_text_document(changed.uri).version == changed.version:
        _publish(ls, changed.uri, changed.version)


def _closed(ls: LanguageServer, params: types.DidCloseTextDocumentParams) -> None:
    ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


def _format(ls: LanguageServer, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    buffer = _Buffer(ls, params.text_document.uri)
    with suppress(ParseError):
        if (formatted := format_text(buffer.text)) != buffer.text:
            end = buffer.position(len(buffer.lines), len(buffer.lines[-1]) + 1)
            return [types.TextEdit(types.Range(types.Position(0, 0), end), formatted)]
    return []


def _hover(ls: LanguageServer, params: types.HoverParams) -> types.Hover | None:
    buffer = _Buffer(ls, params.text_document.uri)
    document, place = _checked(buffer.text).document, buffer.place(params.position)
    for rule in document.rules:
        if rule.span.start <= place < rule.span.end:
            with suppress(CompileError):
                english = describe(compile_pattern(rule.pattern, document.features))
                return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, english), buffer.range(rule.span))
    return None


def _complete(ls: LanguageServer, params: types.CompletionParams) -> list[types.CompletionItem]:
    buffer = _Buffer(ls, params.text_document.uri)
    line, column = buffer.place(params.position)
    # Strings and comments may hold brackets. One that the cursor is in leaves a character that no name has.
    passed = f'{terminal("STRING").pattern}|{terminal("COMMENT").pattern}\n|(?P<open>["#].*)'
    code = re.sub(passed, lambda match: ">" if match["open"] else " ", buffer.before(line, column))
    found = _FEATURE_PLACE.fullmatch(code, max(0, code.rfind("<")))
    if found is None:
        return []
    typed = types.Range(buffer.position(line, column - len(found["typed"])), buffer.position(line, column))
    return [
        types.CompletionItem(label=name, kind=types.CompletionItemKind.Field, text_edit=types.TextEdit(typed, name))
        for name in (spell(feature).spelling for feature in _checked(buffer.text).document.features)
    ]
