"""What a pattern must show before it can be a rule."""

from collections.abc import Iterator, Sequence

from twlearn.search import edits
from twlearn.search.corpus import Corpus
from twlearn.search.evidence import advantage, blocks_gained, share_kept
from twlearn.search.ledger import Ledger, Units
from twlearn.search.pool import Family, Pool
from twlearn.search.ties import TieCheck
from twruntime.model import Pattern, Test

_PART_ERRORS = 3.5
"""The standard errors by which a test, link or `unless` must raise precision. Each was the best of hundreds."""
_TEST_ERRORS = 3.0
"""Likewise for a test against one that passes everything."""
_USUAL_SHARE = 0.95
_BLOCKS_PER_VALUE = 3
"""Each value of a set must predict further targets in this many blocks of time."""


class Vetting:
    def __init__(self, corpus: Corpus, ledger: Ledger, pool: Pool, favoured: Sequence[Test]) -> None:
        self._ledger, self._pool, self._favoured = ledger, pool, favoured
        self._ties = TieCheck(corpus)
        self._earned: set[Pattern] = set()
        self.refused: dict[Pattern, Family | None] = {}
        """Each refused pattern, with the family of its form without the part that was at fault."""

    def parts_earn_their_place(self, family: Family, level: int) -> bool:
        pattern = family.pattern(level)
        if pattern not in self.refused and pattern not in self._earned:
            if (stripped := next(self._as_good(pattern, family.units(level)), None)) is None:
                self._earned.add(pattern)
            else:
                self.refused[pattern] = self._pool.add([stripped])[0]
        return pattern not in self.refused

    def passes(self, family: Family, level: int) -> bool:
        pattern = family.pattern(level)
        if self.parts_earn_their_place(family, level) and self._ties.depends_on_order(pattern):
            self.refused[pattern] = None
        return pattern not in self.refused

    def _as_good(self, pattern: Pattern, units: Units) -> Iterator[Pattern]:
        """The forms with one part less that the data cannot show to be worse."""
        ledger, units_of = self._ledger, self._pool.units
        for wider in edits.relaxations(pattern):
            if advantage(ledger, units, units_of(wider)) < _PART_ERRORS:
                yield wider
        for narrower in edits.narrowings(pattern):
            if blocks_gained(ledger, units_of(narrower), units) < _BLOCKS_PER_VALUE:
                yield narrower
        for test, wider in edits.blankings(pattern, self._favoured):
            others = units_of(wider)
            # In a sequence, naming the event that nearly always stands there costs nothing and says more.
            is_named = len(list(pattern.tests())) > 1 and edits.is_plain(test)
            is_usual = is_named and share_kept(ledger, units, others) >= _USUAL_SHARE
            if not is_usual and advantage(ledger, units, others) < _TEST_ERRORS:
                yield wider
