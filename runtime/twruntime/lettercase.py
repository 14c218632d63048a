"""Notices values that the rules would match but for their letter case, their Unicode form or a final stop."""

import unicodedata
from collections.abc import Iterator

from twruntime.model import Ruleset

_MOST_REMEMBERED = 20_000
_MOST_NAMED = 100


class CaseWatch:
    def __init__(self, ruleset: Ruleset) -> None:
        self.checked: set[int] = set()
        """Hashes of the values that need no second look, which callers test first to save a call per event."""
        self._mentioned: dict[str, set[str]] = {feature: set() for feature in ruleset.tested_features()}
        for rule in ruleset.rules:
            for test in rule.pattern.tests():
                for condition in test:
                    self._mentioned[condition.feature].update(condition.values)
        self._folded = [
            (feature, {_folded(value): value for value in sorted(values)})
            for feature, values in self._mentioned.items()
        ]
        self._named: set[tuple[str, str]] = set()

    def check(self, values: tuple[str | None, ...]) -> Iterator[str]:
        """Yield a message for each such value of the tested features that is new."""
        if len(self.checked) >= _MOST_REMEMBERED:
            self.checked.clear()
        self.checked.add(hash(values))
        for (feature, folded), value in zip(self._folded, values, strict=True):
            if not value or value in self._mentioned[feature] or (feature, value) in self._named:
                continue
            if (meant := folded.get(_folded(value))) and len(self._named) < _MOST_NAMED:
                self._named.add((feature, value))
                detail = "letter case" if value.casefold() == meant.casefold() else "spelling"
                yield f"{feature} {value!r} does not match the rules' {meant!r}, which differs only in {detail}"


def _folded(value: str) -> str:
    return unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
