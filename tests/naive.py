"""The definition of a firing, by brute force. It shares no code with the matcher.

An event is a dict of column names to text, with None or no key for a missing value, and a whole number for the time.
"""

from itertools import combinations

SECOND = 1_000_000


def passes(test, event):
    return all((event.get(condition.feature) in condition.values) != condition.negated for condition in test)


def can_assign(tests, events):
    """Whether each test can have its own event, in any order."""
    return not tests or any(
        passes(tests[0], event) and can_assign(tests[1:], events[:index] + events[index + 1 :])
        for index, event in enumerate(events)
    )


def ends_in_match(groups, window, previous=None):
    """Whether the groups match after position `previous` of the window, with its last event as their latest."""
    if not groups:
        return previous == len(window) - 1
    group = groups[0]
    tests = [member.test for member in group.members for _ in range(member.count)]
    after = 0 if previous is None else previous + 1
    for chosen in combinations(range(after, len(window)), len(tests)):
        between = window[after : chosen[0]]
        if group.adjacent and between:
            continue
        if group.absent is not None and any(passes(group.absent, event) for event in between):
            continue
        if can_assign(tests, [window[index] for index in chosen]) and ends_in_match(groups[1:], window, chosen[-1]):
            return True
    return False


def fires_at_last(pattern, sequence):
    """`sequence` holds one entity's (microseconds, event) pairs in order, up to the event in question."""
    now = sequence[-1][0]
    for clause in pattern.unless:
        if any(time >= now - clause.within and passes(clause.test, event) for time, event in sequence[:-1]):
            return False
    return ends_in_match(pattern.groups, [event for time, event in sequence if now - time <= pattern.duration])


def entity_of(ruleset, event):
    return tuple(event[column] for column in ruleset.entity)


def in_time_order(ruleset, events):
    """(row, event) pairs, rows counted from 1. Equal times keep their input order."""
    return sorted(enumerate(events, 1), key=lambda pair: pair[1][ruleset.time])


def firings(ruleset, events, unit=SECOND):
    """Sorted (row, rule name) pairs. `unit` is the length of one unit of the events' times, in microseconds."""
    sequences, found = {}, []
    for row, event in in_time_order(ruleset, events):
        sequence = sequences.setdefault(entity_of(ruleset, event), [])
        sequence.append((event[ruleset.time] * unit, event))
        found += [(row, rule.name) for rule in ruleset.rules if fires_at_last(rule.pattern, sequence)]
    return sorted(found)


def prediction_counts(ruleset, events, fired):
    """For the first rule, the first two and so on: (targets predicted, true predictions, false predictions)."""
    targets = [event for event in events if passes(ruleset.target, event)]

    def predicts(event, target):
        lead = (target[ruleset.time] - event[ruleset.time]) * SECOND
        return entity_of(ruleset, event) == entity_of(ruleset, target) and ruleset.warning <= lead <= ruleset.monitoring

    rows, counts = set(), []
    for rule in ruleset.rules:
        rows |= {row for row, name in fired if name == rule.name}
        predictions = [events[row - 1] for row in rows]
        predicted = sum(any(predicts(event, target) for event in predictions) for target in targets)
        true = sum(any(predicts(event, target) for target in targets) for event in predictions)
        counts.append((predicted, true, len(predictions) - true))
    return counts
