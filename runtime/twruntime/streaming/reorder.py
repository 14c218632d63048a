"""The loop that puts each entity's events in order, matches them and admits alerts. As in `kernel.py`, this is plain
Python that numba also accepts. docs/embedding.md states the rules on time that it follows.

A held event is a node. It is in its entity's pairing heap, where events that come in order form a chain and cost
constant time, and in one circular list of all held events by arrival. Nodes and heads are named by their offsets.

No single timestamp is trusted: an entity's time is the earlier of its last two arrivals. An event ahead of that time
whose firings are due is told: it is tried on a copy of the state, and stays in the heap until time has caught up.
"""

from typing import Any

from twruntime.instants import MAX_TIME, MIN_TIME
from twruntime.matching.kernel import copy_inputs, step

Integers = Any
"""A memoryview in plain Python, and a numpy array under numba."""

LONG_AGO = -(1 << 60)

# An entity's head.
LAST = 0  # The time of the last arrival that was accepted.
WITNESSED = 1  # The earlier of that and the one before.
FLOOR = 2  # Events up to this time are run, and older ones are late.
ROOT = 3
TAIL = 4  # The last node of the heap in order of time.
SEEN = 5  # The number of the entity's latest arrival, or NEVER_SEEN.
RESUMED = 6  # The time at which its latest unbroken run of arrivals began.
USEFUL = 7  # The time up to which a rule or suppression can use its state.
ALERT_TIME = 8
ALERT_RULE = 9
STREAK = 10  # How many events in a row were late, and in order among themselves.
STREAK_TIME = 11
CHANGED = 12  # Since the last snapshot.
HEAD_SIZE = 13
NEVER_SEEN = -1

# A node. Node 0 closes the list by arrival.
TIME, ROW, KIND, ENTITY, NUMBER, STAMP, CHILD, SIBLING, OLDER, NEWER = range(10)
NODE_SIZE = 10

# In place of the STAMP of a node that has left the list by arrival: what came of telling it.
SILENT = -(1 << 62)  # Nothing fired, so it may still fire if an earlier event turns up.
FIRED = SILENT - 1
ALERTED = SILENT - 2  # Its alert suppresses others only once it is run, as its time may be wrong.

# Settings, and where the loop stands.
LATENESS, MONITORING, STATE_SIZE, ROOM, FREE, FRESH, FOUND, LATE, POSITION = range(9)
EVERY_FIRING = -1
"""In place of a monitoring time."""

# Counters.
ARRIVALS = 9
HELD = 10  # The nodes in the list by arrival.
TOLD = 11  # The other nodes in use.
OVERTAKEN = 12
EVICTED = 13
FORGOTTEN = 14  # The time up to which the state of an entity that was dropped as quiet could have been used.
CONTROL_SIZE = 15

# A kind: where its steps start in `chosen`, where those that decide its firings start and end, and for how long a rule
# can use such an event.
STEPS, DECIDING_STEPS, END, REACH = range(4)

# Commands, given in place of an event's kind, with a node in place of its row.
COMMIT = -1  # Run the entity's events up to the node.
TELL = -2  # Run those of them that its time vouches for, and tell the node if it is left.
FLUSH = -3  # The same, but run all that are earlier than the node.

# Why `run` returned.
DONE, FULL, FULL_MIDWAY, SET_BACK, NOT_A_TIME = range(5)

_LONGEST_TRIAL = 32  # More strays than this at once are a second clock, and trying them all each time would be slow.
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
    nodes[node + STAMP] = FIRED
    control[HELD] -= 1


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


def hold(heads: Integers, nodes: Integers, head: int, node: int) -> None:
    """Put the entity's newest node into its heap."""
    root, tail = heads[head + ROOT], heads[head + TAIL]
    if not root:
        heads[head + ROOT] = heads[head + TAIL] = node
    elif nodes[node + TIME] >= nodes[tail + TIME]:
        nodes[tail + CHILD] = heads[head + TAIL] = node
    else:
        heads[head + ROOT] = meld(nodes, root, node)


def note(tables: Any, node: int, count: int, announce: bool, remember: bool) -> None:
    """Pass the `count` firings of a node through suppression, as `Alerts.admit` does."""
    control, heads, nodes, _, _, fired, alerting, totals, found, _ = tables
    time, head = nodes[node + TIME], nodes[node + ENTITY] * HEAD_SIZE
    monitoring = control[MONITORING]
    alert_time, alert_rule = heads[head + ALERT_TIME], heads[head + ALERT_RULE]
    for place in range(count):
        rule = fired[place]
        if announce:
            totals[rule] += 1
        if monitoring != EVERY_FIRING:
            if not alerting[rule] or (time - alert_time <= monitoring and alert_rule <= rule):
                continue
            alert_time, alert_rule = time, rule
            if remember:
                heads[head + ALERT_TIME], heads[head + ALERT_RULE] = time, rule
                heads[head + USEFUL] = max(heads[head + USEFUL], time + monitoring)
        if announce:
            at = control[FOUND]
            found[at], found[at + 1], found[at + 2], found[at + 3] = nodes[node + ROW], nodes[node + ENTITY], time, rule
            control[FOUND] = at + 4


