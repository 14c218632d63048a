"""Why a rule fired, and how far it got where it did not. Events are in sequence order, as those of a `Timeline` are."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from twdsl.english import describe_duration, describe_test
from twlearn.events import Events
from twlearn.explanation.matches import Match, Stretch, Tracer, stretch_of
from twlearn.problem.timeline import Timeline
from twruntime.model import Group, Member, Pattern, Rule, Ruleset, Unless
from twruntime.validation import member_counts

Reason = Literal[
    "fired",
    "unless",
    "too_late",
    "too_early",
    "not_adjacent",
    "forbidden",
    "too_slow",
    "missing_step",
    "other_event",
    "no_events",
    "no_rules",
]

_DISTANCE: dict[Reason, int] = {"fired": 0, "unless": 1, "too_late": 1, "too_early": 1}
_DURATIONS_LOOKED_BACK = 10
"""At one event, a match that took longer than this many times the rule's duration is no longer called too slow."""


@dataclass(frozen=True)
class Attempt:
    """How far a rule got, and what stopped it."""

    rule: str | None
    reason: Reason
    text: str
    """One sentence for readers. Where there is a rule, "it" is that rule."""
    events: tuple[int, ...] = ()
    """The indices of the events that matched."""
    needed: int = 0
    """How many events a whole match has."""
    blocker: int | None = None
    """The index of the event that broke a link or met an `unless`."""
    by: int | None = None
    """By how many microseconds it was too slow, too early or too late."""


def matched_events(pattern: Pattern, events: Events, event_index: int) -> list[int] | None:
    """The ascending indices of a shortest match that ends at this event, or None if the pattern does not fire there."""
    index = int(event_index)
    fired = _Trial(Rule("", pattern), _stretch_before(events, index, pattern.horizon)).firing(index, index + 1)
    return None if fired is None else list(fired.events)


def attempt_at(rule: Rule, events: Events, event_index: int) -> Attempt:
    """Why the rule fired at this event, or why not."""
    index, pattern = int(event_index), rule.pattern
    stretch = _stretch_before(events, index, max(pattern.horizon, _DURATIONS_LOOKED_BACK * pattern.duration))
    trial, last_tests = _Trial(rule, stretch), member_counts(pattern.groups[-1])
    if not any(len(stretch.passing(test, index, index + 1)) for test in last_tests):
        ending = ", or with ".join(map(describe_test, last_tests))
        return trial.attempt("other_event", f"A match ends with {ending}, which this is not.", [])
    return trial.firing(index, index + 1) or trial.near_miss(index, index + 1) or trial.progress(index, index + 1)


def closest_rule(ruleset: Ruleset, timeline: Timeline, target_index: int) -> Attempt:
    """The attempt of the rule that came closest to predicting `timeline.targets[target_index]`.

    Firings count as too early, and matches as too slow, for one monitoring time before the prediction period.
    """
    if not ruleset.rules:
        return Attempt(None, "no_rules", "There are no rules.")
    time, entity = int(timeline.targets.times[target_index]), int(timeline.targets.entities[target_index])
    reach = 2 * timeline.monitoring + max(rule.pattern.horizon for rule in ruleset.rules)
    stretch = stretch_of(timeline.events, entity, time - reach, time)
    attempts = (_Trial(rule, stretch).before_target(time, timeline) for rule in ruleset.rules)
    return min(attempts, key=lambda each: (-len(each.events) / (each.needed or 1), _DISTANCE.get(each.reason, 2)))


def _stretch_before(events: Events, index: int, reach: int) -> Stretch:
    time = int(events.times[index])
    return stretch_of(events, int(events.entities.codes[index]), time - reach, time)


