"""The loop that puts each entity's events in order, matches them and admits alerts. As in `kernel.py`, this is plain
Python that numba also accepts. docs/embedding.md states the rules on time that it follows.

A held event is a node. It is in its entity's pairing heap, where events that come in order form a chain and cost
constant time, and in one circular list of all held events by arrival. Nodes and heads are named by their offsets.

An event that jumps far ahead is set aside until a later one confirms it. No rule reaches across such a gap, so its
firings can be told without touching the entity's state; if it is confirmed, it is then run in silence.
"""

from typing import Any

from twruntime.matching.kernel import NOW, step

Integers = Any
"""A memoryview in plain Python, and a numpy array under numba."""

LONG_AGO = -(1 << 60)

# An entity's head.
LATEST = 0  # The latest time accepted.
FLOOR = 1  # Events up to this time are run, and older ones are late.
ROOT = 2
TAIL = 3  # The last node of the heap in order of time, or 0 if that is not known.
ASIDE = 4  # The node that jumped ahead, or 0.
SEEN = 5  # The number of the entity's latest arrival.
RESUMED = 6  # The time at which its latest unbroken run of arrivals began.
USEFUL = 7  # The time up to which a rule or suppression can use its state.
ALERT_TIME = 8
ALERT_RULE = 9
STREAK = 10  # How many events in a row were late, and in order among themselves.
STREAK_TIME = 11
DOUBTS = 12  # How many events have passed the one set aside by.
CHANGED = 13  # Since the last snapshot.
HEAD_SIZE = 14

# A node. Node 0 closes the list by arrival.
TIME, ROW, KIND, ENTITY, NUMBER, STAMP, CHILD, SIBLING, OLDER, NEWER = range(10)
NODE_SIZE = 10
TOLD = -(1 << 62)
"""The STAMP of a node whose firings are out already. It is no longer in the list by arrival."""

# Settings and counters.
LATENESS, JUMP, MONITORING, STATE_SIZE, ROOM, ARRIVALS, HELD, FREE, FRESH, FOUND, LATE, POSITION = range(12)
CONTROL_SIZE = 12
EVERY_FIRING = -1
"""In place of a monitoring time."""

# A kind: where its steps start in `chosen`, where those that fire on a fresh state start and end, and for how long a
# rule can use such an event.
STEPS, LONE_STEPS, END, REACH = range(4)
KIND_SIZE = 4

# Commands, given in place of an event's kind.
RELEASE = -1  # Run the entity's events up to this time.
TELL = -2  # Tell the firings of the event that is set aside.

# Why `run` returned.
DONE, FULL, FULL_MIDWAY, SET_BACK = range(4)

_DOUBTS_TO_DISCARD = 3
_STREAK_TO_RESET = 3
_SMALL_SETBACK = 60_000_000
_STREAK_TO_RESET_IF_SMALL = 8  # A short delay in delivery looks the same, and is more common.


def new_node(control: Integers, nodes: Integers, entity: int, time: int, row: int, kind: int, stamp: int) -> int:
    node: int = control[FREE]
    if node:
        control[FREE] = nodes[node + SIBLING]
    else:
        node = control[FRESH] = control[FRESH] + NODE_SIZE
    nodes[node + TIME] = time
    nodes[node + ROW] = row
    nodes[node + KIND] = kind
    nodes[node + ENTITY] = entity
    nodes[node + NUMBER] = control[ARRIVALS]
    nodes[node + STAMP] = stamp
    nodes[node + CHILD] = nodes[node + SIBLING] = nodes[node + NEWER] = 0
    newest = nodes[node + OLDER] = nodes[OLDER]
    nodes[newest + NEWER] = nodes[OLDER] = node
    control[HELD] += 1
    return node


def unlist(control: Integers, nodes: Integers, node: int) -> None:
    older, newer = nodes[node + OLDER], nodes[node + NEWER]
    nodes[older + NEWER] = newer
    nodes[newer + OLDER] = older
    nodes[node + STAMP] = TOLD
    control[HELD] -= 1


