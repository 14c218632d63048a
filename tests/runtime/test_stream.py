import random

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests import naive, strategies
from twruntime import InputError, Monitor, OutOfOrderError, StateError, Stream
from twruntime.alerts import Alerts
from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset
from twruntime.streaming import snapshots
from twruntime.streaming.budget import default_memory

SECOND = 1_000_000
YEARS = 10**8
both_kernels = pytest.mark.parametrize("compiled", [False, True])


def rule(name, codes, count=1, duration=10):
    groups = tuple(Group((Member((Condition("code", (code,)),), count),)) for code in codes)
    return Rule(name, Pattern(duration * SECOND, groups))


def rules(*each):
    return Ruleset("time", ("code", "level"), ("host",), monitoring=20 * SECOND, rules=each)


AB = rules(rule("ab", "AB"))


def push(stream, events, first_row=1, now=None):
    """Events are (host, seconds, code)."""
    hosts, seconds, codes = zip(*events, strict=True)
    rows = range(first_row, first_row + len(events))
    return stream.push_batch(rows, hosts, [second * SECOND for second in seconds], [codes], now)


def play(stream, script, wall_clock=False):
    """Run one host's (seconds, code) pairs, and return the rows that fired and those that were late."""
    notices, late = [], []
    for row, (second, code) in enumerate(script, 1):
        outcome = push(stream, [("h", second, code)], row, now=10 * row)
        notices += outcome.found + (stream.release_idle(10 * row + 5).found if wall_clock else [])
        late += [row] * len(outcome.late)
    return sorted(notice[0] for notice in notices + stream.flush().found), late


@both_kernels
@settings(max_examples=60)
@given(strategies.rulesets(), strategies.events(), st.sampled_from([0, 2, 6]), st.booleans(), st.integers(0, 999))
def test_any_disorder_cuts_snapshots_and_reloads_fire_as_naive(compiled, ruleset, events, lateness, every, seed):
    chance = random.Random(seed)
    gap_at = chance.choice(events)["time"]
    events = [{**event, "time": event["time"] + 5000 * (event["time"] > gap_at)} for event in events]
    events.sort(key=lambda event: event["time"] + chance.randint(0, lateness))
    options = {"lateness": lateness, "every_firing": every, "compiled": compiled}
    stream, saved, found, start = Stream(ruleset, **options), [], [], 0
    names = [str(naive.entity_of(ruleset, event)) for event in events]

    def collect(outcome):
        assert outcome.late == []
        found.extend((row, stream.ruleset.rules[index].name) for row, _, _, index in outcome.found)

    while start < len(events):
        batch = events[start : start + chance.randint(1, 5)]
        end = start + len(batch)
        columns = [[event[name] for event in batch] for name in ruleset.tested_features()]
        times = [event["time"] * SECOND for event in batch]
        collect(stream.push_batch(range(start + 1, end + 1), names[start:end], times, columns))
        saved.append(stream.snapshot(changes_only=True))
        if chance.random() < 0.3:
            stream = Stream.restore(ruleset, b"".join(saved), **options)
        elif every and chance.random() < 0.3:
            stream.reload(replace(ruleset, rules=tuple(chance.sample(ruleset.rules, len(ruleset.rules)))))
        start = end
    collect(stream.flush())
    expected = naive.firings(ruleset, events)
    assert sum(stream.firings_per_rule) == len(expected)
    if not every:
        alerts = Alerts(ruleset)
        expected.sort(key=lambda firing: events[firing[0] - 1]["time"])
        expected = [
            (row, name)
            for row, name in expected
            if alerts.admit(names[row - 1], events[row - 1]["time"] * SECOND, int(name[1:]))
        ]
    assert (sorted(found), stream.held_events) == (sorted(expected), 0)


