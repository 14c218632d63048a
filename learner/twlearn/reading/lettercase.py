"""Values that a ruleset misses only by their letter case."""

from collections.abc import Iterator, Mapping

from twlearn.events import Column
from twruntime.model import Ruleset

_MOST_NAMED = 10


def case_notes(ruleset: Ruleset, columns: Mapping[str, Column]) -> Iterator[str]:
    tests = [ruleset.target or (), *(test for rule in ruleset.rules for test in rule.pattern.tests())]
    for feature, column in columns.items():
        named = {value for test in tests for it in test if it.feature == feature for value in it.values}
        by_folded = {value.casefold(): value for value in sorted(named)}
        near = {it for it in column.values if it and it not in named and it.casefold() in by_folded} if named else ()
        # Counting takes a pass over the rows, and a listed value may be unused.
        found = [(value, count) for value, count in column.counts().items() if value in near] if near else []
        if found:
            listed = ", ".join(
                f"{value!r} ({count:,} {'row' if count == 1 else 'rows'}) is not {by_folded[value.casefold()]!r}"
                for value, count in found[:_MOST_NAMED]
            )
            yield f"values of {feature!r} differ from the ruleset's only in letter case, and do not match: {listed}"
