"""What a new ruleset changes: in its text and, given events, in whom it pages."""

from dataclasses import dataclass

from twdsl import Rules, load
from twdsl.changes import Changes, find_changes
from twlearn.measuring.outcomes import Outcomes, deployed_outcomes
from twlearn.reading import Source
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.source import Reading


@dataclass(frozen=True)
class Case:
    """A target or a false alarm, and the rule whose alert it is owed to."""

    time: str
    entity: str
    rule: str


@dataclass(frozen=True)
class Shift:
    """How many cases each ruleset has, and those that only one of them has."""

    old: int
    new: int
    gained: list[Case]
    lost: list[Case]


@dataclass(frozen=True)
class Difference(Changes):
    """The changes to settings and rules, and what they do to the alerts."""

    targets: Shift | None = None
    """Those that alerts predict. None without events."""
    false_alarms: Shift | None = None


def diff(
    old: Rules, new: Rules, events: Source | None = None, targets: Source | None = None, *, reading: Reading = Reading()
) -> Difference:
    """Each ruleset runs as deployed: under its own settings and operating point."""
    old, new = load(old), load(new)
    changes = find_changes(old, new)
    if events is None:
        if targets is not None:
            raise InputError("a targets file is of use only with events; name those too")
        return Difference(changes.settings, changes.rules)

    before, after = deployed_outcomes(reading.applied_to(old), reading.applied_to(new), events, targets)
    return Difference(changes.settings, changes.rules, *map(_shift, before, after))


def _shift(old: Outcomes, new: Outcomes) -> Shift:
    gained, lost = (
        [Case(format_time(key[0]), key[1], one[key]) for key in sorted(one.keys() - other.keys())]
        for one, other in ((new, old), (old, new))
    )
    return Shift(len(old), len(new), gained, lost)
