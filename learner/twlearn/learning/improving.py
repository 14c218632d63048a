"""From a ruleset and new data to a better ruleset, without starting over."""

import dataclasses
import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import count
from typing import Any

from msgspec.structs import replace

import twdsl
from twdsl.changes import Changes, find_changes, meaning
from twlearn.learning.learner import Learned, recommended_top
from twlearn.learning.preparation import Progress, check_holdout, pose_problem, prepare
from twlearn.learning.rewriting import Original, with_alerting
from twlearn.learning.trials import Trials
from twlearn.measuring.evaluation import Evaluation, evaluate_timeline
from twlearn.measuring.measures import curve, measure
from twlearn.measuring.recording import TRAINING_FIGURES_NOTE, with_figures
from twlearn.problem.holdout import DEFAULT_HOLDOUT, HoldoutBy, Split, held_out_entities, split_by_entity, split_by_time
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.statement import as_names
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.search.methods import MOST_RULES, Start, find_rules_from
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.model import Pattern, Rule, Ruleset
from twruntime.operating import alerting_rules, with_top
from twruntime.source import Reading

MOST_OLD_RULES = 200
"""The search counts the places of a list in one byte."""


@dataclasses.dataclass(frozen=True, repr=False)
class Improved(Learned):
    """What `improve` found, beside the rules that it started from."""

    old_training: Evaluation
    old_held_out: Evaluation | None
    """The old rules on the same data and the same problem as the new."""
    changes: Changes

    def to_dict(self) -> dict[str, Any]:
        old = {"training": self.old_training.to_dict(), "held_out": self.old_held_out and self.old_held_out.to_dict()}
        return super().to_dict() | {"old": old, "changes": self.changes.to_dict()}


def improve(
    rules: twdsl.Rules,
    events: Source,
    *,
    targets: Source | None = None,
    holdout: float = DEFAULT_HOLDOUT,
    holdout_by: HoldoutBy | None = None,
    reading: Reading = Reading(),
    seed: int = 0,
    progress: Progress = lambda stage, done: None,
    **overrides: Any,
) -> Improved:
    """`learn`, starting from these rules. `overrides` are those of its arguments that state the problem."""
    original = Original.of(rules)
    if len(original.ruleset.rules) > MOST_OLD_RULES:
        raise InputError(f"the ruleset has more than the {MOST_OLD_RULES} rules that learning can start from")
    check_holdout(holdout, holdout_by or "time")
    progress("reading", 0.0)
    old, timeline, notes = _restated(reading.applied_to(original.ruleset), events, targets, overrides)
    training, held_out, span = _split(timeline, LearnedSpan.of(old), holdout, holdout_by, notes)

    revision = _Revision(original, old, training)
    found = find_rules_from(revision.start(), training, old, seed, lambda done: progress("searching", done))
    if found.interrupted:
        notes.append("Interrupted: these are the best rules found so far.")
    progress("measuring", 1.0)
    new = revision.listed(found.patterns) if found.beats_chance else old
    if not revision.is_better(new):
        new = old
        notes.append("Found nothing better than the old rules, which stay as they are.")
    learned = {key: value for key, value in old.annotations.get("learned", {}).items() if key != "held_out_lot"}
    new = replace(new, annotations={**new.annotations, "learned": {**learned, **span.fields()}})
    fit, old_fit = (evaluate_timeline(each, training) for each in (new, old))
    measured, old_measured = (evaluate_timeline(each, held_out) if held_out else None for each in (new, old))
    new = with_figures(new, measured or fit, "held_out" if measured else "training")
    if not (measured and old_measured):
        notes.append(TRAINING_FIGURES_NOTE)
    elif measured.area < old_measured.area:
        notes.append("On the held-out data the new rules have a smaller area than the old. Compare before you deploy.")
    changes = find_changes(original.ruleset, new)
    return Improved(new, original.rewritten(new), fit, measured, notes, old_fit, old_measured, changes)


def _restated(
    old: Ruleset, events: Source, targets: Source | None, overrides: dict[str, Any]
) -> tuple[Ruleset, Timeline, list[str]]:
    """The old rules under the settings that now hold, and the data."""
    durations = {"warning": old.warning, "monitoring": old.monitoring, "merge": old.merge or 0}
    options: dict[str, Any] = {"time": old.time, "entity": old.entity, "features": old.features}
    options |= {name: timedelta(microseconds=value) for name, value in durations.items() if value is not None}
    options |= {"reading": Reading.of(old), "target": old.target and twdsl.test_text(old.target, old.features)}
    options |= {name: value for name, value in overrides.items() if value is not None}
    if missing := [name for name in durations if name not in options]:
        raise InputError(f"the ruleset has no {missing[0]} time; give one with --{missing[0]}")
    if lacking := [name for name in old.tested_features() if name not in as_names(options["features"])]:
        raise InputError(f"the old rules test {', '.join(lacking)}, so --features must include that")
    prepared = prepare(pose_problem(**options), events, targets)
    problem, timeline = prepared.problem, prepared.timeline
    if old.merge is None and overrides.get("merge") is None:
        problem, timeline = replace(problem, merge=None), dataclasses.replace(timeline, targets=timeline.target_rows)
    restated = replace(problem, rules=old.rules, annotations=old.annotations)
    return Reading.of(problem).recorded_in(restated), timeline, prepared.notes


