"""Writing what was measured into a ruleset."""

import os
from dataclasses import dataclass

from msgspec.structs import replace

import twdsl
from twdsl.annotating import annotated_text
from twlearn.matching.firings import find_firings
from twlearn.measuring.evaluation import Evaluation, RuleFigures, evaluate_parts, evaluate_timeline
from twlearn.measuring.measures import Measures
from twlearn.problem.loading import load_timeline, require_targets
from twlearn.problem.spans import LearnedSpan, Moment, window
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twruntime.durations import DAY, HOUR, MINUTE, SECOND, format_duration
from twruntime.errors import InputError
from twruntime.figures import MeasuredOn, curve_fingerprints, fingerprint, problem_fingerprint
from twruntime.files import write_atomically
from twruntime.model import Fields, Ruleset
from twruntime.source import Reading

TRAINING_FIGURES_NOTE = (
    "The figures are from the data that the rules were learned on, so they are optimistic and no alert carries them. "
    "Measure them on later data with `timeweaver evaluate --update`."
)


@dataclass(frozen=True)
class Updated:
    """The ruleset with its new figures, and on which data they were measured."""

    ruleset: Ruleset
    on: MeasuredOn
    evaluation: Evaluation
    """As `evaluate` gives it."""


def with_figures(ruleset: Ruleset, evaluation: Evaluation, on: MeasuredOn) -> Ruleset:
    """Record this evaluation of the ruleset above each of its rules. Which rules alert stays as it is."""
    rules = []
    measured = zip(ruleset.rules, evaluation.rules, evaluation.curve, curve_fingerprints(ruleset), strict=True)
    for rule, alone, point, covering in measured:
        place = {key: value for key, value in rule.annotations.get("rank", {}).items() if key == "place"}
        figures: dict[str, Fields] = {
            "rank": {**place, **_point_fields(point), "on": on, "fingerprint": covering},
            "measured": {**_rule_fields(alone), "on": on, "fingerprint": fingerprint(ruleset, rule)},
        }
        rules.append(replace(rule, annotations={**rule.annotations, **figures}))
    return replace(ruleset, rules=tuple(rules))


def measure_unseen(
    ruleset: Ruleset, timeline: Timeline, whole: Evaluation | None = None
) -> tuple[Evaluation, MeasuredOn]:
    """Measure on what the rules were not learned from, or else on everything, which gave `whole` if that is known."""
    span = LearnedSpan.of(ruleset)
    if span and (unseen := span.unseen(timeline)):
        return evaluate_timeline(ruleset, unseen), "later" if span.later(timeline) else "held_out"
    return whole or evaluate_timeline(ruleset, timeline), "training" if span else "held_out"


def update_figures(
    rules: str | os.PathLike[str],
    events: Source,
    targets: Source | None = None,
    *,
    from_: Moment | None = None,
    until: Moment | None = None,
    reading: Reading = Reading(),
) -> Updated:
    """Measure the rules of a `.tw` file on the events that they were not learned from, and rewrite its figures.

    `reading` overrides what the ruleset records for this input, and may differ from it in how times are read.
    """
    name = os.fspath(rules)
    if name.lower().endswith(".twb"):
        raise InputError(f"{name}: a compiled ruleset cannot be updated; update its .tw file and compile that again")
    text = twdsl.read_text(name)
    document = twdsl.parse(text, name)
    ruleset = twdsl.compile_document(document)
    as_read = reading.applied_to(ruleset)
    if problem_fingerprint(as_read) != problem_fingerprint(ruleset):
        raise InputError(f"{name}: figures must hold for values as the ruleset reads them; change its @source instead")
    if targets is not None and ruleset.target is not None:
        raise InputError(f"{name}: figures must hold for the ruleset's own target; leave out --targets, or that line")
    timeline = window(load_timeline(as_read, events, targets), from_, until)
    require_targets(timeline, ruleset)

    evaluation = evaluate_parts(ruleset, timeline, find_firings(ruleset, timeline.events))
    measured, on = measure_unseen(ruleset, timeline, evaluation)
    ruleset = with_figures(ruleset, measured, on)
    figures = {rule.name: {key: rule.annotations[key] for key in ("rank", "measured")} for rule in ruleset.rules}
    if twdsl.read_text(name) != text:
        raise InputError(f"{name}: the file changed while its rules were measured, and is left as it is; try again")
    write_atomically(name, annotated_text(text, document, figures).encode())
    return Updated(ruleset, on, evaluation)


def _point_fields(point: Measures) -> dict[str, str]:
    return _shares(recall=point.recall, precision=point.reduced_precision)


def _rule_fields(rule: RuleFigures) -> dict[str, str]:
    low, high = rule.interval or (None, None)
    lead = {} if rule.lead is None else {"lead": format_duration(_rounded(rule.lead))}
    return {**_shares(probability=rule.probability, low=low, high=high), "support": str(rule.support), **lead}


def _shares(**shares: float | None) -> dict[str, str]:
    return {key: f"{share:.3g}" for key, share in shares.items() if share is not None}


def _rounded(lead: int) -> int:
    """Rounded down by less than a tenth, so that it is short and promises no more notice than was seen."""
    unit = next((unit for unit in (DAY, HOUR, MINUTE, SECOND, 1_000) if lead >= 10 * unit), 1)
    return lead // unit * unit