@settings(max_examples=25)
@given(st.integers(0, 9999), st.sampled_from([0, 3]))
def test_wild_clocks_and_a_tight_budget_depend_on_neither_cuts_nor_kernel(seed, lateness):
    chance = random.Random(seed)
    offsets = [0] * 12 + [-1, -3, -9, -5000, 5000, YEARS]
    events = [
        (f"h{chance.randrange(3 if chance.random() < 0.7 else 60)}", at // 9 + chance.choice(offsets), code)
        for at, code in enumerate(chance.choices("ABC", k=400))
    ]
    ruleset, results = rules(rule("ab", "AB"), rule("c", "C")), []
    for compiled, size, restoring in (False, 400, False), (True, 7, False), (False, 23, True):
        options = {"lateness": lateness, "memory": 16_000, "every_firing": True, "compiled": compiled}
        stream, notices, late, saved = Stream(ruleset, **options), [], [], []
        for start in range(0, 400, size):
            outcome = push(stream, events[start : start + size], start + 1)
            notices += outcome.found
            late += [start + position for position in outcome.late]
            saved.append(stream.snapshot(changes_only=True))
            if restoring and start % 3 == 0:
                stream = Stream.restore(ruleset, saved, **options)
        results.append((notices + stream.flush().found, late, stream.evicted, stream.clock_resets))
    assert results[0] == results[1] == results[2]
    notices, late, _, _ = results[0]
    accepted = [at + 1 for at, event in enumerate(events) if event[2] == "C" and at not in late]
    assert sorted(row for row, _, _, index in notices if index == 1) == accepted


@both_kernels
def test_more_firings_than_the_buffer_holds(compiled):
    stream = Stream(rules(rule("a", "A"), rule("b", "A")), every_firing=True, compiled=compiled)
    notices = push(stream, [("h", 0, "A")] * 5000 + [("h", 9, "B")] * 2).found
    assert notices == [(row, "h", 0, index) for row in range(1, 5001) for index in (0, 1)]


def test_lateness_includes_its_boundary():
    assert play(Stream(AB), [(10, "B"), (10, "X"), (8, "A"), (7, "A")]) == ([1], [4])


@pytest.mark.parametrize("wall_clock", [False, True])
@pytest.mark.parametrize("lateness", [0, 2])
@pytest.mark.parametrize(
    ("script", "fired", "late", "resets"),
    [
        ([(0, "A"), (YEARS, "B"), (5, "B")], [3], [], 0),
        ([(YEARS, "B"), (0, "A"), (5, "B")], [3], [], 0),
        ([(0, "X"), (YEARS, "C"), (5, "C")], [2, 3], [], 0),
        ([(0, "X"), (YEARS, "C"), (YEARS + 5, "C")], [2], [], 0),
        ([(0, "A"), (600, "X"), (1, "X"), (2, "X"), (3, "X"), (5, "B")], [6], [], 0),
        ([(0, "A"), (600, "X"), (1, "X"), (601, "X"), (5, "B")], [5], [], 0),
        ([(0, "X"), (15, "A"), (10, "X"), (20, "B")], [4], [], 0),
        ([(0, "X"), (15, "B"), (10, "A")], [2], [], 0),
        ([(99, "X"), (100, "A"), (50, "B"), (51, "B"), (105, "B")], [5], [3, 4], 0),
        ([(YEARS, "A"), (YEARS + 1, "B"), (1, "X"), (2, "X"), (3, "A"), (4, "B")], [2, 6], [3, 4], 1),
    ],
)
def test_wrong_clocks(script, fired, late, resets, lateness, wall_clock):
    stream = Stream(rules(rule("ab", "AB"), rule("c", "C")), lateness=lateness)
    assert (*play(stream, script, wall_clock), stream.clock_resets) == (fired, late, resets)


@both_kernels
@settings(max_examples=60)
@given(strategies.rulesets(), strategies.events(), st.sampled_from([0, 2]), st.booleans(), st.integers(0, 999))
def test_stray_timestamps_cost_no_other_event_its_firings(compiled, ruleset, events, lateness, wall_clock, seed):
    chance, strays, last_rows = random.Random(seed), set(), {}
    events = [dict(event) for _, event in naive.in_time_order(ruleset, events)]
    options = {"lateness": lateness, "every_firing": True, "compiled": compiled}
    stream, notices = Stream(ruleset, **options), []
    for row, event in enumerate(events, 1):
        entity = naive.entity_of(ruleset, event)
        if last_rows.get(entity) not in strays and chance.random() < 0.3:
            event["time"] += chance.choice([3, 5, 10, 600, YEARS])
            strays.add(row)
        last_rows[entity] = row
        outcome = stream.push(event, now=10 * row)
        assert outcome.late == []
        notices += outcome.found + (stream.release_idle(10 * row + 5).found if wall_clock else [])
        if not wall_clock and chance.random() < 0.2:
            stream = Stream.restore(ruleset, stream.snapshot(), **options)
    found = sorted((row, ruleset.rules[index].name) for row, _, _, index in notices + stream.flush().found)
    # A stray that cannot wait fires on what is known when it comes.
    unsure = strays if wall_clock or not lateness else ()
    assert len(found) == len(set(found))
    assert [each for each in found if each[0] not in unsure] == [
        each for each in naive.firings(ruleset, events) if each[0] not in unsure
    ]


def test_a_stray_at_the_end_of_the_input_does_not_spoil_the_next_run():
    stream = Stream(AB)
    assert play(stream, [(0, "A"), (600, "X")]) == ([], [])
    stream = Stream.restore(AB, stream.snapshot())
    assert (*play(stream, [(5, "B")]), stream.overtaken) == ([1], [], 1)


def test_new_rules_do_not_meet_an_event_whose_firings_are_out():
    stream = Stream(AB, lateness=0, every_firing=True)
    assert play(stream, [(0, "X"), (1, "A")]) == ([], [])
    ruleset = rules(rule("a", "A"), rule("edited", "AB", duration=9), rule("ab", "AB"))
    stream.reload(ruleset)
    stream = Stream.restore(ruleset, stream.snapshot(), lateness=0, every_firing=True)
    assert push(stream, [("h", 2, "B")]).found == [(1, "h", 2 * SECOND, 2)]


def test_a_firing_that_paged_nobody_suppresses_nothing_once_its_rule_alerts():
    ruleset = rules(rule("a", "A"))
    stream = Stream(replace(ruleset, annotations={"operating_point": {"rules": "0"}}), lateness=0)
    assert play(stream, [(0, "A")]) == ([], [])
    stream.reload(ruleset)
    assert play(stream, [(1, "A")]) == ([1], [])


def test_the_wall_clock_releases_a_quiet_entity_beside_a_busy_one():
    stream = Stream(AB)
    push(stream, [("quiet", 0, "A"), ("quiet", 1, "B")], now=100.1)
    push(stream, [("busy", 1, "A")], 3, now=101)
    assert stream.release_idle(102).found == []
    assert stream.release_idle(stream.next_release()).found == [(2, "quiet", SECOND, 0)]
    assert (stream.held_events, stream.next_release()) == (1, 103)


def test_a_reload_keeps_what_is_unchanged_and_shows_held_values_to_new_rules():
    stream = Stream(rules(rule("ab", "AB"), rule("edited", "AB", duration=9)), every_firing=True)
    push(stream, [("h", 0, "A"), ("h", 4, "X"), ("h", 5, "Z")])
    not_low = Rule("not_low", Pattern(0, (Group((Member((Condition("level", ("low",), True),)),)),)))
    stream.reload(rules(rule("edited", "AB", duration=8), rule("z", "Z"), rule("renamed", "AB"), not_low))
    stream.push({"time": 6, "host": "h", "code": "B", "level": "low"})
    assert [(row, index) for row, _, _, index in stream.flush().found] == [(3, 1), (4, 2)]


def test_suppression_follows_its_rule():
    stream = Stream(rules(rule("a", "A")), lateness=0)
    assert play(stream, [(0, "A")]) == ([1], [])
    stream.reload(rules(rule("b", "B"), rule("a", "A")))
    assert play(stream, [(1, "A"), (2, "B")]) == ([2], [])


def test_the_longest_idle_go_first_and_are_counted():
    stream, notices = Stream(AB, memory=50_000), []
    push(stream, [("idle", 0, "A"), ("idle", 0, "B"), ("busy", 0, "A")])
    for number in range(300):
        notices += push(stream, [(f"h{number}", 0, "A"), ("busy", 0, "X")]).found
    assert [notice[1] for notice in notices] == ["idle"]
    assert stream.live_entities < 100
    assert stream.evicted == 302 - stream.live_entities
    assert [notice[1] for notice in push(stream, [("busy", 1, "B")]).found + stream.flush().found] == ["busy"]


def test_useless_state_goes_silently_but_not_that_of_a_lagging_entity():
    stream, events = Stream(AB, every_firing=True, memory=2**20), []
    for number in range(5_000):
        events += [(f"h{number}", number, "A"), ("ahead", YEARS + number, "X")]
        events.append(("lagging", number - 9000, "B" if number % 9 else "A"))
    notices = push(stream, events).found + stream.flush().found
    assert len(notices) == sum(event[2] == "B" for event in events)
    assert (stream.evicted, stream.live_entities < 2000) == (0, True)


@pytest.mark.parametrize(("options", "fired", "evicted"), [({}, 1, 0), ({"memory": 2**20}, 0, 1)])
def test_a_backlog_finds_its_state_or_the_loss_is_counted(options, fired, evicted):
    stream = Stream(AB, **options)
    push(stream, [("cut off", 0, "A"), *((f"h{number}", number, "A") for number in range(9000))])
    assert stream.evicted == 0
    stream = Stream.restore(AB, stream.snapshot(), **options)
    notices = push(stream, [("cut off", 5, "B")]).found + stream.flush().found
    assert (len(notices), stream.evicted) == (fired, evicted)


def test_a_large_budget_is_for_entities_in_use_and_not_for_quiet_ones(monkeypatch):
    monkeypatch.setattr("twruntime.streaming.budget._ROOM_FOR_THE_QUIET", 2**20)
    busy, quiet = Stream(AB, memory=2**24), Stream(AB, memory=2**24)
    push(busy, [(f"h{number}", 0, "A") for number in range(20_000)])
    push(quiet, [(f"h{number}", number, "A") for number in range(20_000)])
    assert (busy.live_entities, busy.evicted, quiet.live_entities < 6000, quiet.evicted) == (20_000, 0, True, 0)


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": 2**28}),
        ("0::/system.slice/twrun", {"system.slice/memory.max": 2**28, "system.slice/twrun/memory.max": "max"}),
        ("5:cpu:/docker/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 2**28}),
    ],
)
def test_the_default_budget_heeds_the_limit_of_a_container_or_service(tmp_path, groups, limits):
    files = {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert default_memory(tmp_path) == 2**26


@both_kernels
def test_endless_strays_stay_within_the_budget(compiled):
    stream = Stream(AB, memory=2**16, compiled=compiled)
    push(stream, [("h", number + YEARS * (number % 2), "X") for number in range(3000)])
    assert len(stream.snapshot()) < 2**14


def test_daily_files_sorted_by_entity_lose_no_state(monkeypatch):
    monkeypatch.setattr("twruntime.streaming.budget._ROOM_FOR_THE_QUIET", 0)
    days = [(0, "X"), (999, "A")], [(1001, "B"), (1999, "X")]
    first, second = ([(f"h{number}", *event) for number in range(3000) for event in day] for day in days)
    newcomers = [(f"new{number}", *event) for number in range(3000) for event in days[1]]
    stream = Stream(AB, memory=2**24)
    assert len(push(stream, first + newcomers + second).found + stream.flush().found) == 3000


@both_kernels
def test_nanoseconds_given_for_microseconds_are_refused(compiled):
    with pytest.raises(InputError, match=r"row 7: .* microseconds"):
        Stream(AB, compiled=compiled).push_batch([7], ["h"], [1_700_000_000 * 10**9], [["A"]])


def test_a_state_longer_than_a_string_of_msgpack_is_saved_in_pieces(monkeypatch):
    monkeypatch.setattr(snapshots, "_LONGEST_PIECE", 50)
    stream = Stream(AB)
    push(stream, [("h", 0, "A")])
    data = stream.snapshot()
    assert max(map(len, msgpack.unpackb(data)["state"])) == 50
    assert play(Stream.restore(AB, data), [(1, "B")]) == ([1], [])


def test_damaged_and_newer_state_is_refused():
    ruleset = rules(rule("many", "A", count=9))
    stream = Stream(ruleset, lateness=0)
    play(stream, [(0, "A"), (1, "A")])
    data, changes = stream.snapshot(), stream.snapshot(changes_only=True)
    flipped = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data))]
    for bad in [*flipped, *(data[:at] for at in range(len(data))), changes, data + changes + changes]:
        with pytest.raises(StateError):
            Stream.restore(ruleset, bad)
    with pytest.raises(StateError, match="newer"):
        Stream.restore(ruleset, msgpack.packb({**msgpack.unpackb(data), "version": 2}))
    for cursor in -1, 8:
        snapshot = snapshots.unpack(data, "Stream")
        slots = memoryview(bytearray(snapshot.entities["h"].slots)).cast("q")
        slots[6] = cursor
        snapshot.entities["h"].slots = slots.tobytes()
        with pytest.raises(StateError, match="out of range"):
            Stream.restore(ruleset, snapshots.pack(snapshot)[0])


