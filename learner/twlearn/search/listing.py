"""The default search: grow a rule list by whatever adds most to its area, across time."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twlearn.parallel import map_in_threads
from twlearn.search import edits
from twlearn.search.corpus import Corpus
from twlearn.search.evidence import advantage
from twlearn.search.ledger import Ledger
from twlearn.search.pool import Family, Pool
from twlearn.search.screening import Screen
from twlearn.search.standing import Offer, Standing, best_offer, stand
from twlearn.search.vetting import Vetting
from twruntime.model import Pattern, Test


class Phase(NamedTuple):
    caution: float
    """The margin asked of a gain, in standard errors for each root of complexity."""
    thrift: float
    """The power of complexity by which a gain is divided."""
    least_errors: float = 0.0
    """The standard errors by which a gain must exceed zero."""


_PHASES = Phase(1.0, 0.75, 4.0), Phase(1.0, 0.0), Phase(0.5, 0.0), Phase(0.25, 0.0)
"""Plain, certain causes go first, before one contorted rule can cover several of them. Then less and less is asked."""

_COUNTS = 2, 3, 5, 10, 20, 50, 100, 300
_LINEAGES = 12
_DEPTH = 3
_BEAM = 2
_CLUES = 3
_WIDENINGS = 2
_RUNNERS_UP = 24
_LEAST_GAIN = 0.002
"""The share of the area that a rule must add."""
_PARENT_ERRORS = 2.0
"""A pattern that is not this far above chance is not worth refining."""


class Entry(NamedTuple):
    family: Family
    level: int

    @property
    def pattern(self) -> Pattern:
        return self.family.pattern(self.level)


class ListSearch:
    """`entries` is a usable list at every moment, and ends with the rule that fires on every event."""

    def __init__(
        self, corpus: Corpus, ledger: Ledger, tests: list[Test], favoured: Sequence[Test], monitoring: int
    ) -> None:
        self._corpus, self._ledger, self._tests = corpus, ledger, tests
        self._picked = [test for test in tests if test not in favoured]
        self._signs = list(islice(filter(edits.is_plain, tests), _LINEAGES))
        self._pool = Pool(corpus, ledger, monitoring, favoured)
        self._screen = Screen(corpus, ledger, tests, self._pool.longest)
        self._vetting = Vetting(corpus, ledger, self._pool, favoured)
        self._explored: set[Pattern] = set()
        self._phase = _PHASES[0]
        self._last_offers: dict[Family, Offer] = {}
        self._everything = Entry(self._pool.add([edits.single(())])[0], 0)
        self.entries = [self._everything]
        self._fixed: set[Entry] = set()

    def start_from(self, patterns: Sequence[Pattern], fixed: Collection[Pattern]) -> None:
        """Begin the list with these patterns. Those that are `fixed` stay in it, whatever they add."""
        given = [Entry(self._pool.as_written(each), 0) for each in patterns if each != self._everything.pattern]
        self._fixed = {entry for entry in given if entry.pattern in fixed}
        self.entries = [*given, self._everything]

    def advantage(self, pattern: Pattern) -> float:
        """By how many standard errors the rule is more precise than predicting on every event."""
        return advantage(self._ledger, self._pool.units(pattern), self._everything.family.units(0))

    def run(self, seeds: Iterable[Pattern], most_rules: int) -> Iterator[float]:
        """Yields the share of the list that is filled, after each new rule."""
        self._pool.add(seeds)
        families = self._pool.add(map(edits.single, self._tests))
        for count in _COUNTS:
            alive = [family for family in families if (family.coverage.units < self._ledger.target_count).sum() > 2]
            families = self._pool.add(edits.single(next(family.base.tests()), count) for family in alive)
        # Edits reach back in time, so a sequence is found from its last event, however little that says alone.
        standing = self._standing()
        for family in self._pool.add(map(edits.single, self._signs)):
            self._descend(standing, self._offers(standing, [family]), beam=1)
        for self._phase in _PHASES:
            for _ in range(2 * most_rules):  # A new rule can displace old ones, so the list's length is no bound.
                if len(self.entries) >= most_rules or not self._grow():
                    break
                yield len(self.entries) / most_rules
            # With less caution, a family can offer as much as its whole gain.
            self._last_offers = {family: it._replace(merit=it.gain) for family, it in self._last_offers.items()}

    def _standing(self) -> Standing:
        return stand(self._ledger, [entry.family.units(entry.level) for entry in self.entries])

    def _grow(self) -> bool:
        standing = self._standing()
        offers = self._leading_offers(standing)
        for entry in self.entries:
            offers |= self._offers(standing, self._explore(entry.pattern, standing, 0))
            # A link or `unless` may only stand in for the real sign, which shows best on the pattern without it.
            for looser in edits.loosenings(entry.pattern):
                offers |= self._offers(standing, self._explore(looser, standing, 0))
        self._descend(standing, offers, _BEAM)
        any_hope = any(offer.merit > 0 for offer in offers.values())
        challenged: set[Pattern] = set()
        while (best := self._best_vetted(standing, offers)) is not None:
            if best.pattern in challenged or len(challenged) == _DEPTH:
                self.entries.insert(offers[best.family].position, best)
                self._drop_idle()
                break
            # Its own edits may be better still.
            challenged.add(best.pattern)
            rivals = self._explore(best.pattern, standing, offers[best.family].position)
            if self._phase is _PHASES[0]:
                rivals += self._pool.add(edits.continuation(best.pattern, test) for test in self._signs)
            offers |= self._offers(standing, rivals)
        return any_hope  # If the leaders were all refused, those behind them have yet to be heard.

    def _best_vetted(self, standing: Standing, offers: dict[Family, Offer]) -> Entry | None:
        """A refused pattern leaves `offers`, and its form without the part at fault takes its place."""
        while offers and offers[(best := next(self._ranked(offers))).family].merit > 0:
            if self._vetting.passes(*best):
                return best
            del offers[best.family]
            if stripped := self._vetting.refused[best.pattern]:
                offers |= self._offers(standing, [stripped])
        return None

    def _descend(self, standing: Standing, offers: dict[Family, Offer], beam: int) -> None:
        """Add to `offers` the edits of the best patterns among them, then those of the best edits, and so on."""
        fresh = offers
        for _ in range(_DEPTH):
            parents = list(islice(filter(self._is_promising, self._ranked(fresh)), beam))
            children = [
                each for it in parents for each in self._explore(it.pattern, standing, offers[it.family].position)
            ]
            fresh = self._offers(standing, children)
            offers |= fresh

    def _worth(self, family: Family, offer: Offer) -> float:
        return float(offer.merit / family.complexity**self._phase.thrift if offer.merit > 0 else offer.merit)

    def _ranked(self, offers: dict[Family, Offer]) -> Iterator[Entry]:
        families = sorted(offers, key=lambda family: (-self._worth(family, offers[family]), family.complexity))
        return (Entry(family, offers[family].level) for family in families)

    def _offers(self, standing: Standing, families: Sequence[Family]) -> dict[Family, Offer]:
        least_gain = _LEAST_GAIN * standing.areas[-1]

        def offer(family: Family) -> Offer:
            it = best_offer(standing, family.coverage, self._phase.caution * family.complexity**0.5, least_gain)
            shortfall = it.gain - self._phase.least_errors * it.error
            return it._replace(merit=shortfall) if shortfall < 0 else it

        offers = dict(zip(families, map_in_threads(offer, families), strict=True))
        self._last_offers |= offers
        refused = self._vetting.refused
        return {family: it for family, it in offers.items() if it.gain and family.pattern(it.level) not in refused}

    def _leading_offers(self, standing: Standing) -> dict[Family, Offer]:
        """Offers mostly shrink as the list grows, so those that were far behind need not be asked again."""
        known = {
            family: self._worth(family, self._last_offers[family]) if family in self._last_offers else np.inf
            for family in self._pool.families.values()
        }
        waiting = sorted(known, key=known.__getitem__, reverse=True)
        offers: dict[Family, Offer] = {}
        for start in range(0, len(waiting), 4 * _RUNNERS_UP):
            leaders = heapq.nlargest(_RUNNERS_UP, (self._worth(*item) for item in offers.items()))
            if len(leaders) == _RUNNERS_UP and known[waiting[start]] <= leaders[-1]:
                break
            offers |= self._offers(standing, waiting[start : start + 4 * _RUNNERS_UP])
        return offers

    def _drop_idle(self) -> None:
        added = self._standing().totals[-1, 0, :-1]
        kept = zip(self.entries, added, strict=True)
        self.entries = [
            entry for entry, hits in kept if (hits > 1e-6 or entry in self._fixed) and entry is not self._everything
        ]
        self.entries.append(self._everything)

    def _is_promising(self, entry: Entry) -> bool:
        return (
            entry.pattern not in self._explored
            and self.advantage(entry.pattern) >= _PARENT_ERRORS
            and self._vetting.parts_earn_their_place(*entry)
        )

    def _explore(self, pattern: Pattern, standing: Standing, position: int) -> list[Family]:
        """The families one edit away, guided by the firings that the rules before `position` leave over."""
        if pattern in self._explored:
            return []
        self._explored.add(pattern)
        if pattern != self._everything.pattern and self.advantage(pattern) < _PARENT_ERRORS:
            return []
        firings = self._corpus.matches(pattern).events
        clues = self._screen.clues(pattern, firings, standing.ranks, position, _CLUES)
        families = self._pool.add(
            [
                pattern,
                *edits.extensions(pattern, clues),
                *edits.namings(pattern, clues.usual),
                *edits.widenings(pattern, self._picked, _WIDENINGS),
                *edits.rearrangements(pattern),
                *edits.relaxations(pattern),
                *edits.narrowings(pattern),
                *edits.separations(pattern),
            ]
        )
        families += self._pool.add_muted(pattern, firings, clues.quiet)
        for clause in pattern.unless:
            base = replace(pattern, unless=tuple(other for other in pattern.unless if other != clause))
            families += self._pool.add_muted(base, self._corpus.matches(base).events, [clause.test])
        return families
