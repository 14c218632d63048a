"""Collecting the problems of a text while it is compiled."""

from collections.abc import Iterable

from twdsl import ast
from twdsl.diagnostics import MAX_PROBLEMS, CompileError, Diagnostic, Span, excerpt


class Problems:
    """After reporting a problem, the compiler goes on with a harmless stand-in, so one mistake is reported once."""

    def __init__(self) -> None:
        self._found: list[Diagnostic] = []

    def report(self, name: str, span: Span, message: str, advice: str) -> None:
        self._found.append(Diagnostic(name, message, span, advice))
        if len(self._found) == MAX_PROBLEMS:
            self.raise_any()

    def unique(self, kind: str, names: Iterable[ast.Atom], advice: str) -> None:
        """Report each name that was given before."""
        seen: dict[str, ast.Atom] = {}
        for name in names:
            if name.text in seen:
                line = seen[name.text].span.line
                message = f"the {kind} {excerpt(name.spelling)} is named twice, first on line {line}"
                self.report(f"duplicate-{kind}", name.span, message, advice)
            seen.setdefault(name.text, name)

    def raise_any(self) -> None:
        if self._found:
            raise CompileError(self._found)


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that is spelled most like this one, if any is close."""
    from rapidfuzz import fuzz, process  # Only a mistake should wait for it to load.

    found = process.extractOne(
        name, known, scorer=fuzz.ratio, processor=lambda text: text[:100].casefold(), score_cutoff=60
    )
    return found[0] if found else None
