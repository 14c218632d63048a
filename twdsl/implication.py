"""What follows from patterns alone. Every yes holds on all events; a no may only mean that no proof was found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

from twruntime.model import Condition, Group, Member, Pattern, Test, Unless


def normal_form(pattern: Pattern) -> Pattern:
    """The same meaning, with all that is unordered sorted, and `A * A` as `A{2}`."""
    groups: list[Group] = []
    for group in pattern.groups:
        counts: Counter[Test] = Counter()
        for member in group.members:
            counts[sorted_test(member.test)] += member.count
        adjacent = group.adjacent or group.absent == ()
        absent = sorted_test(group.absent) if group.absent else None
        if groups and not _is_tight(group) and len(counts) == 1 and [m.test for m in groups[-1].members] == [*counts]:
            before = groups.pop()
            counts[before.members[0].test] += before.members[0].count
            adjacent, absent = before.adjacent, before.absent
        groups.append(Group(tuple(Member(*item) for item in sorted(counts.items())), adjacent, absent))
    unless = sorted({Unless(sorted_test(clause.test), clause.within) for clause in pattern.unless})
    return Pattern(pattern.duration if event_count(groups) > 1 else 0, tuple(groups), tuple(unless))


def event_count(groups: Iterable[Group]) -> int:
    return sum(member.count for group in groups for member in group.members)


def implies(narrow: Test, broad: Test) -> bool:
    """Whether every event that passes `narrow` passes `broad`."""
    return all(any(_condition_implies(given, wanted) for given in narrow) for wanted in broad)


def covers(broad: Pattern, narrow: Pattern) -> bool:
    """Whether `broad` fires wherever `narrow` does. Both are in normal form."""
    if broad.duration < narrow.duration and event_count(broad.groups) > 1:
        return False
    for clause in broad.unless:
        if not any(other.within >= clause.within and implies(clause.test, other.test) for other in narrow.unless):
            return False
    # Any test of the last group may take the event that fires. If that event suits a test of `broad`, it can replace
    # whichever event the test was given.
    last = broad.groups[-1].members
    if not all(any(implies(given.test, wanted.test) for wanted in last) for given in narrow.groups[-1].members):
        return False
    embed = _embeds_in_step if any(map(_is_tight, broad.groups)) else _embeds_loosely
    return embed(broad.groups, narrow.groups)


def self_blocking_clause(pattern: Pattern) -> int | None:
    """The index of an `unless` that an earlier event of every match sets off."""
    for index, clause in enumerate(pattern.unless):
        if clause.within >= pattern.duration:
            *earlier, last = (sum(m.count for m in g.members if implies(m.test, clause.test)) for g in pattern.groups)
            if any(earlier) or last > 1:
                return index
    return None


def contradicted_column(pattern: Pattern, entity: Sequence[str]) -> str | None:
    """An entity column, and so one that is constant in a sequence, on which the tests of a match cannot agree."""
    for column in entity:
        conditions = [each for each in required_conditions(pattern) if each.feature == column]
        values = next((each.values for each in conditions if not each.negated), None)
        if values and not any(all(each.holds(value) for each in conditions) for value in values):
            return column
    return None


def required_conditions(pattern: Pattern) -> list[Condition]:
    return [condition for group in pattern.groups for member in group.members for condition in member.test]


def sorted_test(test: Test) -> Test:
    return tuple(sorted(Condition(each.feature, tuple(sorted(set(each.values))), each.negated) for each in test))


def _is_tight(group: Group) -> bool:
    return group.adjacent or group.absent is not None


def _condition_implies(given: Condition, wanted: Condition) -> bool:
    if given.feature != wanted.feature:
        return False
    if given.negated:
        return wanted.negated and set(given.values).issuperset(wanted.values)
    values = set(given.values)
    return values.isdisjoint(wanted.values) if wanted.negated else values.issubset(wanted.values)


def _embeds_loosely(broad: Sequence[Group], narrow: Sequence[Group]) -> bool:
    """From the end, each group takes its events from as few of the remaining groups as will do."""
    remaining = reversed(narrow)
    return all(_can_fill(group, remaining) for group in reversed(broad))


def _embeds_in_step(broad: Sequence[Group], narrow: Sequence[Group]) -> bool:
    """Each group takes all the events of its counterpart, so that links join the same two events in both."""
    return len(broad) <= len(narrow) and all(
        event_count([wanted]) == event_count([given]) and _link_implies(given, wanted) and _can_fill(wanted, [given])
        for wanted, given in zip(reversed(broad), reversed(narrow), strict=False)
    )


def _link_implies(given: Group, wanted: Group) -> bool:
    if given.adjacent or not _is_tight(wanted):
        return True
    return wanted.absent is not None and given.absent is not None and implies(wanted.absent, given.absent)


def _can_fill(wanted: Group, sources: Iterable[Group]) -> bool:
    """Draw on sources until, as Hall's theorem asks, every set of tests has as many suitable events as it needs."""
    members = wanted.members
    supply: Counter[frozenset[int]] = Counter()
    for source in sources:
        for given in source.members:
            supply[frozenset(at for at, each in enumerate(members) if implies(given.test, each.test))] += given.count
        if all(
            sum(members[at].count for at in chosen) <= sum(n for suits, n in supply.items() if suits & set(chosen))
            for size in range(1, len(members) + 1)
            for chosen in combinations(range(len(members)), size)
        ):
            return True
    return False