def discard_aside(control: Integers, heads: Integers, nodes: Integers, head: int) -> None:
    nodes[heads[head + ASIDE] + SIBLING] = control[FREE]
    control[FREE] = heads[head + ASIDE]
    heads[head + ASIDE] = 0


def meld(nodes: Integers, first: int, second: int) -> int:
    if not first or not second:
        return first + second
    gap = nodes[second + TIME] - nodes[first + TIME]
    if gap < 0 or (gap == 0 and nodes[second + NUMBER] < nodes[first + NUMBER]):
        first, second = second, first
    nodes[second + SIBLING] = nodes[first + CHILD]
    nodes[first + CHILD] = second
    return first


def meld_siblings(nodes: Integers, node: int) -> int:
    pairs = 0
    while node:
        partner = nodes[node + SIBLING]
        following = nodes[partner + SIBLING] if partner else 0
        node = meld(nodes, node, partner)
        nodes[node + SIBLING] = pairs
        pairs, node = node, following
    while pairs:
        following = nodes[pairs + SIBLING]
        node = meld(nodes, node, pairs)
        pairs = following
    return node


def hold(control: Integers, heads: Integers, nodes: Integers, head: int, node: int) -> None:
    time = nodes[node + TIME]
    root, tail = heads[head + ROOT], heads[head + TAIL]
    if time < heads[head + LATEST]:
        heads[head + ROOT] = meld(nodes, root, node)
        return
    if root and tail:
        nodes[tail + CHILD] = node
    else:
        heads[head + ROOT] = meld(nodes, root, node)
    heads[head + TAIL] = node
    heads[head + LATEST] = time
    if time - control[LATENESS] > heads[head + FLOOR]:
        heads[head + FLOOR] = time - control[LATENESS]


def note(tables: Any, node: int, count: int, tell: bool, remember: bool) -> None:
    """Pass the `count` firings of a node through suppression, as `Alerts.admit` does."""
    control, heads, nodes, _, _, fired, alerting, totals, found, _ = tables
    time, head = nodes[node + TIME], nodes[node + ENTITY] * HEAD_SIZE
    monitoring = control[MONITORING]
    alert_time, alert_rule = heads[head + ALERT_TIME], heads[head + ALERT_RULE]
    for place in range(count):
        rule = fired[place]
        if tell:
            totals[rule] += 1
        if monitoring != EVERY_FIRING:
            if not alerting[rule] or (time - alert_time <= monitoring and alert_rule <= rule):
                continue
            alert_time, alert_rule = time, rule
            if remember:
                heads[head + ALERT_TIME], heads[head + ALERT_RULE] = time, rule
                heads[head + USEFUL] = max(heads[head + USEFUL], time + monitoring)
        if tell:
            at = control[FOUND]
            found[at], found[at + 1], found[at + 2], found[at + 3] = nodes[node + ROW], nodes[node + ENTITY], time, rule
            control[FOUND] = at + 4


def tell_aside(tables: Any, steps: Any, kinds: Integers, chosen: Integers, head: int) -> None:
    control, heads, nodes, _, scratch, fired, _, _, _, _ = tables
    node = heads[head + ASIDE]
    if node and nodes[node + STAMP] != TOLD:
        kind = nodes[node + KIND]
        scratch[NOW] = 0
        count = step(steps, chosen[kinds[kind + LONE_STEPS] : kinds[kind + END]], scratch, nodes[node + TIME], fired)
        if count > 0:
            note(tables, node, count, True, False)
        unlist(control, nodes, node)


def judge_aside(tables: Any, steps: Any, kinds: Integers, chosen: Integers, head: int, time: int) -> bool:
    """Weigh the event that is set aside against a new one at `time`, and say whether the new one is late for it."""
    control, heads, nodes, _, _, _, _, _, _, _ = tables
    node = heads[head + ASIDE]
    ahead = nodes[node + TIME] - time
    if ahead <= control[LATENESS]:
        heads[head + ASIDE] = 0
        hold(control, heads, nodes, head, node)
        if nodes[node + STAMP] == TOLD:
            heads[head + FLOOR] = max(heads[head + FLOOR], nodes[node + TIME])
        return False
    if time < heads[head + FLOOR] or (ahead <= control[JUMP] and ahead < time - heads[head + LATEST]):
        return True
    tell_aside(tables, steps, kinds, chosen, head)
    heads[head + DOUBTS] += 1
    if heads[head + DOUBTS] >= _DOUBTS_TO_DISCARD:
        discard_aside(control, heads, nodes, head)
    return False


