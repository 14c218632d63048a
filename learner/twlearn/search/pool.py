"""Candidate rules, kept as families that differ in one duration, so that one run of the matcher fits it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from twlearn.events import Indices, Times
from twlearn.parallel import map_in_threads
from twlearn.search.corpus import Corpus
from twlearn.search.edits import complexity, event_count, is_searchable
from twlearn.search.ledger import Coverage, Ledger, Units, cover
from twruntime.durations import DAY, HOUR, MINUTE, SECOND
from twruntime.model import Pattern, Test, Unless

_ROUND_DURATIONS = (
    *(1_000 * count for count in (1, 2, 5, 10, 20, 50, 100, 200, 500)),
    *(unit * count for unit in (SECOND, MINUTE) for count in (1, 2, 3, 5, 10, 15, 20, 30)),
    *(HOUR * count for count in (1, 2, 3, 4, 6, 8, 12)),
    *(DAY * count for count in (1, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90, 180, 365, 730, 1825, 3650)),
)
_LONGEST_PERIODS = 32
_SHORTEST_SHARE = 2_000
_SPIKE_SHARE = 0.03
_SPIKE_COUNT = 20
_SPIKE_SAMPLE = 4_000


def longest_duration(times: Times, monitoring: int) -> int:
    """How far back rules may look. A duration near the span of the data would only tell early from late."""
    return min(_LONGEST_PERIODS * monitoring, max(monitoring, int(np.ptp(times)) // 4), _ROUND_DURATIONS[-1])


@dataclass(eq=False)
class Family:
    """Patterns that each fire wherever the one before does: with ever longer durations, or ever shorter `unless`."""

    base: Pattern
    muted_by: Test | None
    durations: Times
    coverage: Coverage
    complexity: float

    def pattern(self, level: int) -> Pattern:
        duration = int(self.durations[level])
        if self.muted_by is None:
            return replace(self.base, duration=duration)
        return replace(self.base, unless=tuple(sorted((*self.base.unless, Unless(self.muted_by, duration)))))

    def units(self, level: int) -> Units:
        return self.coverage.units[: self.coverage.stops[level]]


class Pool:
    def __init__(self, corpus: Corpus, ledger: Ledger, monitoring: int, favoured: Sequence[Test]) -> None:
        self._corpus, self._ledger, self._favoured = corpus, ledger, favoured
        times = corpus.events.times
        self.longest = longest_duration(times, monitoring)
        self._tick = max(1, int(np.gcd.reduce(times - times[0])))
        shortest = max(self._tick, monitoring // _SHORTEST_SHARE)
        self._ladder = np.array([0, *(step for step in _ROUND_DURATIONS if shortest <= step <= self.longest)])
        self.families: dict[Pattern, Family] = {}

    def add(self, patterns: Iterable[Pattern]) -> list[Family]:
        """The families of these patterns, whatever their durations."""
        bases = [base for base in dict.fromkeys(map(self._longest_of, patterns)) if is_searchable(base)]
        new = [base for base in bases if base not in self.families]
        self.families.update(zip(new, map_in_threads(self._by_duration, new), strict=True))
        return [self.families[base] for base in bases]

    def add_muted(self, base: Pattern, firings: Indices, tests: Iterable[Test]) -> list[Family]:
        """The families of a pattern, which fires at these events, with one more `unless`."""
        families = []
        for test in tests:
            key = replace(base, unless=(*base.unless, Unless(test, -1)))
            if is_searchable(key) and all(clause.test != test for clause in base.unless):
                if key not in self.families:
                    ages = self._corpus.ages(test, firings)
                    durations = self._durations(firings, ages, self._tick)[::-1]
                    coverage = cover(self._ledger, firings, -ages, -durations - 1)
                    self.families[key] = Family(base, test, durations, coverage, complexity(key, self._favoured))
                families.append(self.families[key])
        return families

    def as_written(self, pattern: Pattern) -> Family:
        """A family of this one pattern, which may lie beyond the search's limits. It does not join the pool."""
        durations = np.array([pattern.duration])
        coverage = cover(self._ledger, *self._corpus.matches(pattern), durations)
        return Family(pattern, None, durations, coverage, complexity(pattern, self._favoured))

    def units(self, pattern: Pattern) -> Units:
        family = self.families.get(self._longest_of(pattern))
        if family is not None and pattern.duration in family.durations:
            return family.units(int(np.searchsorted(family.durations, pattern.duration)))
        return cover(self._ledger, *self._corpus.matches(pattern), np.array([pattern.duration])).units

    def _longest_of(self, pattern: Pattern) -> Pattern:
        return replace(pattern, duration=self.longest if event_count(pattern) > 1 else 0)

    def _by_duration(self, base: Pattern) -> Family:
        events, spans = self._corpus.matches(base)
        durations = self._durations(events, spans, 0) if base.duration else self._ladder[:1]
        coverage = cover(self._ledger, events, spans, durations)
        return Family(base, None, durations, coverage, complexity(base, self._favoured))

    def _durations(self, events: Indices, gaps: Times, margin: int) -> Times:
        """Round durations and, as work on a schedule repeats its gaps exactly, any gap that many true firings share."""
        if self._tick < self.longest // 100_000:
            return self._ladder
        true = gaps[self._ledger.is_true[events]]
        true = true[:: len(true) // _SPIKE_SAMPLE + 1]
        values, counts = np.unique(true[(true > 0) & (true <= self.longest)], return_counts=True)
        spikes = values[counts >= max(_SPIKE_COUNT, _SPIKE_SHARE * len(true))]
        return np.union1d(self._ladder, spikes - margin) if len(spikes) else self._ladder