class _Trial:
    """One rule on one stretch. `start` and `stop` bound the indices of the events at which it should have fired."""

    def __init__(self, rule: Rule, stretch: Stretch) -> None:
        self.name, self.pattern, self.stretch = rule.name, rule.pattern, stretch
        self.tracer = Tracer(rule.pattern.groups, stretch)
        self.sizes = [sum(member.count for member in group.members) for group in rule.pattern.groups]

    def attempt(
        self, reason: Reason, text: str, events: list[int], blocker: int | None = None, by: int | None = None
    ) -> Attempt:
        return Attempt(self.name, reason, text, tuple(events), sum(self.sizes), blocker, by)

    def before_target(self, time: int, timeline: Timeline) -> Attempt:
        stretch, opens, closes = self.stretch, time - timeline.monitoring, time - timeline.warning
        start, stop = stretch.index_at(opens), stretch.index_at(closes + 1)
        if fired := self.firing(start, stop):
            lead = describe_duration(time - stretch.time(fired.events[-1]))
            return replace(fired, text=f"It fired {lead} before the target.")
        near = self.near_miss(start, stop) if start < stop else None
        if near and near.reason == "unless":
            return near
        if fired := self.firing(stop, stretch.stop):
            by = stretch.time(fired.events[-1]) - closes
            text = f"It fired {describe_duration(by)} too late to give {describe_duration(timeline.warning)} of notice."
            return replace(fired, reason="too_late", text=text, by=by)
        if fired := self.firing(stretch.index_at(opens - timeline.monitoring), start, latest=True):
            by, stands = opens - stretch.time(fired.events[-1]), describe_duration(timeline.monitoring)
            text = f"It fired {describe_duration(by)} too early, as a prediction stands for {stands}."
            return replace(fired, reason="too_early", text=text, by=by)
        if start == stop:
            return Attempt(None, "no_events", "There were no events at all in the prediction period.")
        return near or self.progress(start, stop)

    def firing(self, start: int, stop: int, latest: bool = False) -> Attempt | None:
        matches = self._in_time(self.tracer, start, stop)
        for match in reversed(matches) if latest else matches:
            if self._muting(match.last) is None:
                return self.attempt("fired", "It fired.", self.tracer.events_of(match))
        return None

    def near_miss(self, start: int, stop: int) -> Attempt | None:
        """Given that the rule did not fire, find all its events by giving up `unless`, the links or the duration."""
        for match in self._in_time(self.tracer, start, stop):
            if muting := self._muting(match.last):
                clause, blocker = muting
                gap = describe_duration(self.stretch.time(match.last) - self.stretch.time(blocker))
                text = (
                    f"It matched, but {gap} earlier there was {describe_test(clause.test)}, "
                    f"which stops it for {describe_duration(clause.within)}."
                )
                return self.attempt("unless", text, self.tracer.events_of(match), blocker)
        unlinked = Tracer(tuple(Group(group.members) for group in self.pattern.groups), self.stretch)
        if matches := self._in_time(unlinked, start, stop):
            return self._broken_link(unlinked.events_of(min(matches, key=lambda match: match.last - match.first)))
        for tracer in self.tracer, unlinked:
            ending = (match for match in tracer.matches(self.stretch.start, stop) if match.last >= start)
            if quickest := min(ending, key=lambda match: match.span, default=None):
                by = quickest.span - self.pattern.duration
                took, excess, limit = map(describe_duration, (quickest.span, by, self.pattern.duration))
                text = f"Its events came, but took {took}, which is {excess} more than the {limit} allowed."
                return self.attempt("too_slow", text, tracer.events_of(quickest), by=by)
        return None

    def progress(self, start: int, stop: int) -> Attempt:
        """Given that not all the rule's events came, find the longest beginning of it that did, whatever the links."""
        earliest = self._earliest(start)

        def latest(groups: list[Group]) -> Match | None:
            matches = Tracer(tuple(groups), self.stretch).matches(earliest, stop)
            return next((match for match in reversed(matches) if match.span <= self.pattern.duration), None)

        done: list[Group] = []
        for group in self.pattern.groups:
            members: list[Member] = []
            lacking = []
            for test, count in member_counts(group).items():
                # The last event is known to be lacking, even if a whole match ended before `start`.
                taken = sum(self.sizes[: len(done)]) + sum(member.count for member in members)
                most = min(count, sum(self.sizes) - 1 - taken, len(self.stretch.passing(test, earliest, stop)))
                options = [[*done, Group((*members, Member(test, number)))] for number in range(1, most + 1)]
                got = bisect_left(options, True, key=lambda groups: latest(groups) is None)
                members += [Member(test, got)] if got else []
                lacking += [describe_test(test, count - got)] if got < count else []
            done += [Group(tuple(members))] if members else []
            if lacking:
                break
        match = latest(done) if done else None
        events = Tracer(tuple(done), self.stretch).events_of(match) if match else []
        text = (
            f"It found {len(events):,} of its {sum(self.sizes):,} events, and still needed {', plus '.join(lacking)}."
        )
        return self.attempt("missing_step", text if events else f"It never began: it needs {lacking[0]}.", events)

    def _earliest(self, start: int) -> int:
        """The first event that can be part of a match that ends at `start` or later."""
        return self.stretch.index_at(self.stretch.time(start) - self.pattern.duration)

    def _in_time(self, tracer: Tracer, start: int, stop: int) -> list[Match]:
        matches = tracer.matches(self._earliest(start), stop) if start < stop else ()
        return [match for match in matches if match.last >= start and match.span <= self.pattern.duration]

    def _muting(self, index: int) -> tuple[Unless, int] | None:
        for clause in self.pattern.unless:
            since = self.stretch.index_at(self.stretch.time(index) - clause.within)
            if len(passing := self.stretch.passing(clause.test, since, index)):
                return clause, int(passing[-1])
        return None

    def _broken_link(self, events: list[int]) -> Attempt | None:
        for step, (group, place) in enumerate(zip(self.pattern.groups[1:], accumulate(self.sizes), strict=False), 1):
            forbidden = () if group.adjacent else group.absent
            if forbidden is None:
                continue
            if len(between := self.stretch.passing(forbidden, events[place - 1] + 1, events[place])):
                what = describe_test(forbidden) if forbidden else "another event"
                text = f"Its events came in time, but {what} came between steps {step} and {step + 1}."
                return self.attempt("not_adjacent" if group.adjacent else "forbidden", text, events, int(between[0]))
        return None
