"""What targets allow: their recall ceilings, their bursts, and times at which `learn` could predict them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from twlearn.events import Events
from twlearn.ordering import count_before
from twlearn.problem.bursts import choose_merge, excess_repeats
from twlearn.problem.holdout import DEFAULT_HOLDOUT, Split, split_by_time
from twlearn.problem.timeline import Timeline
from twruntime.durations import DAY, HOUR, MINUTE, SECOND
from twruntime.errors import InputError

ENOUGH_TO_LEARN_FROM = 30

_WARNINGS = SECOND, MINUTE, 10 * MINUTE, HOUR, DAY
_MONITORINGS = MINUTE, 10 * MINUTE, HOUR, 8 * HOUR, DAY, 7 * DAY, 30 * DAY
_MERGES = 0, MINUTE, 10 * MINUTE, HOUR, DAY
_EVENTS_IN_A_PERIOD = 2
_USEFUL_CEILING = 0.5
_FEWEST_ON_A_SIDE = 5
_PERIODS_IN_SPAN = 20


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


def likely_period(events: Events, entities: int) -> tuple[int, int]:
    """A round warning and monitoring time, between which an entity has a few events on average."""
    span = int(np.ptp(events.times))
    wanted = min(_EVENTS_IN_A_PERIOD * span * entities / len(events), span / 50)
    monitoring = next((each for each in _MONITORINGS if each >= wanted), _MONITORINGS[-1])
    return _warning_for(monitoring), monitoring


def useful_period(timeline: Timeline) -> Timeline | None:
    """The timeline with the shortest round period, from its own on, that leaves enough targets to predict.

    That must hold on both sides of the split: where `learn` will search for rules, and where it will judge them.
    """
    longest = max(timeline.monitoring, int(np.ptp(timeline.events.times)) // _PERIODS_IN_SPAN)
    for monitoring in (each for each in _MONITORINGS if timeline.monitoring <= each <= longest):
        tried = _merged(replace(timeline, warning=_warning_for(monitoring), monitoring=monitoring))
        # A split copies the events, so it is made only for what passes as a whole.
        split = _is_predictable(tried, ENOUGH_TO_LEARN_FROM) and default_split(tried)
        if split and all(
            side and _is_predictable(side, _FEWEST_ON_A_SIDE) for side in (split.training, split.held_out)
        ):
            return tried
    return None


def default_split(timeline: Timeline) -> Split | None:
    """The split that `learn` makes without --merge and --holdout, less the columns. None where it would refuse."""
    bare = replace(timeline, events=replace(timeline.events, columns={}))
    try:
        return split_by_time(_merged(bare), DEFAULT_HOLDOUT)
    except InputError:
        return None


def _merged(timeline: Timeline) -> Timeline:
    return timeline.merged(choose_merge(timeline.target_rows, timeline.monitoring))


def _is_predictable(timeline: Timeline, fewest: int) -> bool:
    if len(timeline.targets) < fewest:
        return False
    [ceiling] = _ceilings(timeline, [timeline.warning], [timeline.monitoring])
    return ceiling.recall >= _USEFUL_CEILING


def _warning_for(monitoring: int) -> int:
    return max(each for each in _WARNINGS if 48 * each <= monitoring)


def profile_targets(timeline: Timeline) -> TargetProfile:
    rows, monitoring = timeline.target_rows, timeline.monitoring
    merge = choose_merge(rows, monitoring)
    merged = timeline.merged(merge)
    gaps = sorted({merge, *(gap for gap in _MERGES if gap < monitoring)})
    bursts = [Bursts(gap, len(rows.merged(gap)), excess_repeats(rows, gap, monitoring)) for gap in gaps]
    ceilings = _ceilings(merged, _WARNINGS, _MONITORINGS)
    return TargetProfile(len(rows), monitoring, merge, len(merged.targets), ceilings, bursts)


def _ceilings(timeline: Timeline, warnings: Sequence[int], monitorings: Sequence[int]) -> list[Ceiling]:
    """As `measures.recall_ceiling`, but from the targets' side, which takes one pass for each time, not each pair."""
    events, targets = timeline.events, timeline.targets
    keys = events.entities.codes, events.times, targets.entities, targets.times
    firsts = {monitoring: count_before(*keys, -monitoring) for monitoring in monitorings}
    stops = {warning: count_before(*keys, 1 - warning) for warning in warnings}
    return [
        Ceiling(warning, monitoring, float(np.mean(first < stop)))
        for warning, stop in stops.items()
        for monitoring, first in firsts.items()
        if warning < monitoring
    ]
