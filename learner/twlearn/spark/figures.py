"""An evaluation added up from those of the partitions.

A learned list ends with a rule that fires on every event, so its firings must not come to the driver. Its alerts do.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from twlearn.events import Flags, Indices, Times
from twlearn.matching.firings import find_firings
from twlearn.measuring.alerting import find_alerts
from twlearn.measuring.evaluation import AlertFigures, Evaluation, RuleFigures, evaluate_timeline
from twlearn.measuring.measures import LeadTimes, Measures, best_firings, leads_by_target
from twlearn.measuring.uncertainty import clearly_beats, count_incidents, probability_interval
from twlearn.problem.timeline import Timeline
from twlearn.spark.sides import Side
from twruntime.durations import DAY
from twruntime.model import Ruleset


class _Alerts(NamedTuple):
    times: Times
    is_true: Flags
    leads: Times


class _Part(NamedTuple):
    """A partition's evaluation, and the raw values behind those of its figures that do not add up."""

    evaluation: Evaluation
    alerts: list[_Alerts]
    leads: Times
    late_false: Times
    """When false predictions were made in the partition's last monitoring time."""
    judged_ends: Times
    end: int


def evaluate_side(ruleset: Ruleset, side: Side) -> Evaluation:
    """What `evaluate_timeline` would give for the whole side."""
    parts, outline = side.collect(partial(_evaluate_part, ruleset)), side.outline
    each, targets, monitoring = [part.evaluation for part in parts], len(outline.targets), outline.monitoring
    places, firsts = range(len(ruleset.rules)), len(outline.first_failures().targets)

    def first_failure_recall(recalls: list[float | None]) -> float | None:
        """Each partition's recall is a share of all first failures."""
        return sum(round((recall or 0) * firsts) for recall in recalls) / firsts if firsts else None

    curve = [_summed([it.curve[place] for it in each]) for place in places]
    naive = {name: _summed([it.naive_predictors[name] for it in each]) for name in each[0].naive_predictors}
    paged = _summed([it.alerts.measures for it in each])
    ends = np.concatenate([part.judged_ends for part in parts])
    span, end = int(np.ptp(ends)) if len(ends) else 0, max(part.end for part in parts)
    return Evaluation(
        events=sum(it.events for it in each),
        targets=targets,
        curve=curve,
        rules=[_taken_alone(parts, place, monitoring) for place in places],
        recall_ceiling=naive["every event"].recall,
        lead_times=LeadTimes.of(np.concatenate([part.leads for part in parts])),
        naive_predictors=naive,
        alerts=AlertFigures(
            each[0].alerts.rules,
            paged,
            paged.predictions * DAY / span if span else None,
            first_failure_recall([it.alerts.first_failure_recall for it in each]),
        ),
        unsure_false_predictions=sum(int(np.count_nonzero(part.late_false + monitoring > end)) for part in parts),
        first_failures=firsts,
        first_failure_recall=[first_failure_recall([it.first_failure_recall[at] for it in each]) for at in places],
        beats_chance=clearly_beats(curve, naive["every event"], count_incidents(outline.targets.times, monitoring)),
    )


def _evaluate_part(ruleset: Ruleset, timeline: Timeline) -> _Part:
    firings, times = find_firings(ruleset, timeline.events), timeline.events.times
    predictions, _ = best_firings(firings)
    false = times[predictions[timeline.judged[predictions] & ~timeline.is_true[predictions]]]
    judged, end = times[timeline.judged], int(timeline.target_rows.times.max(initial=times.max()))
    return _Part(
        evaluate_timeline(ruleset, timeline),
        [_alerts(timeline, firings.events[firings.rules == place]) for place in range(len(ruleset.rules))],
        leads_by_target(timeline, predictions),
        false[false + timeline.monitoring > end],
        np.array([judged.min(), judged.max()]) if len(judged) else judged,
        end,
    )


def _alerts(timeline: Timeline, fired: Indices) -> _Alerts:
    alerts = find_alerts(timeline, fired, np.zeros(len(fired), np.int64))
    alerts = alerts[timeline.judged[alerts]]
    return _Alerts(timeline.events.times[alerts], timeline.is_true[alerts], leads_by_target(timeline, alerts))


def _taken_alone(parts: Sequence[_Part], place: int, monitoring: int) -> RuleFigures:
    times, is_true, leads = map(np.concatenate, zip(*(part.alerts[place] for part in parts), strict=True))
    quartiles = LeadTimes.of(leads)
    return replace(
        parts[0].evaluation.rules[place],
        measures=_summed([part.evaluation.rules[place].measures for part in parts]),
        probability=int(is_true.sum()) / len(times) if len(times) else None,
        interval=probability_interval(times, is_true, monitoring),
        alerts=len(times),
        incidents=count_incidents(times, monitoring),
        support=len(leads),
        lead=quartiles.median if quartiles else None,
    )


def _summed(parts: Sequence[Measures]) -> Measures:
    """Every partition counts all the targets."""
    return Measures(
        parts[0].targets,
        sum(part.targets_predicted for part in parts),
        sum(part.true_predictions for part in parts),
        sum(part.false_predictions for part in parts),
        sum(part.discounted_false_predictions for part in parts),
    )
