"""What a ruleset means, free of how it was spelled. Times and durations are whole microseconds.

The field names are the keys of the `.twb` format, so renaming one needs a new format version.
"""

from collections.abc import Iterator, Mapping

from msgspec import Struct


class _Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Condition(_Record, frozen=True, order=True, cache_hash=True):
    """Holds when the feature has one of the values or, if negated, when it has none of them or is missing."""

    feature: str
    values: tuple[str, ...]
    negated: bool = False

    def holds(self, value: str | None) -> bool:
        return (value in self.values) != self.negated


Test = tuple[Condition, ...]
"""Passes an event when all its conditions hold, so the empty test passes every event."""


class Member(_Record, frozen=True, order=True):
    """`test{count}`."""

    test: Test
    count: int = 1


class Group(_Record, frozen=True, cache_hash=True):
    """Tests joined by `|`, and the link from the group before: `.` if adjacent, `* !absent *`, or else `*`."""

    members: tuple[Member, ...]
    adjacent: bool = False
    absent: Test | None = None


class Unless(_Record, frozen=True, order=True):
    test: Test
    within: int


class Pattern(_Record, frozen=True):
    duration: int
    groups: tuple[Group, ...]
    unless: tuple[Unless, ...] = ()

    def tests(self) -> Iterator[Test]:
        for group in self.groups:
            if group.absent is not None:
                yield group.absent
            yield from (member.test for member in group.members)
        yield from (clause.test for clause in self.unless)

    @property
    def horizon(self) -> int:
        """How long an event can affect whether this pattern fires."""
        return max([self.duration, *(clause.within for clause in self.unless)])


Fields = Mapping[str, str | tuple[str, ...]]
"""The keys and values of one `@name(key=value, ...)`."""


class Rule(_Record, frozen=True):
    """A named pattern, with what the ruleset says about it."""

    name: str
    pattern: Pattern
    annotations: Mapping[str, Fields] = {}
    comments: tuple[str, ...] = ()
    """The comment lines above the rule, each without its `#`."""


class Ruleset(_Record, frozen=True):
    """Settings and rules, best first. Without rules it states a problem to learn."""

    time: str
    features: tuple[str, ...]
    entity: tuple[str, ...] = ()
    target: Test | None = None
    warning: int | None = None
    monitoring: int | None = None
    merge: int | None = None
    annotations: Mapping[str, Fields] = {}
    rules: tuple[Rule, ...] = ()

    def tested_features(self) -> tuple[str, ...]:
        """The features that some rule looks at."""
        tested = {condition.feature for rule in self.rules for test in rule.pattern.tests() for condition in test}
        return tuple(feature for feature in self.features if feature in tested)
