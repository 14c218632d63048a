"""Changing the annotations of rules in a document or in its text, and nothing else."""

import re
from collections.abc import Mapping
from dataclasses import replace

from twdsl import ast
from twdsl.decompiler import to_annotation
from twdsl.printer import format_document
from twruntime.model import Fields

_LINE_END = re.compile(r"\r\n?|\n")


def annotate_rules(document: ast.Document, annotations: Mapping[str, Mapping[str, Fields]]) -> ast.Document:
    """Give each named rule these annotations, in the place of those of the same names. Every comment stays."""
    changed: dict[int, list[ast.Statement]] = {}
    for rule, present, _ in document.blocks():
        wanted = dict(annotations.get(rule.name, {}))
        for old in present:
            if old.name in wanted:
                changed[id(old)] = [_refilled(old, wanted.pop(old.name))]
        first, *rest = [*(to_annotation(name, fields) for name, fields in wanted.items()), rule]
        changed[id(rule)] = [
            replace(first, blank_before=rule.blank_before),
            *(replace(statement, blank_before=False) for statement in rest),
        ]
    return ast.Document(tuple(new for old in document.statements for new in changed.get(id(old), [old])))


def annotated_text(text: str, document: ast.Document, annotations: Mapping[str, Mapping[str, Fields]]) -> str:
    """`annotate_rules`, in the text that the document was parsed from."""
    ends = list(_LINE_END.finditer(text))
    starts, newline = [int(text.startswith("\ufeff")), *(end.end() for end in ends)], ends[0][0] if ends else "\n"

    def offset(line: int, column: int) -> int:
        return starts[line - 1] + column - 1

    pieces, done = [], 0
    for old, new in zip(document.blocks(), annotate_rules(document, annotations).blocks(), strict=True):
        present = {annotation.name: annotation for annotation in old.annotations}
        for annotation in new.annotations:
            before = present.get(annotation.name)
            if before is not None and before.fields == annotation.fields:
                continue
            span = (before or old.rule).span
            start = offset(*span.start)
            # A comment after the closing bracket stays where it is.
            within = tuple(each for each in annotation.inner_comments if each.span.start < span.end)
            written = format_document(ast.Document((replace(annotation, blank_before=False, inner_comments=within),)))
            if before is not None and all(each.before < len(annotation.fields) for each in within):
                written = written.removesuffix("\n")
            indent = re.split(r"[^ \t]", text[offset(span.line, 1) : start], maxsplit=1)[0]
            pieces += [text[done:start], written.replace("\n", newline + indent)]
            done = start if before is None else offset(*span.end)
    return "".join([*pieces, text[done:]])


def _refilled(old: ast.Annotation, fields: Fields) -> ast.Annotation:
    end = len(fields)
    comments = tuple(
        replace(each, before=end if each.before == len(old.fields) else min(each.before, max(end - 1, 0)))
        for each in old.inner_comments
    )
    return replace(old, fields=to_annotation(old.name, fields).fields, inner_comments=comments)
