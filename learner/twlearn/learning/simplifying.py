"""Ever smaller forms of a ruleset, and what each loses."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, pairwise

import numpy as np
from msgspec.structs import replace

from twdsl import Rules
from twlearn.learning.rewriting import Original, with_alerting
from twlearn.learning.trials import Trials
from twlearn.measuring.evaluation import evaluate_timeline
from twlearn.measuring.recording import measure_unseen, with_figures
from twlearn.problem.loading import load_timeline, require_targets
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.search import edits
from twruntime.errors import InputError
from twruntime.figures import problem_fingerprint, without_void_figures
from twruntime.model import Pattern, Ruleset
from twruntime.source import Reading

MOST_RULES = 500
_NEGLIGIBLE = 0.01
"""The share of the area, of precision and of recall that is next to nothing."""
_LEAST_AGREEMENT = 0.95
_SAME_LOSS = 0.002


@dataclass(frozen=True)
class Row:
    patterns: dict[str, Pattern]
    """By the rule's name, in order."""
    size: int
    precision: float | None
    recall: float | None
    """Reduced precision and recall of the alerts."""
    area: float
    agreement: float
    """Of the events at which this ruleset or the original predicts, the share at which both do."""

    def shortfalls(self, original: "Row") -> list[float]:
        pairs = (self.area, original.area), (self.precision, original.precision), (self.recall, original.recall)
        return [max(0.0, 1 - (now or 0) / before) if before else 0.0 for now, before in pairs]

    def loss(self, original: "Row") -> float:
        return sum(self.shortfalls(original)) + 1 - self.agreement


@dataclass(frozen=True)
class Simplified:
    """Ever smaller forms of a ruleset, a row for each."""

    rows: list[Row]
    """Row 0 is the original."""
    recommended: int
    """The smallest row that loses next to nothing."""
    _original: Original = field(repr=False)
    _timeline: Timeline | None = field(repr=False)
    """None if the data does not pose the ruleset's own problem, so that it can give no figures."""

    def ruleset(self, pick: int | None = None) -> Ruleset:
        """That of a row, by default the recommended one."""
        if pick is not None and not 0 <= pick < len(self.rows):
            raise InputError(f"there is no row {pick}; pick one from 0 to {len(self.rows) - 1}")
        old, patterns = self._original.ruleset, self.rows[self.recommended if pick is None else pick].patterns
        kept = [rule for rule in old.rules if rule.name in patterns]
        ruleset = replace(old, rules=tuple(replace(rule, pattern=patterns[rule.name]) for rule in kept))
        ruleset = with_alerting(ruleset, self._original.alerting)
        if self._timeline is None:
            return without_void_figures(ruleset)
        unseen = with_figures(ruleset, *measure_unseen(ruleset, self._timeline)).rules
        fitted = with_figures(ruleset, evaluate_timeline(ruleset, self._timeline), "training").rules
        # A rule that was shortened on this data is fitted to it, and so is the curve from there on.
        rules, any_shortened = [], False
        for before, fair, fit in zip(kept, unseen, fitted, strict=True):
            any_shortened |= (shortened := before.pattern != fair.pattern)
            rank = (fit if any_shortened else fair).annotations["rank"]
            rules.append(fit if shortened else replace(fair, annotations={**fair.annotations, "rank": rank}))
        return replace(ruleset, rules=tuple(rules))

    def text(self, pick: int | None = None) -> str:
        """`ruleset` as a `.tw` file, with the original's comments and tests."""
        return self._original.rewritten(self.ruleset(pick))


def simplify(
    rules: Rules, events: Source, targets: Source | None = None, *, reading: Reading | None = None
) -> Simplified:
    """Drop rules and strip their parts, one at a time, always where that costs least for what it saves.

    `reading` takes the place of the recorded one for this input.
    """
    original = Original.of(rules)
    ruleset = original.ruleset
    if len(ruleset.rules) > MOST_RULES:
        raise InputError(f"the ruleset has {len(ruleset.rules):,} rules, and at most {MOST_RULES} can be simplified")
    as_read = ruleset if reading is None else reading.recorded_in(ruleset)
    timeline = load_timeline(as_read, events, targets)
    require_targets(timeline, ruleset)
    path = list(_Descent(original, timeline).rows())
    first = path[0]
    best = [row for row in path if max(row.shortfalls(first)) <= _NEGLIGIBLE and row.agreement >= _LEAST_AGREEMENT][-1]
    # A row is not worth showing if the next is smaller and just as good.
    hidden = {id(row) for row, after in pairwise(path) if after.loss(first) <= row.loss(first) + _SAME_LOSS}
    rows = [row for row in path if id(row) not in hidden or row is first or row is best]
    same_problem = problem_fingerprint(as_read) == problem_fingerprint(ruleset)
    measurable = same_problem and (targets is None or ruleset.target is None)
    return Simplified(rows, rows.index(best), original, timeline if measurable else None)


class _Descent:
    def __init__(self, original: Original, timeline: Timeline) -> None:
        self._pinned, self._tested, self._trials = original.pinned, original.tested, Trials(timeline)
        self._patterns = {rule.name: rule.pattern for rule in original.ruleset.rules}
        # Where no rule alerts, there would be nothing to compare.
        self._deployed = original.alerting or set(self._patterns)
        self._predicted = np.zeros(len(timeline.events), np.bool_)
        self._predicted[self._trials.predictions(self._alerting(self._patterns)).events] = True

    def rows(self) -> Iterator[Row]:
        """A move's cost seldom falls as others are made, so only the cheapest is measured again."""
        yield (first := self._row(self._patterns))
        now, numbers = first, count()
        queue = [(-np.inf, next(numbers), *move) for name in now.patterns for move in self._moves(name, now)]
        while queue:
            _, number, name, before, after = heapq.heappop(queue)
            if now.patterns.get(name) != before:
                continue
            patterns = {key: each for key, each in {**now.patterns, name: after}.items() if each is not None}
            if not self._alerting(patterns):
                continue
            row = self._row(patterns)
            cost = (row.loss(first) - now.loss(first) + 1e-9) / (now.size - row.size)
            if queue and cost > queue[0][0]:
                heapq.heappush(queue, (cost, number, name, before, after))
                continue
            yield (now := row)
            for move in self._moves(name, now) if after else ():
                heapq.heappush(queue, (-np.inf, next(numbers), *move))

    def _moves(self, name: str, row: Row) -> Iterator[tuple[str, Pattern, Pattern | None]]:
        pattern = row.patterns[name]
        if name in self._pinned:
            return
        yield name, pattern, None
        if name not in self._tested:
            for shorter in dict.fromkeys([*edits.relaxations(pattern), *edits.narrowings(pattern)]):
                if edits.size(shorter) < edits.size(pattern):
                    yield name, pattern, shorter if edits.event_count(shorter) > 1 else replace(shorter, duration=0)

    def _alerting(self, patterns: dict[str, Pattern]) -> list[Pattern]:
        return [pattern for name, pattern in patterns.items() if name in self._deployed]

    def _row(self, patterns: dict[str, Pattern]) -> Row:
        predictions = self._trials.predictions(self._alerting(patterns))
        alerts = self._trials.alerts(predictions)
        both = int(np.count_nonzero(self._predicted[predictions.events]))
        either = int(np.count_nonzero(self._predicted)) + len(predictions.events) - both
        size, area = sum(map(edits.size, patterns.values())), self._trials.area(list(patterns.values()))
        return Row(patterns, size, alerts.reduced_precision, alerts.recall, area, both / either if either else 1.0)
