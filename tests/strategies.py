"""Hypothesis strategies for rulesets and events. Few values and short gaps make matches, overlaps and ties common."""

from hypothesis import strategies as st

from tests.naive import SECOND
from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset, Unless

VALUES = {"code": ("17", "A", "B"), "severity": ("MJ", "MN")}
FEATURES = tuple(VALUES)


def conditions(feature):
    values = st.sets(st.sampled_from(VALUES[feature]), min_size=1, max_size=2).map(sorted).map(tuple)
    return st.builds(Condition, st.just(feature), values, st.sampled_from([False, False, False, True]))


event_tests = st.sampled_from([("code",), ("code",), ("severity",), FEATURES, ()]).flatmap(
    lambda features: st.tuples(*map(conditions, features))
)
durations = st.sampled_from([8, 20, 5, 3, 2, 1, 0]).map(lambda seconds: seconds * SECOND)
members = st.builds(Member, event_tests, st.sampled_from([1, 1, 1, 1, 1, 1, 2, 2, 3, 4]))
_group_members = st.sampled_from([1, 1, 1, 2, 2, 3]).flatmap(lambda size: st.tuples(*[members] * size))
_linked_groups = st.one_of(
    st.builds(Group, _group_members),
    st.builds(Group, _group_members, adjacent=st.just(True)),
    st.builds(Group, _group_members, absent=event_tests),
)


@st.composite
def patterns(draw):
    groups = (Group(draw(_group_members)), *draw(st.lists(_linked_groups, max_size=2)))
    unless = [Unless(draw(event_tests), draw(durations)) for _ in range(draw(st.sampled_from([0, 0, 0, 1, 2])))]
    return Pattern(draw(durations), groups, tuple(unless))


@st.composite
def linked_pairs(draw):
    """Short and slow enough to fire often, so that the `.` or `!T` in the middle is what decides."""
    first, second = (tuple(map(Member, draw(st.lists(event_tests, min_size=1, max_size=2)))) for _ in range(2))
    absent = draw(st.sampled_from([None, "code", "severity"]))
    link = Group(second, adjacent=True) if absent is None else Group(second, absent=(draw(conditions(absent)),))
    return Pattern(20 * SECOND, (Group(first), link))


@st.composite
def rulesets(draw):
    """Rules over the columns of `events`, with all that evaluating them needs."""
    drawn = [*draw(st.lists(patterns(), min_size=1, max_size=4)), draw(linked_pairs()), draw(linked_pairs())]
    return Ruleset(
        time="time",
        features=FEATURES,
        entity=draw(st.sampled_from([("host",), ("host",), (), ("site", "host")])),
        target=(Condition("code", ("B",)),),
        warning=SECOND,
        monitoring=4 * SECOND,
        rules=tuple(Rule(f"r{number}", pattern) for number, pattern in enumerate(drawn)),
    )


@st.composite
def events(draw):
    """Dicts with times in seconds, perhaps before 1970 and out of order. No rule names the code `other`."""
    time, drawn = draw(st.sampled_from([1_700_000_000, -10])), []
    for _ in range(draw(st.sampled_from([18, 18, 12, 12, 3]))):
        time += draw(st.sampled_from([1, 1, 0, 0, 2, 5]))
        drawn.append(
            {
                "time": time,
                "site": draw(st.sampled_from(["north", "north", "north", "south"])),
                "host": draw(st.sampled_from(["h1", "h1", "h1", "h2"])),
                "code": draw(st.sampled_from([*VALUES["code"], *VALUES["code"], "other", None])),
                "severity": draw(st.sampled_from([*VALUES["severity"], *VALUES["severity"], None])),
            }
        )
    return draw(st.permutations(drawn)) if draw(st.booleans()) else drawn
