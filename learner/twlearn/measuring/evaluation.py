"""Everything that is measured of a ruleset on events with known targets."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

import twdsl
from twlearn.matching.firings import Firings, find_firings
from twlearn.measuring import measures
from twlearn.measuring.measures import LeadTimes, Measures
from twlearn.measuring.tally import RuleTally, Tally
from twlearn.measuring.thinning import Thinner
from twlearn.measuring.uncertainty import clearly_beats, count_incidents, probability_interval
from twlearn.problem.loading import ValueCounts, load_timeline, require_targets
from twlearn.problem.spans import LearnedSpan, Moment, window
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.reading.chunks import in_chunks_or_whole
from twruntime.durations import DAY, SECOND
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules
from twruntime.source import Reading


@dataclass(frozen=True)
class RuleFigures:
    """One rule, as if the ruleset held no other."""

    name: str
    measures: Measures
    probability: float | None
    """The share of its alerts that are true predictions."""
    interval: tuple[float, float] | None
    """Holds the probability with 95% confidence."""
    alerts: int
    incidents: int
    """How many stretches of one monitoring time hold its alerts."""
    support: int
    """How many targets its alerts predict."""
    lead: int | None
    """The median lead time of its alerts, in microseconds."""
    alerting: bool
    """Whether it is within the operating point."""

    def to_dict(self) -> dict[str, Any]:
        low, high = self.interval or (None, None)
        return self.measures.to_dict() | {
            "rule": self.name,
            "probability": self.probability,
            "probability_low": low,
            "probability_high": high,
            "alerts": self.alerts,
            "incidents": self.incidents,
            "support": self.support,
            "lead_time_seconds": None if self.lead is None else self.lead / SECOND,
            "alerting": self.alerting,
        }


@dataclass(frozen=True)
class AlertFigures:
    """The alerts of the ruleset as deployed."""

    rules: int
    """How many rules lie within the operating point."""
    measures: Measures
    per_day: float | None
    first_failure_recall: float | None


@dataclass(frozen=True)
class Evaluation:
    """How well a ruleset predicts: rule by rule, together, and as deployed. `to_dict` gives `evaluate --json`."""

    events: int
    targets: int
    curve: list[Measures]
    """The measures of the first rule, the first two, and so on."""
    rules: list[RuleFigures]
    recall_ceiling: float | None
    lead_times: LeadTimes | None
    naive_predictors: dict[str, Measures]
    alerts: AlertFigures
    unsure_false_predictions: int
    """The false predictions of all rules that lie too near the end of the data to be sure of."""
    first_failures: int
    """How many targets had no target row on their entity in the monitoring time before."""
    first_failure_recall: list[float | None]
    """The recall of those alone, at each point of the curve."""
    beats_chance: bool
    """Whether the curve is clearly above predicting on every event."""
    learned: LearnedSpan | None = None
    later: "Evaluation | None" = None
    """The same for the data after the learned span, if there is any."""
    held_out: "Evaluation | None" = None
    """The same for the entities that learning held out, if there are any."""

    @property
    def area(self) -> float:
        return measures.area(self.curve)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with lead times in seconds."""
        alerts, leads = self.alerts, self.lead_times
        return {
            "curve": [
                {**point.to_dict(), "rule": rule.name, "first_failure_recall": recall}
                for point, rule, recall in zip(self.curve, self.rules, self.first_failure_recall, strict=True)
            ],
            "area": self.area,
            "events": self.events,
            "targets": self.targets,
            "recall_ceiling": self.recall_ceiling,
            "lead_time_seconds": leads and {name: lead / SECOND for name, lead in asdict(leads).items()},
            "rules": [rule.to_dict() for rule in self.rules],
            "naive_predictors": {name: naive.to_dict() for name, naive in self.naive_predictors.items()},
            "alerts": {
                **alerts.measures.to_dict(),
                "rules": alerts.rules,
                "count": alerts.measures.predictions,
                "per_day": alerts.per_day,
                "first_failure_recall": alerts.first_failure_recall,
            },
            "unsure_false_predictions": self.unsure_false_predictions,
            "first_failures": self.first_failures,
            "beats_chance": self.beats_chance,
            "learned": self.learned and dict(self.learned.fields()),
            "later": self.later and self.later.to_dict(),
            "held_out": self.held_out and self.held_out.to_dict(),
        }


