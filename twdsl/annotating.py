"""Changing the annotations of rules in a document, and nothing else."""

from collections.abc import Mapping
from dataclasses import replace

from twdsl import ast
from twdsl.decompiler import to_annotation
from twruntime.model import Fields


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


def _refilled(old: ast.Annotation, fields: Fields) -> ast.Annotation:
    end = len(fields)
    comments = tuple(
        replace(each, before=end if each.before == len(old.fields) else min(each.before, max(end - 1, 0)))
        for each in old.inner_comments
    )
    return replace(old, fields=to_annotation(old.name, fields).fields, inner_comments=comments)
