"""The checks that a ruleset passes before it is lowered, whoever made it."""

from collections import Counter

from twruntime.durations import MAX_DURATION
from twruntime.errors import RulesetError
from twruntime.model import Group, Pattern, Ruleset, Test
from twruntime.source import Reading

MAX_PATTERN_STATES = 16_384
"""Allows `{16384}`, a group of 14 different tests, or `A{127}|B{127}`; an entity pays 8 bytes a state."""

MAX_RULESET_STATES = 500_000
"""Allows 10,000 rules of 50 states, and keeps an entity's state within a few megabytes."""


def member_counts(group: Group) -> dict[Test, int]:
    """How many events each different test of the group needs."""
    counts: dict[Test, int] = {}
    for member in group.members:
        counts[member.test] = counts.get(member.test, 0) + member.count
    return counts


def count_states(pattern: Pattern) -> int:
    """One state for each way in which a group can be partly or wholly matched. Counting stops past the limit."""
    total = len(pattern.unless)
    for group in pattern.groups:
        ways = 1
        for count in member_counts(group).values():
            ways = min(ways * (count + 1), MAX_PATTERN_STATES + 2)
        total += ways - 1
    return total


def validate_pattern(pattern: Pattern, features: frozenset[str]) -> None:
    if not pattern.groups or not all(group.members for group in pattern.groups):
        raise RulesetError("a pattern and each of its groups need at least one test")
    if pattern.groups[0].adjacent or pattern.groups[0].absent is not None:
        raise RulesetError("the first group has no group before it to be linked to")
    if any(group.adjacent and group.absent is not None for group in pattern.groups):
        raise RulesetError("two groups are joined by `.` or by `* !T *`, not by both")
    if any(member.count < 1 for group in pattern.groups for member in group.members):
        raise RulesetError("a count is at least 1")
    for duration in (pattern.duration, *(clause.within for clause in pattern.unless)):
        _validate_duration(duration)
    for test in pattern.tests():
        _validate_test(test)
        for condition in test:
            if condition.feature not in features:
                raise RulesetError(f"{condition.feature!r} is not one of the features")
    if count_states(pattern) > MAX_PATTERN_STATES:
        raise RulesetError(
            f"the pattern needs more than the limit of {MAX_PATTERN_STATES:,} states; "
            "lower its counts, or join fewer different tests with `|`"
        )


def validate(ruleset: Ruleset) -> None:
    """Raise `RulesetError` unless the ruleset has a meaning and is within the limits."""
    if not isinstance(ruleset, Ruleset):
        raise TypeError(f"a ruleset is needed, not {type(ruleset).__name__}; `twruntime.load` reads one from a file")
    if not ruleset.features:
        raise RulesetError("a ruleset needs at least one feature")
    names = [rule.name for rule in ruleset.rules]
    for kind, listed in (("feature", ruleset.features), ("entity column", ruleset.entity), ("rule", names)):
        for name, count in Counter(listed).items():
            if count > 1:
                raise RulesetError(f"the {kind} {name!r} is named twice")
    for duration in (ruleset.warning, ruleset.monitoring, ruleset.merge):
        _validate_duration(duration or 0)
    if ruleset.monitoring is not None and (ruleset.warning or 0) >= ruleset.monitoring:
        raise RulesetError("the warning time must be below the monitoring time")
    _validate_test(ruleset.target or ())
    Reading.of(ruleset).check()
    features = frozenset(ruleset.features)
    for rule in ruleset.rules:
        try:
            validate_pattern(rule.pattern, features)
        except RulesetError as error:
            raise RulesetError(f"rule {rule.name!r}: {error}") from None
    if sum(count_states(rule.pattern) for rule in ruleset.rules) > MAX_RULESET_STATES:
        raise RulesetError(f"the rules together need more than the limit of {MAX_RULESET_STATES:,} states")


def _validate_duration(duration: int) -> None:
    if not 0 <= duration <= MAX_DURATION:
        raise RulesetError("a duration is negative or longer than 100 years")


def _validate_test(test: Test) -> None:
    if len({condition.feature for condition in test}) < len(test):
        raise RulesetError("a test names a feature twice")
    if not all(condition.values for condition in test):
        raise RulesetError("a set of values is empty")
