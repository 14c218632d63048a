"""The raw counts and times behind an evaluation. Those of parts that hold whole entities add up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twlearn.events import Flags, Indices, Times
from twlearn.matching.firings import Firings
from twlearn.measuring import measures
from twlearn.measuring.alerting import find_alerts
from twlearn.measuring.measures import Measures, best_firings, leads_by_target, measure
from twlearn.problem.timeline import Timeline
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules


class RuleTally(NamedTuple):
    """One rule, as if the ruleset held no other."""

    measures: Measures
    alert_times: Times
    is_true: Flags
    """For each alert."""
    leads: Times
    """For each target that the alerts predict."""


class Tally(NamedTuple):
    events: int
    curve: list[Measures]
    alerts: Measures
    first_failure_curve: list[Measures]
    first_failure_alerts: Measures
    naive: dict[str, Measures]
    rules: list[RuleTally]
    leads: Times
    unsure: Times
    """When the false predictions were made that lie less than a monitoring time before `end`."""
    end: int
    judged_ends: Times
    """The times of the earliest and the latest judged event, if there is any."""

    @classmethod
    def of(cls, ruleset: Ruleset, timeline: Timeline, firings: Firings) -> "Tally":
        n_rules, (predictions, _) = len(ruleset.rules), best_firings(firings)
        # A rule outside the operating point must not hide a lower one that is within it.
        deployed = np.array(alerting_rules(ruleset), np.bool_)[firings.rules]
        alerts = find_alerts(timeline, *best_firings(Firings(firings.events[deployed], firings.rules[deployed])))
        firsts, times = timeline.first_failures(), timeline.events.times
        false = times[predictions[timeline.judged[predictions] & ~timeline.is_true[predictions]]]
        return cls(
            events=timeline.count(timeline.judged),
            curve=measures.curve(timeline, firings, n_rules),
            alerts=measure(timeline, alerts),
            first_failure_curve=measures.curve(firsts, firings, n_rules),
            first_failure_alerts=measure(firsts, alerts),
            naive=measures.naive_predictors(timeline),
            rules=[_taken_alone(timeline, fired) for fired in _events_by_rule(firings, n_rules)],
            leads=leads_by_target(timeline, predictions),
            unsure=false[false + timeline.monitoring > timeline.end],
            end=timeline.end,
            judged_ends=_ends(times[timeline.judged]),
        )

    @classmethod
    def sum(cls, parts: Sequence["Tally"], monitoring: int) -> "Tally":
        """No two parts have events of one entity, and each has all the targets."""

        def added(points: Sequence[Measures]) -> Measures:
            return Measures(
                points[0].targets,
                sum(point.targets_predicted for point in points),
                sum(point.true_predictions for point in points),
                sum(point.false_predictions for point in points),
                # Whole microseconds add up to the same number, however the entities were dealt out.
                sum(round(point.discounted_false_predictions * monitoring) for point in points) / monitoring,
            )

        def joined(rule: Sequence[RuleTally]) -> RuleTally:
            points, *arrays = zip(*rule, strict=True)
            return RuleTally(added(points), *map(np.concatenate, arrays))

        end, unsure = max(part.end for part in parts), np.concatenate([part.unsure for part in parts])
        return cls(
            events=sum(part.events for part in parts),
            curve=list(map(added, zip(*(part.curve for part in parts), strict=True))),
            alerts=added([part.alerts for part in parts]),
            first_failure_curve=list(map(added, zip(*(part.first_failure_curve for part in parts), strict=True))),
            first_failure_alerts=added([part.first_failure_alerts for part in parts]),
            naive={name: added([part.naive[name] for part in parts]) for name in parts[0].naive},
            rules=list(map(joined, zip(*(part.rules for part in parts), strict=True))),
            leads=np.concatenate([part.leads for part in parts]),
            unsure=unsure[unsure + monitoring > end],
            end=end,
            judged_ends=_ends(np.concatenate([part.judged_ends for part in parts])),
        )


def _ends(times: Times) -> Times:
    return np.array([times.min(), times.max()]) if len(times) else times


def _events_by_rule(firings: Firings, n_rules: int) -> list[Indices]:
    # numpy sorts integers of up to 16 bits in linear time.
    order = np.argsort(firings.rules.astype(np.min_scalar_type(n_rules)), kind="stable")
    return np.split(firings.events[order], np.bincount(firings.rules, minlength=n_rules).cumsum())[:n_rules]


def _taken_alone(timeline: Timeline, fired: Indices) -> RuleTally:
    alerts = find_alerts(timeline, fired, np.zeros(len(fired), np.int64))
    alerts = alerts[timeline.judged[alerts]]
    times, leads = timeline.events.times[alerts], leads_by_target(timeline, alerts)
    return RuleTally(measure(timeline, fired), times, timeline.is_true[alerts], leads)
