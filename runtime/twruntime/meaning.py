"""One spelling for each meaning, so that figures and saved state outlive an edit that changes nothing."""

from msgspec.structs import replace

from twruntime.model import Group, Member, Pattern, Test, Unless
from twruntime.validation import member_counts


def canonical_test(test: Test) -> Test:
    return tuple(sorted(replace(condition, values=tuple(sorted(set(condition.values)))) for condition in test))


def canonical_pattern(pattern: Pattern) -> Pattern:
    unless = sorted({Unless(canonical_test(clause.test), clause.within) for clause in pattern.unless})
    return Pattern(pattern.duration, tuple(map(_canonical_group, pattern.groups)), tuple(unless))


def _canonical_group(group: Group) -> Group:
    counts = member_counts(Group(tuple(Member(canonical_test(member.test), member.count) for member in group.members)))
    members = tuple(Member(test, count) for test, count in sorted(counts.items()))
    return Group(members, group.adjacent, None if group.absent is None else canonical_test(group.absent))
