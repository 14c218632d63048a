"""A few hits, false alarms and misses, each with the events around it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np
from msgspec.structs import replace

from twlearn.events import Indices, Times
from twlearn.explanation.progress import closest_rule, matched_events
from twlearn.problem.timeline import Timeline
from twlearn.reviewing.outcomes import Outcomes
from twlearn.reviewing.wording import clipped, roughly
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules

Kind = Literal["hit", "false", "miss"]

_SAMPLES_OF_A_KIND = 3
_EVENTS_LISTED = 6
_POSITIONS = 200


@dataclass(frozen=True)
class Sample:
    kind: Kind
    entity: str
    time: int
    """Of the alert, or of the missed target."""
    story: str
    start: int
    end: int
    period: tuple[int, int]
    """The target's prediction period or, for a false alarm, when a target was due."""
    events: Times
    alerts: Times
    targets: Times
    matched: Times
    listed: list[tuple[int, str]]
    """The times and values of the last events that matched."""

    def positions(self, times: Sequence[int] | Times) -> list[float]:
        """Where the times lie from `start` (0) to `end` (1). Those too close to tell apart are given once."""
        shares = (np.asarray(times, np.int64) - self.start) / (self.end - self.start)
        return list(np.unique(np.round(shares * _POSITIONS)) / _POSITIONS)


def choose_samples(ruleset: Ruleset, timeline: Timeline, outcomes: Outcomes) -> list[Sample]:
    sampler, times = _Sampler(ruleset, timeline, outcomes), timeline.events.times[outcomes.alerts]
    by_rule = np.lexsort((times, outcomes.rules))
    by_time = np.argsort(timeline.targets.times, kind="stable")
    return [
        *map(sampler.hit, _spread(by_rule[outcomes.is_true[by_rule]])),
        *map(sampler.false_alarm, _spread(by_rule[~outcomes.is_true[by_rule]])),
        *map(sampler.miss, _spread(by_time[~outcomes.caught[by_time]])),
    ]


def _spread(items: Indices) -> list[int]:
    """The middle items of equal parts."""
    count = min(len(items), _SAMPLES_OF_A_KIND)
    return [int(items[(2 * part + 1) * len(items) // (2 * count)]) for part in range(count)]


@dataclass(frozen=True)
class _Sampler:
    ruleset: Ruleset
    timeline: Timeline
    outcomes: Outcomes

    def hit(self, alert: int) -> Sample:
        event, timeline = self.outcomes.alerts[alert], self.timeline
        target = int(timeline.targets.times[timeline.predicts[0][event]])
        lead = roughly(target - int(timeline.events.times[event]))
        return self._of_alert("hit", alert, f"{lead} before a target.", self._period_before(target))

    def false_alarm(self, alert: int) -> Sample:
        timeline = self.timeline
        time = int(timeline.events.times[self.outcomes.alerts[alert]])
        due = time + timeline.warning, time + timeline.monitoring
        ending = f"and no target followed {roughly(timeline.warning)} to {roughly(timeline.monitoring)} later."
        if due[1] > timeline.target_rows.times.max(initial=timeline.events.times.max()):
            ending += " The data ends before that time is up, so it may yet prove right."
        return self._of_alert("false", alert, ending, due)

    def miss(self, target: int) -> Sample:
        rules = tuple(compress(self.ruleset.rules, alerting_rules(self.ruleset)))
        attempt = closest_rule(replace(self.ruleset, rules=rules), self.timeline, target)
        if attempt.reason == "no_rules":
            story = "No rule is set to alert."
        elif attempt.rule is None:
            story = "There were no events in the time for an alert, so no rule could have caught this target."
        elif attempt.reason == "fired":
            story = f"Rule {clipped(attempt.rule)} fired in time, but an earlier alert still silenced it."
        elif attempt.events:
            story = f"Rule {clipped(attempt.rule)} came closest. {attempt.text}"
        else:
            story = "There were events, but none of them began the pattern of a rule that alerts."
        time, entity = int(self.timeline.targets.times[target]), int(self.timeline.targets.entities[target])
        return self._sample("miss", entity, time, story, self._period_before(time), attempt.events)

    def _period_before(self, target: int) -> tuple[int, int]:
        return target - self.timeline.monitoring, target - self.timeline.warning

    def _of_alert(self, kind: Kind, alert: int, ending: str, period: tuple[int, int]) -> Sample:
        events, event = self.timeline.events, int(self.outcomes.alerts[alert])
        rule = self.ruleset.rules[self.outcomes.rules[alert]]
        story = f"Rule {clipped(rule.name)} alerted{',' if kind == 'false' else ''} {ending}"
        matched = matched_events(rule.pattern, events, event) or ()
        return self._sample(kind, int(events.entities.codes[event]), int(events.times[event]), story, period, matched)

    def _sample(
        self, kind: Kind, entity: int, time: int, story: str, period: tuple[int, int], matched: Sequence[int]
    ) -> Sample:
        timeline, events = self.timeline, self.timeline.events
        matched_times = events.times[list(matched)]
        first = int(matched_times.min(initial=min(time, period[0])))
        last = period[1] if kind == "false" else period[1] + timeline.warning
        margin = (last - first) // 12
        start, end = first - margin, last + margin

        def shown(times: Times, entities: Indices) -> Times:
            own: Times = times[entities == entity]
            return own[(own >= start) & (own <= end)]

        return Sample(
            kind=kind,
            entity=events.entities.values[entity] or "",
            time=time,
            story=story,
            start=start,
            end=end,
            period=period,
            events=shown(events.times, events.entities.codes),
            alerts=shown(events.times[self.outcomes.alerts], events.entities.codes[self.outcomes.alerts]),
            targets=shown(timeline.targets.times, timeline.targets.entities),
            matched=matched_times,
            listed=[(int(events.times[event]), self._values(event)) for event in matched[-_EVENTS_LISTED:]],
        )

    def _values(self, event: int) -> str:
        columns = ((name, self.timeline.events.columns[name]) for name in self.ruleset.features)
        values = ((name, column.values[column.codes[event]]) for name, column in columns)
        return ", ".join(f"{clipped(name)} {clipped(value)}" for name, value in values if value is not None)