def is_set_back(control: Integers, heads: Integers, head: int, time: int) -> bool:
    """Count a late event, and say whether enough of them in a row show that the entity's clock was set back."""
    step_forward = time - heads[head + STREAK_TIME]
    follows = -control[LATENESS] <= step_forward
    streak: int = heads[head + STREAK] + 1 if follows else 1
    heads[head + STREAK], heads[head + STREAK_TIME] = streak, time
    is_small = heads[head + FLOOR] - time <= _SMALL_SETBACK
    return streak >= (_STREAK_TO_RESET_IF_SMALL if is_small else _STREAK_TO_RESET)


def run(tables: Any, steps: Any, kinds: Integers, chosen: Integers, events: Any, stamp: int, midway: bool) -> int:
    """Take events and commands from `control[POSITION]` on, and return why it stopped there.

    `midway` says that the first was taken already, and only the events that it released are left to run.
    """
    control, heads, nodes, states, _, fired, _, _, _, late = tables
    rows, entities, times, event_kinds = events
    lateness, jump, size, room = control[LATENESS], control[JUMP], control[STATE_SIZE], control[ROOM]
    for position in range(control[POSITION], len(times)):
        entity, time, kind = entities[position], times[position], event_kinds[position]
        head = entity * HEAD_SIZE
        heads[head + CHANGED] = 1
        if midway:
            midway = False
        elif control[FOUND] > room:
            control[POSITION] = position
            return FULL
        elif kind == RELEASE:
            heads[head + FLOOR] = max(heads[head + FLOOR], time)
        elif kind == TELL:
            tell_aside(tables, steps, kinds, chosen, head)
        else:
            is_late = heads[head + ASIDE] != 0 and judge_aside(tables, steps, kinds, chosen, head, time)
            is_late = is_late or time < heads[head + FLOOR]
            if is_late and is_set_back(control, heads, head, time):
                control[POSITION] = position
                return SET_BACK
            arrivals = control[ARRIVALS]
            if heads[head + SEEN] != arrivals:
                heads[head + RESUMED] = time
            heads[head + SEEN] = control[ARRIVALS] = arrivals + 1
            if is_late:
                late[control[LATE]] = position
                control[LATE] += 1
            else:
                heads[head + STREAK] = 0
                node = new_node(control, nodes, entity, time, rows[position], kind, stamp)
                if time - heads[head + LATEST] <= jump or heads[head + ASIDE]:
                    hold(control, heads, nodes, head, node)
                else:
                    heads[head + ASIDE], heads[head + DOUBTS] = node, 0
        node, floor = heads[head + ROOT], heads[head + FLOOR]
        while node and nodes[node + TIME] <= floor:
            if control[FOUND] > room:
                control[POSITION] = position
                return FULL_MIDWAY
            time, kind = nodes[node + TIME], nodes[node + KIND]
            plan = chosen[kinds[kind + STEPS] : kinds[kind + LONE_STEPS]]
            count = step(steps, plan, states[entity * size : entity * size + size], time, fired)
            reach = kinds[kind + REACH]
            if reach >= 0 and time + reach > heads[head + USEFUL]:
                heads[head + USEFUL] = time + reach
            untold = nodes[node + STAMP] != TOLD
            if count > 0:
                note(tables, node, count, untold, True)
            if untold:
                unlist(control, nodes, node)
            child = nodes[node + CHILD]
            nodes[node + SIBLING] = control[FREE]
            control[FREE] = node
            node = heads[head + ROOT] = meld_siblings(nodes, child) if child and nodes[child + SIBLING] else child
        if lateness == 0 and heads[head + ASIDE]:
            tell_aside(tables, steps, kinds, chosen, head)
    return DONE


HELPERS = (step, new_node, unlist, discard_aside, meld, meld_siblings, hold, note, tell_aside, judge_aside, is_set_back)
"""All that `run` calls, for numba to compile with it."""
