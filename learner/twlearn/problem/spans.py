"""Stretches of the data: the one that a ruleset was learned on, and those that a user asks about."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from twlearn.problem.holdout import Split, held_out_entities
from twlearn.problem.timeline import Timeline
from twruntime.durations import SECOND
from twruntime.errors import InputError, RulesetError
from twruntime.instants import MAX_TIME, MIN_TIME, format_time
from twruntime.model import Fields, Ruleset
from twruntime.reading.times import TimeReader, parse_time
from twruntime.source import Reading

Moment = str | float | datetime
"""ISO 8601, or a time as the events spell it."""


@dataclass(frozen=True)
class LearnedSpan:
    """`@learned`."""

    start: int
    end: int
    """Everything that was learned from lies before this time."""
    lot: str | None = None
    """The entities whose lot is this or higher were held out."""

    @classmethod
    def of_split(cls, split: Split) -> "LearnedSpan":
        past_last = min((split.training.end // SECOND + 1) * SECOND, MAX_TIME)
        return cls(int(split.training.events.times.min()), past_last if split.cut is None else split.cut, split.lot)

    @classmethod
    def of(cls, ruleset: Ruleset) -> "LearnedSpan | None":
        fields = ruleset.annotations.get("learned", {})
        if "until" not in fields:
            return None
        try:
            start, end = (parse_time(text) for text in (fields.get("from", fields["until"]), fields["until"]))
        except InputError as error:
            raise RulesetError(f"@learned: {error}") from None
        lot = fields.get("held_out_lot")
        return cls(start, end, None if lot is None else str(lot))

    def fields(self) -> Fields:
        lot = {} if self.lot is None else {"held_out_lot": self.lot}
        return {"from": format_time(self.start), "until": format_time(self.end), **lot}

    def precedes(self, timeline: Timeline) -> bool:
        """Whether every event is later than the span, so that every target counts as later too."""
        return bool(timeline.events.times.min(initial=MAX_TIME) >= self.end)

    def later(self, timeline: Timeline) -> Timeline | None:
        return _unless_empty(timeline if self.precedes(timeline) else timeline.since(self.end))

    def held_out(self, timeline: Timeline) -> Timeline | None:
        if self.lot is None:
            return None
        return _unless_empty(timeline.of_entities(held_out_entities(timeline, self.lot)))

    def unseen(self, timeline: Timeline) -> Timeline | None:
        """The later data together with the held-out entities."""
        if self.lot is None:
            return self.later(timeline)
        held, targets, events = held_out_entities(timeline, self.lot), timeline.targets, timeline.events
        counted = held[targets.entities] | (targets.times - timeline.monitoring >= self.end)
        return _unless_empty(timeline.narrowed(counted, held[events.entities.codes] | (events.times >= self.end)))


def window(timeline: Timeline, start: Moment | None, end: Moment | None) -> Timeline:
    """`Timeline.between`, for times as users give them."""
    if start is None and end is None:
        return timeline
    times, (first, stop) = timeline.events.times, window_bounds(start, end, timeline.events.reading)
    if len(times) and not np.any((times >= first) & (times < stop)):
        raise InputError(
            "no event lies within --from and --until; "
            f"the events run from {format_time(int(times.min()))} to {format_time(int(times.max()))}"
        )
    return timeline.between(first, stop)


def window_bounds(start: Moment | None, end: Moment | None, reading: Reading) -> tuple[int, int]:
    first = MIN_TIME if start is None else read_moment(start, reading, "--from")
    stop = MAX_TIME + 1 if end is None else read_moment(end, reading, "--until")
    if first >= stop:
        raise InputError("--from must be before --until")
    return first, stop


def read_moment(moment: Moment, reading: Reading, option: str) -> int:
    for way in reading, Reading(zone=reading.zone, span=reading.span):
        try:
            return TimeReader(way)(moment)
        except InputError as error:
            complaint = f"{option}: {error}"
    raise InputError(complaint)


def _unless_empty(timeline: Timeline) -> Timeline | None:
    return timeline if timeline.judged.any() else None
