"""The one step function. It is plain Python that numba also accepts, so it uses nothing but integers and indexing.

An entity's state is a row of integers. Most slots stand for a part of a pattern and hold the latest time at which a
match of that part can have started. A later start is never worse, so no list of partial matches is needed.
"""

from collections.abc import Iterable, MutableSequence, Sequence

CLOCK_SHIFT = 1 << 60
"""Added to every time, so that zero is too long ago to matter and a row of zeros is a fresh state."""

# The slots that every state starts with.
NOW = 0
POSITION = 1  # How many events the entity has had.
MATCHED = 2  # The latest start of a whole match; last steps write here.
NEVER_MUTED = 3
FIRST_FREE_SLOT = 4

# What a step does to its target slot.
ADVANCE = 0  # Take over the source's start time, and fire if that is within `limit` and the rule is not muted.
DELAY = 1  # Receive the source's start time `limit` passing events later: a count, at a constant cost per event.
EXPIRE = 2  # Forget the start time unless it was written exactly `limit` events ago: the `.` link.
CLEAR = 3  # Forget the start time: the `!T` link.
MUTE = 4  # Hold the time until which `unless` stops the rule, `limit` from now.

NO_FIRING = -1
"""The `limit` of an ADVANCE step that does not end a pattern."""

OUT_OF_ORDER = -1

Step = tuple[int, int, int, int, int]
"""action, source slot, target slot, rule, and the slot that mutes the rule."""

Steps = tuple[Sequence[Step], Sequence[int]]
"""The steps and their limits. Kept apart, the slots can be narrow and unsigned, which numba indexes faster."""


def step(
    steps: Steps, chosen: Iterable[int], state: MutableSequence[int], time: int, fired: MutableSequence[int]
) -> int:
    """Run one event's `chosen` steps in ascending order, list the rules that fire in `fired`, and return how many.

    An event older than the state's latest changes nothing and gives OUT_OF_ORDER.
    """
    now = time + CLOCK_SHIFT
    if now < state[NOW]:
        return OUT_OF_ORDER
    state[NOW] = now
    state[POSITION] += 1
    table, limits = steps
    count = 0
    for index in chosen:
        action, source, target, rule, mute = table[index]
        limit = limits[index]
        if action == ADVANCE:
            start = state[source]
            known = state[target]
            state[target] = start if start > known else known
            if now - start <= limit and state[mute] < now and (count == 0 or fired[count - 1] != rule):
                fired[count] = rule
                count += 1
        elif action == DELAY:
            # After the target come the latest start so far, a cursor, and a ring of `limit` earlier such starts.
            start = state[source]
            known = state[target + 1]
            cursor = state[target + 2]
            state[target] = state[target + 3 + cursor]
            state[target + 1] = state[target + 3 + cursor] = start if start > known else known
            state[target + 2] = cursor + 1 if cursor + 1 < limit else 0
        elif action == EXPIRE:
            # After the target comes the position at which it was written.
            written = state[POSITION] - limit
            if state[target + 1] != written:
                state[target] = 0
                state[target + 1] = written
        elif action == CLEAR:
            state[target] = 0
        elif now + limit > state[target]:
            state[target] = now + limit
    return count


def copy_inputs(steps: Steps, chosen: Iterable[int], state: Sequence[int], copy: MutableSequence[int]) -> None:
    """Copy the slots that `step` would read, so that it can be tried on `copy` and leave `state` as it is."""
    copy[NOW], copy[POSITION] = state[NOW], state[POSITION]
    table = steps[0]
    for index in chosen:
        action, source, target, _, mute = table[index]
        copy[source], copy[target], copy[mute] = state[source], state[target], state[mute]
        if action == DELAY:
            cursor = state[target + 2]
            copy[target + 1], copy[target + 2] = state[target + 1], cursor
            copy[target + 3 + cursor] = state[target + 3 + cursor]
        elif action == EXPIRE:
            copy[target + 1] = state[target + 1]