def try_earlier(tables: Any, steps: Any, kinds: Integers, chosen: Integers, node: int) -> None:
    """Make the scratch state what the entity's will be just before this node. That puts the heap's top in order."""
    control, heads, nodes, states, scratch, fired, _, _, _, _ = tables
    entity, size = nodes[node + ENTITY], control[STATE_SIZE]
    for slot in range(size):
        scratch[slot] = states[entity * size + slot]
    earlier = heads[entity * HEAD_SIZE + ROOT]
    for _ in range(_LONGEST_TRIAL):
        if earlier == node:
            break
        kind = nodes[earlier + KIND]
        step(steps, chosen[kinds[kind + STEPS] : kinds[kind + DECIDING_STEPS]], scratch, nodes[earlier + TIME], fired)
        following = nodes[earlier + CHILD] = meld_siblings(nodes, nodes[earlier + CHILD])
        nodes[following + SIBLING] = 0
        earlier = following


def tell(tables: Any, steps: Any, kinds: Integers, chosen: Integers, node: int) -> None:
    """Announce the firings of a node that is waiting or SILENT, and leave its entity's state as it is."""
    control, heads, nodes, states, scratch, fired, _, _, _, _ = tables
    if nodes[node + STAMP] > SILENT:
        unlist(control, nodes, node)
        nodes[node + STAMP] = SILENT
        control[TOLD] += 1
    kind, entity, size = nodes[node + KIND], nodes[node + ENTITY], control[STATE_SIZE]
    plan = chosen[kinds[kind + DECIDING_STEPS] : kinds[kind + END]]
    if len(plan):
        if node == heads[entity * HEAD_SIZE + ROOT]:
            copy_inputs(steps, plan, states[entity * size : entity * size + size], scratch)
        else:
            try_earlier(tables, steps, kinds, chosen, node)
        count = step(steps, plan, scratch, nodes[node + TIME], fired)
        if count > 0:
            found_before = control[FOUND]
            note(tables, node, count, True, False)
            nodes[node + STAMP] = ALERTED if control[FOUND] > found_before else FIRED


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
    lateness, size, room = control[LATENESS], control[STATE_SIZE], control[ROOM]
    for position in range(control[POSITION], len(times)):
        entity, time, kind = entities[position], times[position], event_kinds[position]
        head = entity * HEAD_SIZE
        heads[head + CHANGED] = 1
        bound = floor = heads[head + FLOOR]
        if not midway and control[FOUND] > room:
            control[POSITION] = position
            return FULL
        if kind < 0:
            bound = time if kind == COMMIT else min(time, heads[head + WITNESSED] + lateness)
            bound = max(bound, time - 1 if kind == FLUSH else floor)
        elif not midway:
            if not MIN_TIME <= time <= MAX_TIME:
                control[POSITION] = position
                return NOT_A_TIME
            if time < floor and is_set_back(control, heads, head, time):
                control[POSITION] = position
                return SET_BACK
            arrivals = control[ARRIVALS]
            if heads[head + SEEN] != arrivals:
                heads[head + RESUMED] = time
                if time <= control[FORGOTTEN] and heads[head + SEEN] == NEVER_SEEN:
                    control[EVICTED] += 1
            heads[head + SEEN] = control[ARRIVALS] = arrivals + 1
            if time < floor:
                late[control[LATE]] = position
                control[LATE] += 1
                continue
            witnessed = heads[head + LAST]
            if time < witnessed:
                if time < witnessed - lateness:
                    control[OVERTAKEN] += 1
                witnessed = time
            heads[head + LAST], heads[head + WITNESSED], heads[head + STREAK] = time, witnessed, 0
            if witnessed - lateness > floor:
                bound = floor = heads[head + FLOOR] = witnessed - lateness
            hold(heads, nodes, head, new_node(control, nodes, entity, time, rows[position], kind, stamp))
        midway = False

        node = heads[head + ROOT]
        while node and nodes[node + TIME] <= bound:
            if control[FOUND] > room:
                control[POSITION] = position
                return FULL_MIDWAY
            time, its_kind, told = nodes[node + TIME], nodes[node + KIND], nodes[node + STAMP]
            plan = chosen[kinds[its_kind + STEPS] : kinds[its_kind + DECIDING_STEPS]]
            count = step(steps, plan, states[entity * size : entity * size + size], time, fired)
            reach = kinds[its_kind + REACH]
            if reach >= 0 and time + reach > heads[head + USEFUL]:
                heads[head + USEFUL] = time + reach
            if time > floor:
                heads[head + FLOOR] = time
            if count > 0:
                note(tables, node, count, told >= SILENT, told != FIRED)
            if told > SILENT:
                unlist(control, nodes, node)
            else:
                control[TOLD] -= 1
            child = nodes[node + CHILD]
            nodes[node + SIBLING] = control[FREE]
            control[FREE] = node
            node = heads[head + ROOT] = meld_siblings(nodes, child) if child and nodes[child + SIBLING] else child

        if node and (kind < 0 or lateness == 0):
            due, tail = rows[position] if kind < 0 else nodes[OLDER], heads[head + TAIL]
            if due and nodes[due + STAMP] > SILENT and nodes[due + ENTITY] == entity:
                tell(tables, steps, kinds, chosen, due)
            # What was just run may complete a match for the latest event, which must not wait for the next arrival.
            if tail != due and nodes[tail + STAMP] == SILENT:
                tell(tables, steps, kinds, chosen, tail)
    return DONE


HELPERS = (step, copy_inputs, new_node, unlist, meld, meld_siblings, hold, note, try_earlier, tell, is_set_back)
"""All that `run` calls, for numba to compile with it."""
