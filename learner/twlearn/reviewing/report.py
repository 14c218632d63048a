"""Everything that a review says, before it becomes a page."""

import os
from dataclasses import dataclass

from twdsl import Rules, load
from twlearn.baselines import CHEAP_BASELINES
from twlearn.comparison import Comparison, compare_timelines
from twlearn.measuring.evaluation import Evaluation, evaluate_timeline
from twlearn.measuring.measures import LeadTimes, lead_times
from twlearn.problem.loading import load_timeline, require_targets
from twlearn.reading import Source
from twlearn.reviewing.flags import Flag, about_errors, about_evidence
from twlearn.reviewing.outcomes import Tally, by_entity, by_period, find_outcomes
from twlearn.reviewing.samples import Sample, choose_samples
from twlearn.reviewing.scope import Scope, choose_scope
from twruntime.errors import InputError
from twruntime.figures import without_void_figures
from twruntime.files import write_atomically
from twruntime.model import Ruleset
from twruntime.source import Reading
from twruntime.twb import checksum


@dataclass(frozen=True)
class Review:
    """The figures, flags and examples of a report, which `save` writes as one HTML file."""

    ruleset: Ruleset
    title: str
    checksum: str
    targets_listed: bool
    """Whether the targets came from a table of their own."""
    scope: Scope
    evaluation: Evaluation
    comparison: Comparison | None
    """None without targets."""
    lead_times: LeadTimes | None
    """Those of the alerts."""
    entities: Tally
    periods: Tally
    flags: list[Flag]
    samples: list[Sample]

    def to_html(self) -> str:
        # Only a review should wait for Jinja to load.
        from twlearn.reviewing.page import render

        return render(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_html().encode())


def review(
    rules: Rules,
    events: Source,
    targets: Source | None = None,
    *,
    title: str | None = None,
    reading: Reading = Reading(),
) -> Review:
    """Judge the ruleset's alerts on files or frames, and on data that it was not learned on where there is any.

    The `title` is by default the name of the ruleset's file.
    """
    deployed = load(rules)
    ruleset = reading.applied_to(deployed)
    whole, flags = load_timeline(ruleset, events, targets, ruleset.features), []
    try:
        require_targets(whole, ruleset)
    except InputError as error:
        if not len(whole.events):
            raise
        first, *details = (line.strip() for line in str(error).splitlines())
        text = "; ".join([first[0].upper() + first[1:], *details]) + "."
        flags.append(Flag("no-targets", "There are no targets to judge the alerts by", text))
    scope = choose_scope(ruleset, whole)
    timeline, comparison = scope.timeline, None
    evaluation, outcomes = evaluate_timeline(ruleset, timeline), find_outcomes(ruleset, timeline)
    if evaluation.targets:
        comparison = compare_timelines(ruleset, scope.training or timeline, timeline, tuple(CHEAP_BASELINES))
    entities = by_entity(scope, outcomes)
    periods = by_period(scope, outcomes, entities)
    return Review(
        ruleset=ruleset,
        title=title or ("the ruleset" if isinstance(rules, Ruleset) else os.path.basename(rules)),
        checksum=checksum(without_void_figures(deployed)),
        targets_listed=targets is not None,
        scope=scope,
        evaluation=evaluation,
        comparison=comparison,
        lead_times=lead_times(timeline, outcomes.alerts),
        entities=entities,
        periods=periods,
        flags=[*flags, *about_evidence(scope, evaluation, comparison), *about_errors(scope, entities, periods)],
        samples=choose_samples(ruleset, timeline, outcomes),
    )
