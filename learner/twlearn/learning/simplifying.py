"""Ever smaller forms of a ruleset, and what each loses."""

import heapq
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace

from twdsl import Rules, pattern_text
from twlearn.learning.rewriting import Original, with_alerting
from twlearn.learning.saving import save_rules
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
class Form:
    patterns: dict[str, Pattern]
    """By the rule's name, in order."""
    size: int
    precision: float | None
    recall: float | None
    """Reduced precision and recall of the alerts."""
    area: float
    agreement: float
    """Of the events at which this ruleset or the original predicts, the share at which both do."""

    def shortfalls(self, original: "Form") -> list[float]:
        pairs = (self.area, original.area), (self.precision, original.precision), (self.recall, original.recall)
        return [max(0.0, 1 - (now or 0) / before) if before else 0.0 for now, before in pairs]

    def loss(self, original: "Form") -> float:
        return sum(self.shortfalls(original)) + 1 - self.agreement


@dataclass(frozen=True)
class Simplified:
    """Ever smaller forms of a ruleset."""

    forms: list[Form]
    """Form 0 is the original."""
    recommended: int
    """The smallest form that loses next to nothing."""
    _original: Original = field(repr=False)
    _timeline: Timeline | None = field(repr=False)
    """None if the data does not pose the ruleset's own problem, so that it can give no figures."""

    def ruleset(self, pick: int | None = None) -> Ruleset:
        """That of a form, by default the recommended one."""
        if pick is not None and not 0 <= pick < len(self.forms):
            raise InputError(f"there is no form {pick}; pick one from 0 to {len(self.forms) - 1}")
        old, patterns = self._original.ruleset, self.forms[self.recommended if pick is None else pick].patterns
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

    def save(self, path: str | os.PathLike[str], pick: int | None = None) -> None:
        """Write the `.tw` file. An old one that may hold edits is kept as a copy."""
        save_rules(path, self.text(pick))

    def to_dict(self) -> dict[str, Any]:
        return {"forms": [self._form_as_dict(form) for form in self.forms], "recommended": self.recommended}

    def _form_as_dict(self, form: Form) -> dict[str, Any]:
        features = self._original.ruleset.features
        return vars(form) | {"patterns": {name: pattern_text(each, features) for name, each in form.patterns.items()}}


def simplify(
    rules: Rules, events: Source, targets: Source | None = None, *, reading: Reading = Reading()
) -> Simplified:
    """Drop rules and strip their parts, one at a time, always where that costs least for what it saves.

    `reading` overrides what the ruleset records for this input.
    """
    original = Original.of(rules)
    ruleset = original.ruleset
    if len(ruleset.rules) > MOST_RULES:
        raise InputError(f"the ruleset has {len(ruleset.rules):,} rules, and at most {MOST_RULES} can be simplified")
    as_read = reading.applied_to(ruleset)
    timeline = load_timeline(as_read, events, targets)
    require_targets(timeline, ruleset)
    path = list(_Descent(original, timeline).forms())
    first = path[0]
    best = [form for form in path if max(form.shortfalls(first)) <= _NEGLIGIBLE and form.agreement >= _LEAST_AGREEMENT][
        -1
    ]
    # A form is not worth showing if the next is smaller and just as good.
    hidden = {id(form) for form, after in pairwise(path) if after.loss(first) <= form.loss(first) + _SAME_LOSS}
    forms = [form for form in path if id(form) not in hidden or form is first or form is best]
    same_problem = problem_fingerprint(as_read) == problem_fingerprint(ruleset)
    measurable = same_problem and (targets is None or ruleset.target is None)
    return Simplified(forms, forms.index(best), original, timeline if measurable else None)


class _Descent:
    def __init__(self, original: Original, timeline: Timeline) -> None:
        self._pinned, self._tested, self._trials = original.pinned, original.tested, Trials(timeline)
        self._patterns = {rule.name: rule.pattern for rule in original.ruleset.rules}
        # Where no rule alerts, there would be nothing to compare.
        self._deployed = original.alerting or set(self._patterns)
        self._predicted = np.zeros(len(timeline.events), np.bool_)
        self._predicted[self._trials.predictions(self._alerting(self._patterns)).events] = True

    def forms(self) -> Iterator[Form]:
        """A move's cost seldom falls as others are made, so only the cheapest is measured again."""
        yield (first := self._form(self._patterns))
        now, numbers = first, count()
        queue = [(-np.inf, next(numbers), *move) for name in now.patterns for move in self._moves(name, now)]
        while queue:
            _, number, name, before, after = heapq.heappop(queue)
            if now.patterns.get(name) != before:
                continue
            patterns = {key: each for key, each in {**now.patterns, name: after}.items() if each is not None}
            if not self._alerting(patterns):
                continue
            form = self._form(patterns)
            cost = (form.loss(first) - now.loss(first) + 1e-9) / (now.size - form.size)
            if queue and cost > queue[0][0]:
                heapq.heappush(queue, (cost, number, name, before, after))
                continue
            yield (now := form)
            for move in self._moves(name, now) if after else ():
                heapq.heappush(queue, (-np.inf, next(numbers), *move))

    def _moves(self, name: str, form: Form) -> Iterator[tuple[str, Pattern, Pattern | None]]:
        pattern = form.patterns[name]
        if name in self._pinned:
            return
        yield name, pattern, None
        if name not in self._tested:
            for shorter in dict.fromkeys([*edits.relaxations(pattern), *edits.narrowings(pattern)]):
                if edits.size(shorter) < edits.size(pattern):
                    yield name, pattern, shorter if edits.event_count(shorter) > 1 else replace(shorter, duration=0)

    def _alerting(self, patterns: dict[str, Pattern]) -> list[Pattern]:
        return [pattern for name, pattern in patterns.items() if name in self._deployed]

    def _form(self, patterns: dict[str, Pattern]) -> Form:
        predictions = self._trials.predictions(self._alerting(patterns))
        alerts = self._trials.alerts(predictions)
        both = int(np.count_nonzero(self._predicted[predictions.events]))
        either = int(np.count_nonzero(self._predicted)) + len(predictions.events) - both
        size, area = sum(map(edits.size, patterns.values())), self._trials.area(list(patterns.values()))
        return Form(patterns, size, alerts.reduced_precision, alerts.recall, area, both / either if either else 1.0)
