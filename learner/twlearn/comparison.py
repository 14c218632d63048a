"""A ruleset beside the baselines: all fitted on the same data, and all measured on the same other data."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import twdsl
from twlearn.baselines import BASELINES, CHEAP_BASELINES, UnavailableError
from twlearn.baselines.rulelists import as_fitted
from twlearn.learning.learner import learn_prepared
from twlearn.learning.preparation import Progress, pose_problem, prepare
from twlearn.matching.firings import find_firings
from twlearn.measuring import measures
from twlearn.measuring.measures import Measures
from twlearn.measuring.plot import precision_recall_svg
from twlearn.problem.holdout import DEFAULT_HOLDOUT, HoldoutBy, held_out_entities, split_by_time
from twlearn.problem.loading import load_timeline, require_targets
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source, with_preset
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules
from twruntime.source import Reading

RULES = "Timeweaver"


@dataclass(frozen=True)
class Contender:
    name: str
    description: str
    curve: list[Measures]
    seconds: float | None
    """How long it took to fit; None for rules that were given."""

    @property
    def area(self) -> float:
        return measures.area(self.curve)

    @property
    def best(self) -> Measures | None:
        """The point with the highest F1."""
        return max(self.curve, key=lambda point: point.f1, default=None)

    @property
    def best_f1(self) -> float:
        return self.best.f1 if self.best else 0.0

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "area": self.area,
            "best_f1": self.best_f1,
            "best": self.best and self.best.to_dict(),
            "seconds": self.seconds,
            "curve": [point.to_dict() for point in self.curve],
        }


@dataclass(frozen=True)
class Comparison:
    """What `compare` measured. `to_dict` gives `compare --json`, and `to_svg` the plot."""

    ruleset: Ruleset
    events: int
    targets: int
    """The events and targets that all contenders were measured on."""
    contenders: list[Contender]
    """The ruleset first, then the baselines."""
    operating_point: Measures | None
    """The predictions of the rules that alert, if any do."""
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        contenders = [contender.to_dict() for contender in self.contenders]
        return {
            "events": self.events,
            "targets": self.targets,
            "contenders": contenders,
            "operating_point": self.operating_point and self.operating_point.to_dict(),
            "notes": self.notes,
        }

    def to_svg(self) -> str:
        curves = {contender.name: contender.curve for contender in self.contenders}
        return precision_recall_svg(
            curves, self.operating_point, f"Precision against recall, on {self.targets:,} targets"
        )


def compare(
    rules: twdsl.Rules | None,
    events: Source,
    targets: Source | None = None,
    *,
    reading: Reading = Reading(),
    holdout: float = DEFAULT_HOLDOUT,
    holdout_by: HoldoutBy | None = None,
    quick: bool = False,
    baselines: str | Iterable[str] | None = None,
    seed: int = 0,
    progress: Progress = lambda stage, done: None,
    **problem: Any,
) -> Comparison:
    """Measure the rules beside the named baselines. If they are None, learn them first: `problem` is as for `learn`.

    The baselines are fitted on the data that the ruleset records as learned, and `holdout` matters only where that
    leaves nothing to fit or to measure on. A baseline that cannot run is left out, with a note.
    """
    if not 0 < holdout < 1:
        raise InputError(f"a comparison needs held-out data, so the holdout is above 0 and below 1, not {holdout}")
    if baselines is None:
        baselines = CHEAP_BASELINES if quick else BASELINES
    names = list(dict.fromkeys([baselines] if isinstance(baselines, str) else baselines))
    if unknown := [name for name in names if name not in BASELINES]:
        raise InputError(f"there is no baseline {unknown[0]!r}; choose from {', '.join(map(repr, BASELINES))}")
    progress("reading", 0.0)
    seconds = None
    if rules is None:
        posed = pose_problem(**problem, reading=with_preset(events, reading))
        prepared = prepare(posed, events, targets, holdout, holdout_by or "time")
        progress("learning", 0.0)
        start = time.perf_counter()
        learned = learn_prepared(prepared, "default", seed, lambda stage, done: None)
        seconds = time.perf_counter() - start
        assert prepared.held_out is not None
        ruleset, training, test, notes = learned.ruleset, prepared.training, prepared.held_out, learned.notes
    elif problem or holdout_by:
        raise InputError(f"the ruleset states the problem, so leave out {', '.join(problem) or 'holdout_by'}")
    else:
        ruleset = reading.applied_to(twdsl.load(rules))
        timeline = load_timeline(ruleset, events, targets, ruleset.features)
        require_targets(timeline, ruleset)
        training, test, notes = _split_as_learned(ruleset, timeline, holdout)
    comparison = compare_timelines(ruleset, training, test, names, seed, progress)
    ours, *others = comparison.contenders
    return replace(comparison, contenders=[replace(ours, seconds=seconds), *others], notes=notes + comparison.notes)


def compare_timelines(
    ruleset: Ruleset,
    training: Timeline,
    test: Timeline,
    baselines: Sequence[str] = tuple(BASELINES),
    seed: int = 0,
    progress: Progress = lambda stage, done: None,
) -> Comparison:
    """As `compare`, for data that has been read, with all the ruleset's features, and split."""
    firings, count = find_firings(ruleset, test.events), len(ruleset.rules)
    contenders, notes = (
        [Contender(RULES, as_fitted(ruleset).description, measures.curve(test, firings, count), None)],
        [],
    )
    for done, name in enumerate(baselines, 1):
        progress(name, done / (len(baselines) + 1))
        try:
            start = time.perf_counter()
            fitted = BASELINES[name](training, ruleset, seed)
            seconds = time.perf_counter() - start
            contenders.append(Contender(name, fitted.description, fitted.curve(test), seconds))
        except UnavailableError as error:
            notes.append(f"Left out {name}: {error}.")
    alerting = np.array(alerting_rules(ruleset), np.bool_)
    deployed = measures.measure(test, np.unique(firings.events[alerting[firings.rules]])) if alerting.any() else None
    return Comparison(ruleset, int(np.count_nonzero(test.judged)), len(test.targets), contenders, deployed, notes)


