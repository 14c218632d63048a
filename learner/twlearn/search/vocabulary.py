"""The tests from which patterns are built: the common ones, and those that tend to precede targets."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from twlearn.events import Events
from twlearn.ordering import count_before
from twlearn.problem.timeline import Timeline
from twlearn.search.ledger import Ledger
from twruntime.model import Condition, Ruleset, Test

_COMMON_VALUES = 20
_TELLING_VALUES = 30
_TELLING_PAIRS = 20
_SET_SIZES = 2, 3, 5, 8
_MOST_TESTS = 160
_MARKED_SHARE = 0.9


def favoured_tests(timeline: Timeline, problem: Ruleset) -> list[Test]:
    """Before any data is seen, much activity and an earlier target are the likeliest signs of a target."""
    if problem.target and all(condition.feature in problem.features for condition in problem.target):
        return [(), tuple(sorted(problem.target))]
    return [(), *filter(None, [_stand_in_for_targets(timeline, problem.features)])]


def _stand_in_for_targets(timeline: Timeline, features: tuple[str, ...]) -> Test:
    """Targets from their own file are often logged as events too. This is the rarest value that marks nearly all."""
    events, targets = timeline.events, timeline.targets
    keys = targets.entities, targets.times, events.entities.codes, events.times
    target = count_before(*keys, 0)
    is_at_target = target < count_before(*keys, 1)
    marks = []
    for feature in features:
        column, size = events.columns[feature], len(events.columns[feature].values)
        marked = np.bincount(np.unique(target[is_at_target] * size + column.codes[is_at_target]) % size, minlength=size)
        counts = np.bincount(column.codes, minlength=size)
        for code in np.flatnonzero((marked >= _MARKED_SHARE * len(targets)) & (counts < len(events))).tolist():
            if (value := column.values[code]) is not None:
                marks.append((counts[code], Condition(feature, (value,))))
    return (min(marks)[1],) if marks else ()


def choose_tests(events: Events, features: tuple[str, ...], ledger: Ledger, favoured: list[Test]) -> list[Test]:
    """The favoured tests, and then the others, most promising first."""
    merits: dict[Test, float] = {}
    for feature in features:
        merits |= _value_tests(events, feature, ledger)
    for pair in combinations(sorted({test[0].feature for test in sorted(merits, key=merits.__getitem__)[-12:]}), 2):
        merits |= _pair_tests(events, pair, ledger)
    return list(dict.fromkeys([*favoured, *sorted(merits, key=lambda test: (-merits[test], test))]))[:_MOST_TESTS]


def _tally(codes: NDArray[np.int64], size: int, ledger: Ledger) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each code: by how many standard deviations the targets after it exceed chance, and its shrunk precision."""
    counted = ledger.first < ledger.stop
    pairs = np.unique(ledger.first[counted] * np.int64(size) + codes[counted])
    units, values = np.divmod(pairs, size)
    weights, is_target = ledger.weights[units], units < ledger.target_count
    hits, trials = np.bincount(values, weights * is_target, size), np.bincount(values, weights, size)
    rate = (hits.sum() + 1) / (trials.sum() + 2)
    return (hits - rate * trials) / np.sqrt(rate * trials + 1), (hits + 2) / (trials + 2 / rate)


def _value_tests(events: Events, feature: str, ledger: Ledger) -> dict[Test, float]:
    column = events.columns[feature]
    surprise, precision = _tally(column.codes.astype(np.int64), len(column.values), ledger)
    counts = np.bincount(column.codes, minlength=len(column.values))
    values = {code: value for code in np.flatnonzero(counts > 1).tolist() if (value := column.values[code]) is not None}
    common = sorted(values, key=lambda code: (-counts[code], values[code]))[:_COMMON_VALUES]
    telling = sorted(values, key=lambda code: (-surprise[code], values[code]))[:_TELLING_VALUES]
    # A common value is worth having even if it says nothing alone: its absence may.
    merits: dict[Test, float] = {
        (Condition(feature, (values[code],)),): abs(surprise[code]) + 3.0 * (code in common)
        for code in common + telling
        if counts[code] < len(events)
    }
    risky = sorted((code for code in telling if surprise[code] > 1), key=lambda code: -precision[code])
    for size in _SET_SIZES:
        if size <= len(risky) and size < len(values):
            listed = tuple(sorted(values[code] for code in risky[:size]))
            merits[Condition(feature, listed),] = float(surprise[risky[:size]].sum() / np.sqrt(size))
    return merits


def _pair_tests(events: Events, features: tuple[str, str], ledger: Ledger) -> dict[Test, float]:
    one, other = (events.columns[feature] for feature in features)
    pairs, codes, counts = np.unique(
        one.codes * np.int64(len(other.values)) + other.codes, return_inverse=True, return_counts=True
    )
    surprise, _ = _tally(codes, len(pairs), ledger)
    firsts, seconds = np.divmod(pairs, len(other.values))
    # A pair that one of its values already implies adds nothing.
    narrower = counts < 0.9 * np.minimum(np.bincount(one.codes)[firsts], np.bincount(other.codes)[seconds])
    merits: dict[Test, float] = {}
    for pair in np.flatnonzero(narrower & (surprise > 2)).tolist():
        first, second = one.values[firsts[pair]], other.values[seconds[pair]]
        if first is not None and second is not None:
            merits[Condition(features[0], (first,)), Condition(features[1], (second,))] = surprise[pair] / 2
    return {test: merits[test] for test in sorted(merits, key=lambda test: (-merits[test], test))[:_TELLING_PAIRS]}