def evaluate(
    rules: twdsl.Rules,
    events: Source,
    targets: Source | None = None,
    *,
    from_: Moment | None = None,
    until: Moment | None = None,
    reading: Reading = Reading(),
) -> Evaluation:
    """Measure the ruleset on files or frames, from the time `from_` up to `until`.

    A stretch without targets is valid input, and only draws a warning.
    """
    ruleset = reading.applied_to(twdsl.load(rules))

    def load_whole() -> tuple[Timeline, Firings, ValueCounts]:
        timeline = load_timeline(ruleset, events, targets)
        return timeline, find_firings(ruleset, timeline.events), {}

    with Thinner(ruleset, targets) as thinner:
        whole = in_chunks_or_whole(events, ruleset, thinner.columns, thinner.read, load_whole)
        timeline, firings, values = whole or thinner.finish(from_, until)
    timeline = window(timeline, from_, until)
    warn_without_targets(timeline, ruleset, values)
    return evaluate_parts(ruleset, timeline, firings)


def warn_without_targets(timeline: Timeline, ruleset: Ruleset, values: ValueCounts) -> None:
    try:
        require_targets(timeline, ruleset, values)
    except InputError as error:
        warnings.warn(str(error), TimeweaverWarning, stacklevel=3)


def evaluate_parts(ruleset: Ruleset, timeline: Timeline, firings: Firings) -> Evaluation:
    """Measure all of the timeline, and separately the parts that the ruleset was not learned on."""
    span, whole = LearnedSpan.of(ruleset), evaluate_timeline(ruleset, timeline, firings)
    if span is None:
        return whole
    parts = replace(whole, learned=span)
    if later := span.later(timeline):
        parts = replace(parts, later=whole if later is timeline else evaluate_timeline(ruleset, later, firings))
    if held := span.held_out(timeline):
        parts = replace(parts, held_out=evaluate_timeline(ruleset, held, _on_entities_of(held, timeline, firings)))
    return parts


def _on_entities_of(part: Timeline, timeline: Timeline, firings: Firings) -> Firings:
    """The timeline's firings, as those of a part that holds some of its entities."""
    kept = np.isin(timeline.events.entities.codes, part.events.entities.codes, kind="table")
    chosen = kept[firings.events]
    return Firings(kept.cumsum()[firings.events[chosen]] - 1, firings.rules[chosen])


def evaluate_timeline(ruleset: Ruleset, timeline: Timeline, firings: Firings | None = None) -> Evaluation:
    """`firings` are the ruleset's on the timeline's events, if they have been found already."""
    firings = find_firings(ruleset, timeline.events) if firings is None else firings
    return evaluate_tally(ruleset, timeline, Tally.of(ruleset, timeline, firings))


def evaluate_tally(ruleset: Ruleset, timeline: Timeline, tally: Tally) -> Evaluation:
    """The timeline need hold only the targets that were tallied, and none of the events."""
    alerting, monitoring, every_event = alerting_rules(ruleset), timeline.monitoring, tally.naive["every event"]
    by_rule = zip(ruleset.rules, tally.rules, alerting, strict=True)
    duration = int(np.ptp(tally.judged_ends)) if tally.events else 0
    per_day = tally.alerts.predictions * DAY / duration if duration else None
    return Evaluation(
        events=tally.events,
        targets=len(timeline.targets),
        curve=tally.curve,
        rules=[_rule_figures(rule.name, alone, alerts, monitoring) for rule, alone, alerts in by_rule],
        recall_ceiling=every_event.recall,
        lead_times=LeadTimes.of(tally.leads),
        naive_predictors=tally.naive,
        alerts=AlertFigures(sum(alerting), tally.alerts, per_day, tally.first_failure_alerts.recall),
        unsure_false_predictions=len(tally.unsure),
        first_failures=tally.first_failure_alerts.targets,
        first_failure_recall=[point.recall for point in tally.first_failure_curve],
        beats_chance=clearly_beats(tally.curve, every_event, count_incidents(timeline.targets.times, monitoring)),
    )


def _rule_figures(name: str, tally: RuleTally, alerting: bool, monitoring: int) -> RuleFigures:
    times, leads = tally.alert_times, LeadTimes.of(tally.leads)
    return RuleFigures(
        name=name,
        measures=tally.measures,
        probability=int(tally.is_true.sum()) / len(times) if len(times) else None,
        interval=probability_interval(times, tally.is_true, monitoring),
        alerts=len(times),
        incidents=count_incidents(times, monitoring),
        support=len(tally.leads),
        lead=leads.median if leads else None,
        alerting=alerting,
    )