def _split_as_learned(ruleset: Ruleset, timeline: Timeline, holdout: float) -> tuple[Timeline, Timeline, list[str]]:
    """Returns the data to fit on, the data to measure on, and what to say of them."""
    span = LearnedSpan.of(ruleset)
    if span is None:
        reason = "The ruleset does not record what it was learned on, so the rules may have seen the test data."
        return _split_anew(timeline, holdout, reason)
    seen, unseen = timeline.before(span.end), span.unseen(timeline)
    seen = seen.narrowed(seen.targets.times >= span.start, seen.events.times >= span.start)
    where = f"the data since {format_time(span.end)}"
    if span.lot is not None:
        seen = seen.of_entities(~held_out_entities(timeline, span.lot))
        where = f"the held-out entities and {where}"
    if unseen is None or not len(unseen.targets):
        reason = "No target lies beyond what the rules were learned on, so they may have seen the test data."
        return _split_anew(timeline, holdout, reason)
    if not (len(seen.targets) and seen.judged.any()):
        return _split_anew(unseen, holdout, "No target lies in the span that the rules were learned on.")
    return seen, unseen, [f"Fitted the baselines on what the rules were learned on, and measured all on {where}."]


def _split_anew(timeline: Timeline, holdout: float, reason: str) -> tuple[Timeline, Timeline, list[str]]:
    try:
        split = split_by_time(timeline, holdout)
    except InputError:
        raise InputError(
            f"the {len(timeline.targets):,} targets are too few or too close together to fit the baselines on some "
            "and measure on the others"
        ) from None
    assert split.held_out is not None and split.cut is not None
    note = f"{reason} Fitted the baselines on the data before {format_time(split.cut)}, and measured all on the rest."
    return split.training, split.held_out, [note]
