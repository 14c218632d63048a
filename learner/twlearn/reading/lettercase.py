"""Values that a ruleset misses only by their letter case or another detail of their spelling."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from twlearn.events import Column
from twruntime.model import Ruleset
from twruntime.reading.lettercase import folded_value

_MOST_NAMED = 10


class CaseMisses:
    def __init__(self, ruleset: Ruleset, features: Sequence[str]) -> None:
        tests = [ruleset.target or (), *(test for rule in ruleset.rules for test in rule.pattern.tests())]
        self._named = {
            feature: {value for test in tests for it in test if it.feature == feature for value in it.values}
            for feature in features
        }
        self._by_folded = {
            feature: {folded_value(value): value for value in sorted(named)} for feature, named in self._named.items()
        }
        self._found = {feature: Counter[str]() for feature in features}

    def add(self, columns: Mapping[str, Column]) -> None:
        for feature, column in columns.items():
            named, by_folded = self._named[feature], self._by_folded[feature]
            # Counting takes a pass over the rows, and a listed value may be unused.
            if named and (
                near := {it for it in column.values if it and it not in named and folded_value(it) in by_folded}
            ):
                self._found[feature].update({it: count for it, count in column.counts().items() if it in near})

    def notes(self) -> Iterator[str]:
        for feature, found in self._found.items():
            meant = {value: self._by_folded[feature][folded_value(value)] for value in found}
            detail = "letter case" if all(it.casefold() == meant[it].casefold() for it in found) else "spelling"
            if listed := ", ".join(
                f"{value!r} ({count:,} {'row' if count == 1 else 'rows'}) is not {meant[value]!r}"
                for value, count in list(commonest_first(found).items())[:_MOST_NAMED]
            ):
                yield f"values of {feature!r} differ from the ruleset's only in {detail}, and do not match: {listed}"


def commonest_first(counts: Mapping[str, int]) -> dict[str, int]:
    """In the order of `Column.counts`."""
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
