"""Everything that is measured of a ruleset on events with known targets."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from twlearn import measures
from twlearn.alerting import daily_rate, find_alerts
from twlearn.events import Indices
from twlearn.matching import Firings, find_firings
from twlearn.measures import LeadTimes, Measures, measure
from twlearn.problem import load_timeline, require_targets
from twlearn.reading import Source
from twlearn.timeline import Timeline
from twruntime.alerts import operating_point
from twruntime.durations import SECOND
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.model import Ruleset


@dataclass(frozen=True)
class RuleFigures:
    """One rule, as if the ruleset held no other."""

    name: str
    measures: Measures
    probability: float | None
    """The share of its alerts that are true predictions."""


@dataclass(frozen=True)
class AlertFigures:
    """The alerts of the ruleset as deployed."""

    rules: int
    """How many rules lie within the operating point."""
    measures: Measures
    per_day: float | None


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

    @property
    def area(self) -> float:
        return measures.area(self.curve)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with lead times in seconds."""
        alerts, leads = self.alerts, self.lead_times
        return {
            "curve": [
                {**point.to_dict(), "rule": rule.name} for point, rule in zip(self.curve, self.rules, strict=True)
            ],
            "area": self.area,
            "events": self.events,
            "targets": self.targets,
            "recall_ceiling": self.recall_ceiling,
            "lead_time_seconds": leads and {name: lead / SECOND for name, lead in asdict(leads).items()},
            "rules": [
                {**rule.measures.to_dict(), "rule": rule.name, "probability": rule.probability} for rule in self.rules
            ],
            "naive_predictors": {name: naive.to_dict() for name, naive in self.naive_predictors.items()},
            "alerts": {
                **alerts.measures.to_dict(),
                "rules": alerts.rules,
                "count": alerts.measures.predictions,
                "per_day": alerts.per_day,
            },
            "unsure_false_predictions": self.unsure_false_predictions,
        }


def evaluate(ruleset: Ruleset, events: Source, targets: Source | None = None) -> Evaluation:
    """Measure the ruleset on files or frames. A stretch without targets is valid input, and only draws a warning."""
    timeline = load_timeline(ruleset, events, targets)
    try:
        require_targets(timeline, ruleset)
    except InputError as error:
        warnings.warn(str(error), TimeweaverWarning, stacklevel=2)
    return evaluate_timeline(ruleset, timeline)


def evaluate_timeline(ruleset: Ruleset, timeline: Timeline) -> Evaluation:
    firings = find_firings(ruleset, timeline.events)
    predictions, best_rules = measures.best_firings(firings)
    deployed = operating_point(ruleset)
    alerts = measure(timeline, find_alerts(timeline, predictions, best_rules, deployed))
    by_rule = zip(ruleset.rules, _events_by_rule(firings, len(ruleset.rules)), strict=True)
    return Evaluation(
        events=int(np.count_nonzero(timeline.judged)),
        targets=len(timeline.targets),
        curve=measures.curve(timeline, firings, len(ruleset.rules)),
        rules=[_taken_alone(rule.name, timeline, event_indices) for rule, event_indices in by_rule],
        recall_ceiling=measures.recall_ceiling(timeline),
        lead_times=measures.lead_times(timeline, predictions),
        naive_predictors=measures.naive_predictors(timeline),
        alerts=AlertFigures(deployed, alerts, daily_rate(timeline, alerts.predictions)),
        unsure_false_predictions=measures.unsure_false_predictions(timeline, predictions),
    )


def _events_by_rule(firings: Firings, n_rules: int) -> list[Indices]:
    # numpy sorts integers of up to 16 bits in linear time.
    order = np.argsort(firings.rules.astype(np.min_scalar_type(n_rules)), kind="stable")
    return np.split(firings.events[order], np.bincount(firings.rules, minlength=n_rules).cumsum())[:n_rules]


def _taken_alone(name: str, timeline: Timeline, event_indices: Indices) -> RuleFigures:
    alerts = find_alerts(timeline, event_indices, np.zeros(len(event_indices), np.int64), rules_deployed=1)
    return RuleFigures(name, measure(timeline, event_indices), measure(timeline, alerts).simple_precision)
