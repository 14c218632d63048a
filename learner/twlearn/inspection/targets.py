"""Values that could be targets, and what given targets allow: their recall ceilings and their bursts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import twdsl
from twlearn.events import Events
from twlearn.ordering import count_before
from twlearn.problem.bursts import choose_merge, excess_repeats
from twlearn.problem.timeline import Timeline
from twruntime.durations import DAY, HOUR, MINUTE, SECOND
from twruntime.model import Condition

_WARNINGS = SECOND, MINUTE, 10 * MINUTE, HOUR, DAY
_MONITORINGS = MINUTE, 10 * MINUTE, HOUR, 8 * HOUR, DAY, 7 * DAY, 30 * DAY
_MERGES = 0, MINUTE, 10 * MINUTE, HOUR, DAY
_EVENTS_IN_A_PERIOD = 2
_RARE_SHARE = 0.05
_ENOUGH_TO_LEARN_FROM = 30
_RARE_VALUES_TRIED = 24
_USEFUL_CEILING = 0.5
_LATEST_SHARE = 0.3
_PERIODS_IN_SPAN = 20
_TROUBLE = re.compile(r"fail|fatal|panic|crash|crit|emerg|outage|down\b|error|fault", re.IGNORECASE)


@dataclass(frozen=True)
class RareValue:
    test: str
    count: int


@dataclass(frozen=True)
class Ceiling:
    warning: int
    monitoring: int
    recall: float


@dataclass(frozen=True)
class Bursts:
    merge: int
    targets: int
    repeats: float
    """The share that follow another target within the monitoring time, beyond what chance would give."""


@dataclass(frozen=True)
class TargetProfile:
    rows: int
    monitoring: int
    """The monitoring time by which bursts are judged."""
    merge: int
    """The gap that `learn` would choose. The count and the ceilings are after merging."""
    count: int
    ceilings: list[Ceiling]
    bursts: list[Bursts]


def rare_values(events: Events, names: Sequence[str]) -> list[RareValue]:
    """First those frequent enough to learn from, then those that sound like trouble, then the rarest.

    Columns with few values lead, as they tend to be severities and states, while any address is rare.
    """
    counts = {name: events.columns[name].counts() for name in names}
    found = [(name, value, count) for name in names for value, count in counts[name].items()]
    # Where nothing is rare, the least common value is still a place to start.
    most = max(_RARE_SHARE * len(events), min((count for *_, count in found), default=0))
    ranked = sorted(
        (-min(count, _ENOUGH_TO_LEARN_FROM), not _TROUBLE.search(value), len(counts[name]), count, name, value)
        for name, value, count in found
        if count <= most
    )
    return [
        RareValue(twdsl.test_text((Condition(name, (value,)),), names), count)
        for *_, count, name, value in ranked[:_RARE_VALUES_TRIED]
    ]


def likely_period(events: Events, entities: int) -> tuple[int, int]:
    """A round warning and monitoring time, between which an entity has a few events on average."""
    span = int(np.ptp(events.times))
    wanted = min(_EVENTS_IN_A_PERIOD * span * entities / len(events), span / 50)
    monitoring = next((each for each in _MONITORINGS if each >= wanted), _MONITORINGS[-1])
    return _warning_for(monitoring), monitoring


def useful_period(timeline: Timeline) -> tuple[int, int] | None:
    """The shortest round period, from the timeline's own on, that leaves enough targets, most with an event before.

    That must hold for the latest targets too, on which `learn` will judge its rules.
    """
    events = timeline.events
    longest = max(timeline.monitoring, int(np.ptp(events.times)) // _PERIODS_IN_SPAN)
    for monitoring in (each for each in _MONITORINGS if timeline.monitoring <= each <= longest):
        targets, warning = (
            timeline.target_rows.merged(choose_merge(timeline.target_rows, monitoring)),
            _warning_for(monitoring),
        )
        if len(targets) < _ENOUGH_TO_LEARN_FROM:
            continue
        keys = events.entities.codes, events.times, targets.entities, targets.times
        has_event = count_before(*keys, -monitoring) < count_before(*keys, 1 - warning)
        is_late = targets.times >= np.quantile(targets.times, 1 - _LATEST_SHARE, method="lower")
        if min(has_event.mean(), has_event[is_late].mean()) >= _USEFUL_CEILING:
            return warning, monitoring
    return None


def _warning_for(monitoring: int) -> int:
    return max(each for each in _WARNINGS if 48 * each <= monitoring)


def profile_targets(timeline: Timeline) -> TargetProfile:
    rows, monitoring = timeline.target_rows, timeline.monitoring
    merge = choose_merge(rows, monitoring)
    merged = timeline.merged(merge)
    gaps = sorted({merge, *(gap for gap in _MERGES if gap < monitoring)})
    bursts = [Bursts(gap, len(rows.merged(gap)), excess_repeats(rows, gap, monitoring)) for gap in gaps]
    return TargetProfile(len(rows), monitoring, merge, len(merged.targets), _ceilings(merged), bursts)


def _ceilings(timeline: Timeline) -> list[Ceiling]:
    """As `measures.recall_ceiling`, but from the targets' side, which takes one pass for each time, not each pair."""
    events, targets = timeline.events, timeline.targets
    keys = events.entities.codes, events.times, targets.entities, targets.times
    firsts = {monitoring: count_before(*keys, -monitoring) for monitoring in _MONITORINGS}
    stops = {warning: count_before(*keys, 1 - warning) for warning in _WARNINGS}
    return [
        Ceiling(warning, monitoring, float(np.mean(first < stop)))
        for warning, stop in stops.items()
        for monitoring, first in firsts.items()
        if warning < monitoring
    ]
