"""Problems in annotations. Unknown names are allowed, so a slip in a known one would otherwise pass in silence."""

from collections.abc import Collection, Iterator

from twdsl import ast
from twdsl.decompiler import shown
from twdsl.diagnostics import Diagnostic, warning
from twruntime.errors import RulesetError
from twruntime.figures import CurvePoint, Figures, curve_points, figures_of
from twruntime.model import Pattern, Rule, Ruleset
from twruntime.operating import alerting_rules

_KEYS: dict[str, tuple[str, ...]] = {
    "source": (),  # Its unknown keys are errors.
    "learned": ("from", "until", "held_out_lot"),
    "operating_point": ("rules",),
    "rank": ("place", "fingerprint", *CurvePoint.__struct_fields__),
    "measured": ("fingerprint", *Figures.__struct_fields__),
    "pin": (),
}
_MISTAKEN_FOR = {"pinned": "pin", "pins": "pin", "pni": "pin"}
"""`pin` is so short that ordinary words are one slip from it, so its likely misspellings are listed."""


def lint_annotations(document: ast.Document) -> Iterator[Diagnostic]:
    for annotation in document.statements:
        if isinstance(annotation, ast.Annotation):
            yield from _misspelt(annotation.label, _KEYS, "annotation")
            if keys := _KEYS.get(annotation.name):
                for field in annotation.fields:
                    yield from _misspelt(field.key, keys, "key")
            yield from _unusable(annotation)


def lint_figures(document: ast.Document, ruleset: Ruleset) -> Iterator[Diagnostic]:
    """One warning where `@rank` turns void, since every one below is then void for the same reason."""
    if not any(rule.annotations.keys() & {"rank", "measured"} for rule in ruleset.rules):
        return
    advice = "measure them again with `timeweaver evaluate RULES.tw EVENTS --update`, or remove them"
    void_above = False
    for block, rule, point in zip(document.blocks(), ruleset.rules, curve_points(ruleset), strict=True):
        spans = {annotation.name: annotation.label.span for annotation in block.annotations}
        void_rank = point is None and bool(rule.annotations.get("rank", {}).keys() - {"place"})
        if "measured" in spans and figures_of(ruleset, rule) is None:
            message = f"the figures of {shown(rule.name)} are void, as they, the rule or the problem have been edited"
            yield warning("void-figures", message, spans["measured"], advice)
        elif void_rank and not void_above:
            message = f"from {shown(rule.name)} on, the figures in `@rank` are void, as the ruleset has been edited"
            yield warning("void-figures", message, spans["rank"], advice)
        void_above |= void_rank


def _misspelt(word: ast.Atom, known: Collection[str], kind: str) -> Iterator[Diagnostic]:
    if word.text in known or word.text.lower() == "pin":  # A pin counts in any case.
        return
    from rapidfuzz.distance import OSA

    folded = word.text.casefold()
    for name in known:
        slips = 0 if len(name) < 4 else 1 if len(name) < 8 else 2
        if _MISTAKEN_FOR.get(folded) == name or OSA.distance(folded, name, score_cutoff=slips) <= slips:
            message = f"the {kind} {shown(word.text)} has no effect, but is close to `{name}`"
            yield warning(f"misspelt-{kind}", message, word.span, f"write `{name}`, or a name less like it")
            return


def _unusable(annotation: ast.Annotation) -> Iterator[Diagnostic]:
    """Put the annotation before the code that reads it at run time."""
    if annotation.name not in {"operating_point", "rank"}:
        return
    fields = {field.key.text: field.content for field in annotation.fields}
    rule = Rule("below", Pattern(0, ()), {annotation.name: fields})
    ruleset = Ruleset("", (), annotations={"operating_point": {"rules": "1"}, annotation.name: fields}, rules=(rule,))
    try:
        alerting_rules(ruleset)
    except RulesetError as error:
        message = str(error).replace("rule 'below'", "the rule")
        yield Diagnostic("bad-annotation", message, annotation.span, "correct the field, or remove it")
