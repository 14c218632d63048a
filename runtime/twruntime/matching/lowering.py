"""Patterns to the table of steps that the kernel runs.

Every slot number is handed out here and none comes from a file, which is why no file can lead the kernel out of bounds.
"""

from collections.abc import Iterable
from math import prod

from twruntime.matching import kernel
from twruntime.matching.kernel import Step
from twruntime.model import Group, Pattern, Test
from twruntime.validation import member_counts

_LONGEST_CHAIN = 3
"""A larger count is cheaper as a ring, which takes two steps whatever its size."""


class Program:
    """The steps of validated patterns. An event runs step `i` if it passes `tests[i]`.

    A pattern's steps are listed from its end to its start, so that every slot is read before the same event
    writes it, and no event is used twice in one match.

    With `share_starts`, patterns that start with the same `T *` use one slot for it. That saves steps, but a rule's
    state is then no longer its own, so a monitor, whose rules can be replaced, does without.
    """

    def __init__(self, patterns: Iterable[Pattern], share_starts: bool = False) -> None:
        self._share_starts = share_starts
        self._shared: dict[Test, int] = {}
        self.steps: list[Step] = []
        self.limits: list[int] = []
        self.tests: list[Test] = []
        self.state_size = kernel.FIRST_FREE_SLOT
        self.rule_count = 0
        self.horizon = 0
        self.rule_slots: list[range] = []
        for pattern in patterns:
            first = self.state_size
            self._lower_pattern(pattern)
            self.rule_slots.append(range(first, self.state_size))
            self.rule_count += 1
            self.horizon = max(self.horizon, pattern.horizon)
        for test, slot in self._shared.items():
            self._emit(test, kernel.ADVANCE, kernel.NOW, slot, kernel.NO_FIRING)

    def _allocate(self, count: int) -> int:
        self.state_size += count
        return self.state_size - count

    def _emit(self, test: Test, action: int, source: int, target: int, limit: int, mute: int = 0) -> None:
        self.steps.append((action, source, target, self.rule_count, mute))
        self.limits.append(limit)
        self.tests.append(test)

    def _lower_pattern(self, pattern: Pattern) -> None:
        mute = self._allocate(1) if pattern.unless else kernel.NEVER_MUTED
        exit_slot, limit = kernel.MATCHED, pattern.duration
        shared = self._shared_start(pattern)
        first, start = (0, kernel.NOW) if shared is None else (1, shared)
        for place in range(len(pattern.groups) - 1, first - 1, -1):
            group = pattern.groups[place]
            entry = self._allocate(2 if group.adjacent else 1) if place > first else start
            if group.adjacent:
                self._expire(group, entry, age=1)
            for test, source, target in self._lower_group(group, entry, exit_slot):
                self._emit(
                    test, kernel.ADVANCE, source, target, limit if target == exit_slot else kernel.NO_FIRING, mute
                )
            if group.adjacent:
                self._expire(pattern.groups[place - 1], entry, age=0)
            elif group.absent is not None:
                self._emit(group.absent, kernel.CLEAR, 0, entry, 0)
            exit_slot, limit = entry, kernel.NO_FIRING
        for clause in pattern.unless:
            self._emit(clause.test, kernel.MUTE, 0, mute, clause.within)

    def _shared_start(self, pattern: Pattern) -> int | None:
        if not self._share_starts or len(pattern.groups) < 2:
            return None
        (member, *others), second = pattern.groups[0].members, pattern.groups[1]
        if others or member.count > 1 or second.adjacent or second.absent is not None:
            return None
        if member.test not in self._shared:
            self._shared[member.test] = self._allocate(1)
        return self._shared[member.test]

    def _expire(self, group: Group, slot: int, age: int) -> None:
        for test in member_counts(group):
            self._emit(test, kernel.EXPIRE, 0, slot, age)

    def _lower_group(self, group: Group, entry: int, exit_slot: int) -> list[tuple[Test, int, int]]:
        """Give the group its slots, and return its moves between them as (test, source, target)."""
        counts = member_counts(group)
        if len(counts) == 1:
            ((test, count),) = counts.items()
            if count == 1:
                return [(test, entry, exit_slot)]
            if count > _LONGEST_CHAIN:
                ring = self._allocate(count + 2)
                self._emit(test, kernel.DELAY, entry, ring, count - 1)
                return [(test, ring, exit_slot)]
        # A stage is a mixed-radix number whose digits say how many events each test has used. Trying every test from
        # every stage is what makes overlapping tests exact, where a greedy choice is not.
        stages = prod(count + 1 for count in counts.values())
        first = self._allocate(stages - 2)
        slots = [entry, *range(first, first + stages - 2), exit_slot]
        moves = []
        for stage in range(stages - 1, 0, -1):
            stride = 1
            for test, count in counts.items():
                if stage // stride % (count + 1):
                    moves.append((test, slots[stage - stride], slots[stage]))
                stride *= count + 1
        return moves
