"""Changing the annotations of rules in a ruleset's text, and not a character besides."""

import re
from collections.abc import Mapping
from dataclasses import replace

import twdsl
from twdsl import ast
from twruntime.model import Fields

_LINE_END = re.compile(r"\r\n?|\n")


def annotated_text(text: str, document: ast.Document, annotations: Mapping[str, Mapping[str, Fields]]) -> str:
    """`twdsl.annotate_rules`, in the text that the document was parsed from."""
    ends = list(_LINE_END.finditer(text))
    starts, newline = [int(text.startswith("\ufeff")), *(end.end() for end in ends)], ends[0][0] if ends else "\n"

    def offset(line: int, column: int) -> int:
        return starts[line - 1] + column - 1

    pieces, done = [], 0
    for old, new in zip(document.blocks(), twdsl.annotate_rules(document, annotations).blocks(), strict=True):
        present = {annotation.name: annotation for annotation in old.annotations}
        for annotation in new.annotations:
            before = present.get(annotation.name)
            if before is not None and before.fields == annotation.fields:
                continue
            span = (before or old.rule).span
            start = offset(*span.start)
            # A comment after the closing bracket stays where it is.
            within = tuple(each for each in annotation.inner_comments if each.span.start < span.end)
            written = twdsl.format_document(
                ast.Document((replace(annotation, blank_before=False, inner_comments=within),))
            )
            if before is not None and all(each.before < len(annotation.fields) for each in within):
                written = written.removesuffix("\n")
            indent = re.split(r"[^ \t]", text[offset(span.line, 1) : start], maxsplit=1)[0]
            pieces += [text[done:start], written.replace("\n", newline + indent)]
            done = start if before is None else offset(*span.end)
    return "".join([*pieces, text[done:]])