def _split(
    timeline: Timeline, seen: LearnedSpan | None, share: float, by: HoldoutBy | None, notes: list[str]
) -> tuple[Timeline, Timeline | None, LearnedSpan]:
    """The training data, data that neither the old rules nor the new were learned from, and the span of both."""

    def joined(split: Split) -> LearnedSpan:
        span = LearnedSpan.of_split(split)
        return LearnedSpan(min(span.start, seen.start), max(span.end, seen.end), span.lot) if seen else span

    if by == "entity" and seen and seen.lot is None:
        raise InputError("the old rules were learned from all entities, so none can be held out; use --holdout-by time")
    if share and (by == "entity" or (by is None and seen and seen.lot)):
        lot = max(split_by_entity(timeline, share).lot or "", (seen and seen.lot) or "")
        span = joined(Split(training := timeline.of_entities(~held_out_entities(timeline, lot)), None, lot=lot))
        held_out, note = span.held_out(timeline), "Held out whole entities that neither ruleset was learned from."
    elif share:
        span = joined(split_by_time(timeline, share))
        training, held_out = timeline.before(span.end), span.later(timeline)
        note = f"Learned from the data before {format_time(span.end)}, and held out the rest."
    if share and held_out and len(held_out.targets):
        notes.append(note)
        return training, held_out, span
    if share:
        notes.append("Nothing is held out, as no target lies beyond the data that the old rules were learned from.")
    return timeline, None, joined(Split(timeline, None))


class _Revision:
    def __init__(self, original: Original, old: Ruleset, training: Timeline) -> None:
        self._original, self._old, self._training, self._trials = original, old, training, Trials(training)
        # The data says nothing against a rule that never fires in it.
        silent = {rule.name for rule in old.rules if not len(self._trials.firings(rule.pattern))}
        self._settled = original.pinned | silent
        self._fixed = self._settled | original.tested

    def start(self) -> Start:
        rules = self._old.rules
        listed = [rule.pattern for rule in self._pruned(rules)]
        fixed = {rule.pattern for rule in rules if rule.name in self._fixed}
        return Start(listed, fixed, [rule.pattern for rule in rules])

    def listed(self, patterns: Sequence[Pattern]) -> Ruleset:
        """Old rules stand for the patterns that mean the same, and the others get names of their own."""
        old = self._old
        taken = {rule.name for rule in old.rules}
        known: dict[str, list[Rule]] = {}
        for rule in old.rules:
            known.setdefault(meaning(rule.pattern), []).append(rule)
        distinct = {meaning(pattern): pattern for pattern in patterns}
        rules = self._pruned([rule for key, each in distinct.items() for rule in known.get(key, [Rule("", each)])])
        while len(rules) > max(MOST_RULES, len(old.rules)) and (spare := self._spare(rules)):
            del rules[max(spare, key=lambda place: self._area(rules[:place] + rules[place + 1 :]))]
        # Numbers go on from the highest, so that no new rule takes the name of one that was dropped earlier.
        highest = max((int(name[1:]) for name in taken if re.fullmatch("r[0-9]{1,18}", name)), default=0)
        names = (f"r{number}" for number in count(highest + 1))
        new = replace(old, rules=tuple(rule if rule.name else replace(rule, name=next(names)) for rule in rules))
        predictions = self._trials.predictions([rule.pattern for rule in rules])
        top = recommended_top(curve(self._training, predictions, len(rules)), len(self._training.events))
        alerting = {rule.name for rule in new.rules[:top]} - self._settled
        return with_alerting(with_top(new, top), alerting | (self._settled & self._original.alerting))

    def is_better(self, new: Ruleset) -> bool:
        """In its area or in the F1 of the rules that alert, and worse in neither."""
        now, before = ((self._area(each.rules), self._f1(each)) for each in (new, self._old))
        return now != before and now[0] >= before[0] and now[1] >= before[1]

    def _f1(self, ruleset: Ruleset) -> float:
        deployed = [rule.pattern for rule, alerts in zip(ruleset.rules, alerting_rules(ruleset), strict=True) if alerts]
        return measure(self._training, self._trials.predictions(deployed).events).f1

    def _area(self, rules: Sequence[Rule]) -> float:
        return self._trials.area([rule.pattern for rule in rules])

    def _spare(self, rules: Sequence[Rule]) -> list[int]:
        return [place for place, rule in enumerate(rules) if rule.name not in self._fixed]

    def _pruned(self, rules: Sequence[Rule]) -> list[Rule]:
        """Without the rules that add nothing to the area."""
        kept, area = list(rules), self._area(rules)
        for place in reversed(self._spare(rules)):
            if (without := self._area(rest := kept[:place] + kept[place + 1 :])) >= area:
                kept, area = rest, without
        return kept