@settings(max_examples=20)
@given(strategies.rulesets(), strategies.events())
def test_a_monitor_continues_under_respelled_rules(ruleset, events):
    def respelled(each):
        groups = tuple(replace(group, members=group.members[::-1]) for group in each.pattern.groups)
        return replace(each, pattern=replace(each.pattern, groups=groups))

    monitor, found = Monitor(ruleset, compiled=False), []
    for row, event in naive.in_time_order(ruleset, events):
        found += [(row, firing.rule) for firing in monitor.push(event)]
        other = replace(ruleset, rules=tuple(map(respelled, reversed(monitor.ruleset.rules))))
        monitor = Monitor.restore(other, monitor.snapshot(), compiled=False)
    assert sorted(found) == naive.firings(ruleset, events)


def test_push_many_keeps_the_firings_before_an_error():
    events = [{"time": time, "host": "h", "code": code} for time, code in [(1, "A"), (2, "B"), (0, "B")]]
    with pytest.raises(OutOfOrderError) as caught:
        Monitor(AB).push_many(events)
    assert (caught.value.position, caught.value.firings) == (2, Monitor(AB).push_many(events[:2]))
    assert len(caught.value.firings) == 1


@both_kernels
def test_unseen_values_and_held_events_stay_within_the_budget(compiled):
    stream = Stream(AB, memory=2**20, compiled=compiled)
    push(stream, [("kept", 0, "X"), ("kept", 0, "A")])
    assert push(stream, [("flood", 0, f"value {number}") for number in range(6000)]).late == []
    assert (stream.held_events < 2000, len(stream.snapshot()) < 100_000) == (True, True)
    assert push(stream, [("kept", 1, "B")], 9).found + stream.flush().found == [(9, "kept", SECOND, 0)]
