"""Explanations for input as users give it: a row of the events, or the targets that were missed."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from twdsl import Rules, load
from twdsl.english import select_rules
from twlearn.events import Events, Flags
from twlearn.explanation.progress import Attempt, attempt_at, closest_rule
from twlearn.matching.firings import find_firings
from twlearn.ordering import by_entity
from twlearn.problem.loading import load_timeline, require_targets
from twlearn.problem.spans import Moment, read_moment
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source, read_events
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.operating import alerting_rules
from twruntime.reading.values import value_text
from twruntime.source import Reading


@dataclass(frozen=True)
class EventRecord:
    row: int
    time: int
    """Microseconds since 1970-01-01 UTC."""
    values: dict[str, str]
    """Those of the tested features that are not missing."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"time": format_time(self.time)}


@dataclass(frozen=True)
class Finding:
    """An attempt, with the events that its indices stand for."""

    attempt: Attempt
    events: tuple[EventRecord, ...]
    blocker: EventRecord | None

    def to_dict(self) -> dict[str, Any]:
        attempt, blocker = self.attempt, self.blocker and self.blocker.to_dict()
        events = [event.to_dict() for event in self.events]
        return {
            "rule": attempt.rule,
            "reason": attempt.reason,
            "text": attempt.text,
            "events": events,
            "blocker": blocker,
        }


@dataclass(frozen=True)
class ExplainedRow:
    """An event, and why each rule did or did not fire at it."""

    entity: str
    event: EventRecord
    findings: tuple[Finding, ...]
    """One for each rule, in the order of the rules."""

    def to_dict(self) -> dict[str, Any]:
        return {"entity": self.entity, **self.event.to_dict(), "findings": [each.to_dict() for each in self.findings]}


@dataclass(frozen=True)
class ExplainedTarget:
    entity: str
    time: int
    missed: bool
    closest: Finding

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"time": format_time(self.time), "closest": self.closest.to_dict()}


@dataclass(frozen=True)
class ExplainedTargets:
    """How many targets were missed, and the closest rule for the earliest of them."""

    targets: int
    """How many targets have the entity and time that were asked for."""
    missed: int
    explained: tuple[ExplainedTarget, ...]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"explained": [each.to_dict() for each in self.explained]}


def explain_row(
    rules: Rules, events: Source, row: int, *, rule: str | None = None, reading: Reading = Reading()
) -> ExplainedRow:
    """Why each rule, or the named one, did or did not fire at this row. Rows are numbered as `score` does."""
    ruleset = reading.applied_to(load(rules))
    chosen, table = select_rules(ruleset, rule), read_events(events, ruleset)
    table = table.take(by_entity(table.entities.codes, table.times))
    rows = table.rows_at(np.arange(len(table)))
    if not len(rows):
        raise InputError("the input holds no events")
    if not rows.min() <= row <= rows.max() or row not in rows:
        raise InputError(f"row {row} holds no event; the events are in rows {rows.min()} to {rows.max()}")
    index = int(np.argmax(rows == row))
    findings = tuple(_finding(attempt_at(each, table, index), table) for each in chosen)
    return ExplainedRow(table.entities.values[table.entities.codes[index]] or "", _record(table, index), findings)


def explain_missed(
    rules: Rules,
    events: Source,
    targets: Source | None = None,
    *,
    rule: str | None = None,
    on: str | None = None,
    at: Moment | None = None,
    limit: int | None = 5,
    reading: Reading = Reading(),
) -> ExplainedTargets:
    """The closest rule for each of the earliest targets that no alerting rule, or the named rule, predicts.

    `on` picks an entity. `at` picks a time, and a target there is explained even if it was predicted.
    """
    if limit is not None and limit < 0:
        raise InputError(f"the number of targets to explain is 0 or more, not {limit}")
    ruleset = reading.applied_to(load(rules))
    considered = replace(ruleset, rules=select_rules(ruleset, rule))
    alerting = tuple(each for each, alerts in zip(ruleset.rules, alerting_rules(ruleset), strict=True) if alerts)
    counting = replace(ruleset, rules=alerting) if rule is None else considered
    timeline = load_timeline(ruleset, events, targets)
    require_targets(timeline, ruleset)
    asked = _asked_for(timeline, on, at)
    missed = asked & ~timeline.predicted_by(find_firings(counting, timeline.events).events)
    chosen, times = np.flatnonzero(missed if at is None else asked), timeline.targets.times
    explained = (
        ExplainedTarget(
            timeline.events.entities.values[timeline.targets.entities[target]] or "",
            int(times[target]),
            bool(missed[target]),
            _finding(closest_rule(considered if missed[target] else counting, timeline, target), timeline.events),
        )
        for target in chosen[np.argsort(times[chosen], kind="stable")][:limit].tolist()
    )
    return ExplainedTargets(int(asked.sum()), int(missed.sum()), tuple(explained))


def _asked_for(timeline: Timeline, entity: str | None, time: Moment | None) -> Flags:
    targets, names = timeline.targets, timeline.events.entities.values
    asked = np.ones(len(targets), np.bool_)
    if entity is not None:
        wanted = value_text(entity) or ""
        asked = np.array([name == wanted for name in names])[targets.entities]
        if not asked.any():
            examples = ", ".join(repr(names[code]) for code in np.unique(targets.entities)[:5])
            raise InputError(f"the entity {entity!r} has no targets; some that do are {examples}")
    if time is not None:
        moment, times = read_moment(time, timeline.events.reading, "--at"), targets.times[asked]
        if (nearest := int(times[np.abs(times - moment).argmin()])) != moment:
            raise InputError(f"no target is at {format_time(moment)}; the nearest is at {format_time(nearest)}")
        asked &= targets.times == moment
    return asked


def _finding(attempt: Attempt, events: Events) -> Finding:
    blocker = None if attempt.blocker is None else _record(events, attempt.blocker)
    return Finding(attempt, tuple(_record(events, index) for index in attempt.events), blocker)


def _record(events: Events, index: int) -> EventRecord:
    values = {name: value for name, column in events.columns.items() if (value := column.values[column.codes[index]])}
    return EventRecord(int(events.rows_at(np.array([index]))[0]), int(events.times[index]), values)
