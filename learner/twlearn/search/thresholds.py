"""The search behind `distill`: rules that fire exactly where a system alerted, with exact counts and windows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twlearn.events import Flags, Indices, Times
from twlearn.problem.timeline import Timeline
from twlearn.search import edits
from twlearn.search.corpus import Corpus
from twlearn.search.ledger import open_ledger
from twlearn.search.methods import MOST_RULES
from twlearn.search.screening import Screen
from twlearn.search.vocabulary import choose_tests
from twruntime.durations import DAY, HOUR, MINUTE, SECOND
from twruntime.model import Pattern, Unless

_LONGEST = 30 * DAY
_STEPS = (DAY, HOUR, *(unit * count for unit in (MINUTE, SECOND) for count in (30, 10, 5, 1)), 100_000, 1_000)
_COUNTS = 1, 2, 3, 4, 5, 7, 10, 20, 50, 100
_LINEAGES = 12
_CLUES = 3
_MOST_STEPS = 40
_PATIENCE = 2
_ALERTS_PER_PART = 2
"""What each value, link and window must earn, so that none is there for one odd alert."""


def roundest(least: int, below: int) -> int:
    """The roundest duration from `least` up to `below`. People set thresholds, and they choose round ones."""
    rounded = (-(-least // step) * step for step in _STEPS)
    return next((each for each in rounded if each < min(below, 2 * least + 1)), least)


class _Fit(NamedTuple):
    pattern: Pattern
    net: float
    """The alerts that it newly reproduces, less its extra firings and the price of its parts."""
    wider: Pattern
    promise: float
    """The information that `wider`, the same with another duration, holds on those alerts. It guides refinement."""


class ThresholdSearch:
    """The timeline's targets are the alerts. `patterns` is a usable list at every moment."""

    def __init__(self, timeline: Timeline, features: tuple[str, ...], start: Sequence[Pattern] = ()) -> None:
        self._timeline, self._corpus = timeline, Corpus(timeline.events)
        self._ledger = open_ledger(timeline, np.ones(len(timeline.events), np.float32))
        self._longest = max(1, min(_LONGEST, int(np.ptp(timeline.events.times)) // 4))
        self._tests = choose_tests(timeline.events, features, self._ledger, [()])
        self._screen = Screen(self._corpus, self._ledger, self._tests, self._longest)
        self._is_extra = timeline.judged & ~timeline.is_true
        self._open: Flags = np.ones(len(timeline.targets), np.bool_)
        self._fits: dict[Pattern, _Fit] = {}
        self.patterns = list(start)

    def run(self, progress: Callable[[float], None]) -> None:
        self._refit()
        while len(self.patterns) < MOST_RULES:
            self._leave_out(self.patterns)
            progress(1 - float(self._open.mean()))
            signs = sorted(self._fitted(map(edits.single, self._tests)), key=lambda fit: -fit.promise)[:_LINEAGES]
            lineages = (next(fit.pattern.tests()) for fit in signs if fit.promise > 0)
            climbed = (self._climb(edits.single(test, count) for count in _COUNTS) for test in lineages)
            if (found := next((fit for fit in climbed if fit.net > 0), None)) is None:
                break
            self.patterns.append(found.pattern)
        self._refit()

    def _refit(self) -> None:
        """An early rule may have been stretched to take in alerts that a later one explains."""
        for place in reversed(range(len(self.patterns))):
            self._leave_out(self.patterns[:place] + self.patterns[place + 1 :])
            best = self._climb([self.patterns[place]])
            self.patterns[place : place + 1] = [best.pattern] if best.net > 0 else []

    def _leave_out(self, patterns: Iterable[Pattern]) -> None:
        self._open, self._fits = np.ones(len(self._timeline.targets), np.bool_), {}
        for pattern in patterns:
            self._open &= ~self._timeline.predicted_by(self._corpus.matches(pattern).events)

    def _climb(self, seeds: Iterable[Pattern]) -> _Fit:
        fits, explored, idle = self._fitted(seeds), set[Pattern](), 0
        for _ in range(_MOST_STEPS):
            records = max(fit.net for fit in fits), max(fit.promise for fit in fits)
            by_net = (fit.pattern for fit in sorted(fits, key=lambda fit: -fit.net) if fit.net > 0)
            by_promise = (fit.wider for fit in sorted(fits, key=lambda fit: -fit.promise))
            for ranked in by_net, by_promise:
                if (parent := next((each for each in ranked if each not in explored), None)) is not None:
                    explored.add(parent)
                    fits += self._refinements(parent)
            idle = idle + 1 if records == (max(fit.net for fit in fits), max(fit.promise for fit in fits)) else 0
            if idle == _PATIENCE:
                break
        return max(fits, key=lambda fit: (fit.net, fit.promise))

    def _refinements(self, pattern: Pattern) -> Iterator[_Fit]:
        firings = self._corpus.matches(pattern).events
        ranks = np.ones(len(self._ledger.worth), np.uint8)
        ranks[: len(self._open)] = self._open
        clues = self._screen.clues(pattern, firings, ranks, 1, _CLUES)
        moves = edits.rearrangements, edits.decrements, edits.relaxations, edits.narrowings, edits.separations
        yield from self._fitted(
            [
                *(edited for move in moves for edited in move(pattern)),
                *edits.extensions(pattern, clues),
                *edits.namings(pattern, clues.usual),
                *edits.widenings(pattern, self._tests, _CLUES),
            ]
        )
        for test in dict.fromkeys([*clues.quiet, *(clause.test for clause in pattern.unless)]):
            base = replace(pattern, unless=tuple(clause for clause in pattern.unless if clause.test != test))
            events = self._corpus.matches(base).events
            ages = np.minimum(self._corpus.ages(test, events), self._longest + 1)
            (_, youngest, younger), _ = self._cuts(events, -ages)
            if 0 <= -younger < -youngest:
                clause = Unless(test, roundest(-younger, -youngest))
                yield from self._fitted([replace(base, unless=tuple(sorted((*base.unless, clause))))])

    def _fitted(self, patterns: Iterable[Pattern]) -> list[_Fit]:
        widest = (replace(each, duration=self._longest if edits.event_count(each) > 1 else 0) for each in patterns)
        bases = [base for base in dict.fromkeys(widest) if edits.is_searchable(base)]
        self._fits |= {base: self._fit(base) for base in bases if base not in self._fits}
        return [self._fits[base] for base in bases]

    def _fit(self, base: Pattern) -> _Fit:
        (net, *window), (promise, *wider) = self._cuts(*self._corpus.matches(base))
        net -= _ALERTS_PER_PART * (edits.size(base) + (base.duration > 0))
        if base == edits.single(()):
            net = -np.inf
        durations = (min(base.duration, roundest(*bounds)) for bounds in (window, wider))
        pattern, widened = (replace(base, duration=duration) for duration in durations)
        return _Fit(pattern, net, widened, promise)

    def _cuts(self, events: Indices, keys: Times) -> list[tuple[float, int, int]]:
        """Keep the firings up to some key. For the best net and the best promise: it, that key and the next extra's."""
        is_true = self._timeline.is_true[events]
        first, stop = (bounds[events[is_true]] for bounds in self._timeline.predicts)
        counts = stop - first
        alerts = np.repeat(stop - counts.cumsum(), counts) + np.arange(counts.sum())
        least = np.full(len(self._open), np.iinfo(np.int64).max)
        np.minimum.at(least, alerts, np.repeat(keys[is_true], counts))
        cuts, reached = np.unique(least[self._open & (least < np.iinfo(np.int64).max)], return_counts=True)
        if not len(cuts):
            return [(0.0, 0, 1)] * 2
        extras = np.append(np.sort(keys[self._is_extra[events]]), self._longest + 1)
        hits, misses = reached.cumsum(), np.searchsorted(extras, cuts, "right")
        chance = self._open.sum() / (2 * len(self._is_extra))
        scores = hits - misses, hits * np.log(hits / (hits + misses + 1) / chance)
        best = ((score, int(np.argmax(score))) for score in scores)
        return [(float(score[at]), int(cuts[at]), int(extras[misses[at]])) for score, at in best]
