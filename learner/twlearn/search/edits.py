"""The patterns one step away from a pattern. Durations are left as they are, for the caller to fit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import prod

from msgspec.structs import replace

from twlearn.search.screening import Clues
from twruntime.model import Condition, Group, Member, Pattern, Test

_MOST_TESTS = 5
_MOST_UNLESS = 2
_MOST_GROUP_STATES = 200
_LARGEST_COUNT = 1_000


def complexity(pattern: Pattern, favoured: Sequence[Test]) -> float:
    """How much room the pattern had to fit chance. One of `favoured` tests alone had less: it was not picked."""
    tests = list(pattern.tests())
    if all(test in favoured for test in tests):
        size = 0.5 * len(tests)
    else:  # Beside named events, a test that nearly all pass is a stand-in for one yet to be named.
        size = sum(sum(0.5 + 0.5 * (len(part.values) + part.negated) for part in test) or 1.5 for test in tests)
    size += sum(0.1 + 0.5 * group.adjacent for group in pattern.groups[1:])
    return size + 0.25 * (event_count(pattern) > 1) + 0.5 * len(pattern.unless)


def size(pattern: Pattern) -> int:
    """How much there is to read: one for each value, each test that names none, and each `.`."""
    values = sum(sum(len(condition.values) for condition in test) or 1 for test in pattern.tests())
    return values + sum(group.adjacent for group in pattern.groups)


def event_count(pattern: Pattern) -> int:
    return sum(member.count for group in pattern.groups for member in group.members)


def is_searchable(pattern: Pattern) -> bool:
    for group in pattern.groups:
        states = prod(member.count + 1 for member in group.members)
        if states > (_MOST_GROUP_STATES if len(group.members) > 1 else _LARGEST_COUNT + 1):
            return False
    return len(list(pattern.tests())) <= _MOST_TESTS and len(pattern.unless) <= _MOST_UNLESS


def is_plain(test: Test) -> bool:
    """Whether the test just names one value."""
    return len(test) == 1 and len(test[0].values) == 1 and not test[0].negated


def single(test: Test, count: int = 1) -> Pattern:
    return Pattern(0, (Group((Member(test, count),)),))


def extensions(pattern: Pattern, clues: Clues) -> Iterator[Pattern]:
    """Add one test or condition, as the clues suggest."""
    groups, last = pattern.groups, len(pattern.groups) - 1
    for test in clues.recent:
        new = Group((Member(test),))
        yield _with_members(pattern, 0, (*groups[0].members, Member(test)))
        yield _splice(pattern, 0, 0, new)
        yield _splice(pattern, 0, 1, new, replace(groups[0], adjacent=True))
        for place in range(1, len(groups)):
            yield _splice(pattern, place, place, new)
    for index, clause in enumerate(pattern.unless):
        if last:
            unmuted = replace(pattern, unless=pattern.unless[:index] + pattern.unless[index + 1 :])
            yield _splice(unmuted, last, last + 1, Group(groups[last].members, absent=clause.test))
    for test in clues.quiet:
        for place in range(1, len(groups)):
            yield _splice(pattern, place, place + 1, Group(groups[place].members, absent=test))
    negations = [(replace(test[0], negated=True),) for test in clues.failing if len(test) == 1]
    for test in clues.passing + negations:
        members = groups[last].members
        for index, member in enumerate(members):
            if (narrowed := _both(member.test, test)) is not None:
                yield _with_member(pattern, last, index, Member(narrowed, member.count))
                if member.count > 1:
                    yield _with_member(pattern, last, index, Member(member.test, member.count - 1), Member(narrowed))


def continuation(pattern: Pattern, test: Test) -> Pattern:
    return _splice(pattern, len(pattern.groups), len(pattern.groups), Group((Member(test),)))


def namings(pattern: Pattern, usual: list[Test]) -> Iterator[Pattern]:
    """Put a test that usually passes there in the place of a vaguer one."""
    for place, index, member in _members(pattern):
        for test in usual[:1] if is_plain(member.test) else usual:
            yield _with_member(pattern, place, index, Member(test))
            if member.count > 1:
                yield _with_member(pattern, place, index, Member(test), Member(member.test, member.count - 1))


def widenings(pattern: Pattern, tests: list[Test], count: int) -> Iterator[Pattern]:
    """Let a condition accept one more value: each of the first `count` that `tests` offer for its feature."""
    for place, index, member in _members(pattern):
        for at, condition in enumerate(member.test):
            offered = (test[0] for test in tests if len(test) == 1 and test[0].feature == condition.feature)
            fresh = [other for other in offered if not set(other.values) <= set(condition.values)]
            for other in fresh[: 0 if condition.negated else count]:
                test = _with_values(member.test, at, {*condition.values, *other.values})
                yield _with_member(pattern, place, index, Member(test, member.count))


def rearrangements(pattern: Pattern) -> Iterator[Pattern]:
    """Change a count, a link or the order."""
    groups = pattern.groups
    for place, index, member in _members(pattern):
        for count in (member.count + 1, 2 * member.count, 3 * member.count // 2, 2 * member.count // 3):
            yield _with_member(pattern, place, index, Member(member.test, max(1, count)))
        if len(groups[place].members) > 1:
            rest, alone = tuple(other for other in groups[place].members if other != member), Group((member,))
            yield _splice(pattern, place, place + 1, replace(groups[place], members=rest), alone)
    for place in range(1, len(groups)):
        yield _splice(pattern, place, place + 1, Group(groups[place].members, adjacent=True))
        yield _with_members(
            _splice(pattern, place, place + 1), place - 1, groups[place - 1].members + groups[place].members
        )


def decrements(pattern: Pattern) -> Iterator[Pattern]:
    """Lower one count by one."""
    for place, index, member in _members(pattern):
        if member.count > 1:
            yield _with_member(pattern, place, index, Member(member.test, member.count - 1))


def loosenings(pattern: Pattern) -> Iterator[Pattern]:
    """Drop one `unless`, or make one link a plain `*`."""
    groups = pattern.groups
    for index in range(len(pattern.unless)):
        yield replace(pattern, unless=pattern.unless[:index] + pattern.unless[index + 1 :])
    for place, group in enumerate(groups):
        if group.adjacent or group.absent is not None:
            yield _splice(pattern, place, place + 1, Group(group.members))


def relaxations(pattern: Pattern) -> Iterator[Pattern]:
    """Drop one test, condition, link or `unless`."""
    groups = pattern.groups
    yield from loosenings(pattern)
    for place, index, member in _members(pattern):
        if len(groups) > 1 or len(groups[place].members) > 1:
            yield _with_member(pattern, place, index)
        if len(member.test) > 1:
            for at in range(len(member.test)):
                yield _with_member(
                    pattern, place, index, Member(member.test[:at] + member.test[at + 1 :], member.count)
                )


def blankings(pattern: Pattern, spared: Sequence[Test]) -> Iterator[tuple[Test, Pattern]]:
    """Let one test pass every event."""
    for place, index, member in _members(pattern):
        if member.test not in spared:
            yield member.test, _with_member(pattern, place, index, Member((), member.count))


def narrowings(pattern: Pattern) -> Iterator[Pattern]:
    """Take one value out of a set."""
    for place, index, member in _members(pattern):
        for at, condition in enumerate(member.test):
            for value in condition.values if len(condition.values) > 1 and not condition.negated else ():
                others = _with_values(member.test, at, set(condition.values) - {value})
                yield _with_member(pattern, place, index, Member(others, member.count))


def separations(pattern: Pattern) -> Iterator[Pattern]:
    """Turn a count of a small set into one event for each of its values."""
    for place, index, member in _members(pattern):
        for at, condition in enumerate(member.test):
            if 1 < member.count == len(condition.values) and not condition.negated:
                apart = (Member(_with_values(member.test, at, [value])) for value in condition.values)
                yield _with_member(pattern, place, index, *apart)


def _with_values(test: Test, at: int, values: Iterable[str]) -> Test:
    return (*test[:at], replace(test[at], values=tuple(sorted(values))), *test[at + 1 :])


def _members(pattern: Pattern) -> Iterator[tuple[int, int, Member]]:
    return ((place, *item) for place, group in enumerate(pattern.groups) for item in enumerate(group.members))


def _both(test: Test, other: Test) -> Test | None:
    """The test that passes what both do, or None if that is no new test."""
    conditions = {condition.feature: condition for condition in test}
    for condition in other:
        known = conditions.setdefault(condition.feature, condition)
        if known.negated and condition.negated:
            conditions[known.feature] = replace(known, values=tuple(sorted({*known.values, *condition.values})))
            continue
        offered, judge = (condition, known) if known.negated else (known, condition)
        if not (values := tuple(filter(judge.holds, offered.values))):
            return None
        conditions[known.feature] = Condition(known.feature, values)
    both = tuple(sorted(conditions.values()))
    return None if both == test else both


def _with_member(pattern: Pattern, place: int, index: int, *new: Member) -> Pattern:
    members = pattern.groups[place].members
    return _with_members(pattern, place, (*members[:index], *new, *members[index + 1 :]))


def _with_members(pattern: Pattern, place: int, members: Iterable[Member]) -> Pattern:
    counts: Counter[Test] = Counter()
    for member in members:
        counts[member.test] += member.count
    group = replace(pattern.groups[place], members=tuple(Member(*item) for item in sorted(counts.items())))
    return _splice(pattern, place, place + 1, *([group] if counts else []))


def _splice(pattern: Pattern, start: int, stop: int, *new: Group) -> Pattern:
    first, *others = (*pattern.groups[:start], *new, *pattern.groups[stop:])
    return replace(pattern, groups=(Group(first.members), *others))
