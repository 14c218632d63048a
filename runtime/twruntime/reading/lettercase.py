"""Notices values that the rules would match but for their letter case or another detail of their spelling."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from twruntime.model import Ruleset
from twruntime.reading.values import value_text

_MOST_REMEMBERED = 5_000
_MOST_NAMED = 100
_LONGEST_FOLDED = 1_000
_is_decimal = re.compile(r"-?[0-9]+(?:\.[0-9]+(?:e[+-]?[0-9]+)?|e[+-]?[0-9]+)").fullmatch


class CaseWatch:
    def __init__(self, ruleset: Ruleset) -> None:
        self._checked: list[set[int]] = [set() for _ in ruleset.tested_features()]
        self._mentioned: dict[str, set[str]] = {feature: set() for feature in ruleset.tested_features()}
        for rule in ruleset.rules:
            for test in rule.pattern.tests():
                for condition in test:
                    self._mentioned[condition.feature].update(condition.values)
        self._folded = [
            (feature, {folded_value(value): value for value in sorted(values)})
            for feature, values in self._mentioned.items()
        ]
        self._named: set[tuple[str, str]] = set()

    def check(self, columns: Iterable[Iterable[str | None]]) -> Iterator[tuple[int, str, str]]:
        """Given values of each tested feature, yield the feature's place, the value and a message for each new one."""
        for place, ((feature, folded), values) in enumerate(zip(self._folded, columns, strict=True)):
            checked = self._checked[place]
            if len(checked) >= _MOST_REMEMBERED:
                checked.clear()
            for value in [value for value in values if value and hash(value) not in checked]:
                checked.add(hash(value))
                if value in self._mentioned[feature] or (feature, value) in self._named:
                    continue
                if (meant := folded.get(folded_value(value))) and len(self._named) < _MOST_NAMED:
                    self._named.add((feature, value))
                    detail = "letter case" if value.casefold() == meant.casefold() else "spelling"
                    reason = f"does not match the rules' {meant!r}, which differs only in {detail}"
                    yield place, value, f"{feature} {value!r} {reason}"


def folded_value(value: str) -> str:
    """What values that nearly match have in common.

    >>> [folded_value(value) for value in ("Link\\xa0Down.", "10.0", "1.0E+01", "010")]
    ['link down', '10', '10', '010']
    """
    if len(value) > _LONGEST_FOLDED:
        return value
    folded = unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
    return str(value_text(float(folded))) if _is_decimal(folded) else folded
