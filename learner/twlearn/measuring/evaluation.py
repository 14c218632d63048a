"""Everything that is measured of a ruleset on events with known targets."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from twlearn.events import Indices
from twlearn.matching.firings import Firings, find_firings
from twlearn.measuring import measures
from twlearn.measuring.alerting import daily_rate, find_alerts
from twlearn.measuring.measures import LeadTimes, Measures, measure
from twlearn.measuring.thinning import Thinner
from twlearn.measuring.uncertainty import clearly_beats, count_incidents, probability_interval
from twlearn.problem.loading import ValueCounts, load_timeline, require_targets
from twlearn.problem.spans import LearnedSpan, Moment, window
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.reading.chunks import in_chunks_or_whole
from twruntime.durations import SECOND
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules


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
    ruleset: Ruleset,
    events: Source,
    targets: Source | None = None,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
) -> Evaluation:
    """Measure the ruleset on files or frames, from `start` up to `end`.

    A stretch without targets is valid input, and only draws a warning.
    """

    def load_whole() -> tuple[Timeline, Firings, ValueCounts]:
        timeline = load_timeline(ruleset, events, targets)
        return timeline, find_firings(ruleset, timeline.events), {}

    with Thinner(ruleset, targets) as thinner:
        whole = in_chunks_or_whole(events, ruleset, thinner.columns, thinner.read, load_whole)
        timeline, firings, values = whole or thinner.finish(start, end)
    timeline = window(timeline, start, end)
    try:
        require_targets(timeline, ruleset, values)
    except InputError as error:
        warnings.warn(str(error), TimeweaverWarning, stacklevel=2)
    return evaluate_found(ruleset, timeline, firings)


def evaluate_parts(ruleset: Ruleset, timeline: Timeline) -> Evaluation:
    """Measure all of the timeline, and separately the parts that the ruleset was not learned on."""
    return evaluate_found(ruleset, timeline, find_firings(ruleset, timeline.events))


def evaluate_found(ruleset: Ruleset, timeline: Timeline, firings: Firings) -> Evaluation:
    span = LearnedSpan.of(ruleset)
    whole = _evaluate_firings(ruleset, timeline, firings)
    if span is None:
        return whole
    later, held_out = span.later(timeline), span.held_out(timeline)
    return replace(
        whole,
        learned=span,
        later=whole if later is timeline else _evaluate_firings(ruleset, later, firings) if later else None,
        held_out=_evaluate_firings(ruleset, held_out, _on_entities_of(held_out, timeline, firings))
        if held_out
        else None,
    )


def _on_entities_of(part: Timeline, timeline: Timeline, firings: Firings) -> Firings:
    """The timeline's firings, as those of a part that holds some of its entities."""
    kept = np.isin(timeline.events.entities.codes, part.events.entities.codes, kind="table")
    chosen = kept[firings.events]
    return Firings(kept.cumsum()[firings.events[chosen]] - 1, firings.rules[chosen])


def evaluate_timeline(ruleset: Ruleset, timeline: Timeline) -> Evaluation:
    return _evaluate_firings(ruleset, timeline, find_firings(ruleset, timeline.events))


def _evaluate_firings(ruleset: Ruleset, timeline: Timeline, firings: Firings) -> Evaluation:
    n_rules, alerting = len(ruleset.rules), alerting_rules(ruleset)
    predictions, _ = measures.best_firings(firings)
    # A rule outside the operating point must not hide a lower one that is within it.
    deployed = np.array(alerting, np.bool_)[firings.rules]
    candidates = measures.best_firings(Firings(events=firings.events[deployed], rules=firings.rules[deployed]))
    alerts = find_alerts(timeline, *candidates)
    paged, firsts = measure(timeline, alerts), timeline.first_failures()
    curve, naive = measures.curve(timeline, firings, n_rules), measures.naive_predictors(timeline)
    by_rule = zip(ruleset.rules, _events_by_rule(firings, n_rules), alerting, strict=True)
    incidents = count_incidents(timeline.targets.times, timeline.monitoring)
    return Evaluation(
        events=timeline.count(timeline.judged),
        targets=len(timeline.targets),
        curve=curve,
        rules=[_taken_alone(rule.name, timeline, fired, alerts) for rule, fired, alerts in by_rule],
        recall_ceiling=measures.recall_ceiling(timeline),
        lead_times=measures.lead_times(timeline, predictions),
        naive_predictors=naive,
        alerts=AlertFigures(
            sum(alerting), paged, daily_rate(timeline, paged.predictions), measure(firsts, alerts).recall
        ),
        unsure_false_predictions=measures.unsure_false_predictions(timeline, predictions),
        first_failures=len(firsts.targets),
        first_failure_recall=[point.recall for point in measures.curve(firsts, firings, n_rules)],
        beats_chance=clearly_beats(curve, naive["every event"], incidents),
    )


def _events_by_rule(firings: Firings, n_rules: int) -> list[Indices]:
    # numpy sorts integers of up to 16 bits in linear time.
    order = np.argsort(firings.rules.astype(np.min_scalar_type(n_rules)), kind="stable")
    return np.split(firings.events[order], np.bincount(firings.rules, minlength=n_rules).cumsum())[:n_rules]


def _taken_alone(name: str, timeline: Timeline, event_indices: Indices, alerting: bool) -> RuleFigures:
    alerts = find_alerts(timeline, event_indices, np.zeros(len(event_indices), np.int64))
    alerts = alerts[timeline.judged[alerts]]
    paged, leads, times = (
        measure(timeline, alerts),
        measures.lead_times(timeline, alerts),
        timeline.events.times[alerts],
    )
    return RuleFigures(
        name=name,
        measures=measure(timeline, event_indices),
        probability=paged.simple_precision,
        interval=probability_interval(times, timeline.is_true[alerts], timeline.monitoring),
        alerts=len(alerts),
        incidents=count_incidents(times, timeline.monitoring),
        support=paged.targets_predicted,
        lead=leads.median if leads else None,
        alerting=alerting,
    )
