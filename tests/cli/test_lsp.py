"""A session with `timeweaver lsp`, as a process, through pygls' client."""

import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

import twdsl
from twdsl.english import describe

URI = "file:///unsaved/rules.tw"
DOCUMENT = types.TextDocumentIdentifier(URI)
HEAD = 'time t\r\nfeatures code, "log level"  # \u2028 is no line end.\r\n'


async def session(client):
    published = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params.diagnostics))
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    client.initialized(types.InitializedParams())
    revisions = iter(range(2, 100))

    def edit(text):
        changed = types.VersionedTextDocumentIdentifier(version=next(revisions), uri=URI)
        change = types.TextDocumentContentChangeWholeDocument(text)
        client.text_document_did_change(types.DidChangeTextDocumentParams(changed, [change]))

    async def formatting():
        params = types.DocumentFormattingParams(DOCUMENT, types.FormattingOptions(4, True))
        return list(await client.text_document_formatting_async(params))

    async def hover(line, character):
        return await client.text_document_hover_async(types.HoverParams(DOCUMENT, types.Position(line, character)))

    text = HEAD + 'rule a = 1h: <code="😀😀", cod=B>\r\nrule b=1h:<code=A>{2}\r\nrule c = 1h: <code=A>{3}'
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(URI, "timeweaver", 1, text)))
    assert [(each.code, each.severity, str(each.range)) for each in await published.get()] == [
        ("unknown-feature", types.DiagnosticSeverity.Error, "2:27-2:30"),
        ("subsumed-rule", types.DiagnosticSeverity.Warning, "4:5-4:6"),
    ]
    pattern = twdsl.compile_pattern(twdsl.parse_pattern("1h: <code=A>{2}"), ["code"])
    assert (await hover(3, 5)).contents.value == describe(pattern)
    assert [await hover(0, 1), await hover(2, 5)] == [None, None]
    (change,) = await formatting()
    assert (str(change.range), change.new_text) == ("0:0-4:24", text.replace("b=1h:", "b = 1h: ") + "\r\n")

    edit(change.new_text.replace(", cod=B", "").replace("{3}", ""))
    assert not await published.get()

    features = ["code", '"log level"']
    for typed, offered in {
        "<": features,
        '<code="😀>", lo': features,
        "<code=[A,B],": features,
        "<code=[A,": [],
        "<code=": [],
        '<code="a<': [],
        "<code=A> # <": [],
    }.items():
        line = f"rule a = 1h: {typed}"
        edit(HEAD + line)
        end = types.Position(2, len(line.encode("utf-16-le")) // 2)
        items = await client.text_document_completion_async(types.CompletionParams(DOCUMENT, end))
        assert [item.label for item in items] == offered, typed
        assert all(item.text_edit.range.end == end for item in items)
    edit(HEAD + "rule  a = <")
    assert await formatting() == []
    while [each.code for each in await published.get()] != ["missing-duration"]:
        pass
    client.text_document_did_close(types.DidCloseTextDocumentParams(DOCUMENT))
    assert not await published.get()


def test_an_editing_session():
    async def run():
        client = LanguageClient("test", "1")
        await client.start_io(sys.executable, "-m", "twcli", "lsp")
        try:
            await asyncio.wait_for(session(client), 60)
        finally:
            await asyncio.wait_for(client.shutdown_async(None), 30)
            client.exit(None)
            await client.stop()

    asyncio.run(run())
