"""The targets that a ruleset's alerts predict, and its false alarms, each by time and entity."""

from collections import Counter
from itertools import compress

import numpy as np
from msgspec.structs import replace

from twlearn.matching.firings import find_firings
from twlearn.measuring.alerting import find_alerts
from twlearn.measuring.measures import best_firings
from twlearn.problem.loading import load_timeline
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules
from twruntime.source import Reading

Outcomes = dict[tuple[int, str, int], str]
"""The rule behind each time and entity. The last number tells apart those that share both."""


def deployed_outcomes(
    old: Ruleset, new: Ruleset, events: Source, targets: Source | None
) -> list[tuple[Outcomes, Outcomes]]:
    """For each ruleset, under its own settings, the predicted targets and the false alarms."""
    if _problem(old) != _problem(new):
        return [_outcomes(each, load_timeline(each, events, targets)) for each in (old, new)]
    timeline = load_timeline(new, events, targets, (*old.tested_features(), *new.tested_features()))
    return [_outcomes(each, timeline) for each in (old, new)]


def _problem(ruleset: Ruleset) -> object:
    return replace(ruleset, rules=(), annotations={}), Reading.of(ruleset)


def _outcomes(ruleset: Ruleset, timeline: Timeline) -> tuple[Outcomes, Outcomes]:
    ruleset = replace(ruleset, rules=tuple(compress(ruleset.rules, alerting_rules(ruleset))))
    events, targets = timeline.events, timeline.targets
    predictions, ranks = best_firings(find_firings(ruleset, events))
    alerts = find_alerts(timeline, predictions, ranks)
    true, false = alerts[timeline.is_true[alerts]], alerts[~timeline.is_true[alerts]]
    predicted = np.flatnonzero(timeline.predicted_by(true))
    earliest = true[np.searchsorted(timeline.predicts[1][true], predicted, side="right")]
    sides = (
        (targets.times[predicted], targets.entities[predicted], earliest),
        (events.times[false], events.entities.codes[false], false),
    )
    found: tuple[Outcomes, Outcomes] = {}, {}
    for outcomes, (times, entities, causes) in zip(found, sides, strict=True):
        seen: Counter[tuple[int, int]] = Counter()
        rules = ranks[np.searchsorted(predictions, causes)]
        for time, entity, rule in zip(times.tolist(), entities.tolist(), rules.tolist(), strict=True):
            seen[time, entity] += 1
            outcomes[time, events.entities.values[entity] or "", seen[time, entity]] = ruleset.rules[rule].name
    return found
