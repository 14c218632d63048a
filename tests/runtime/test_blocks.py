"""The fast paths of reading, against the slow ones."""

import json
from itertools import chain
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twlearn
from twruntime import InputError, Monitor
from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset
from twruntime.reading import blocks
from twruntime.running.feed import Feed, FeedState
from twruntime.running.rejects import Rejects
from twruntime.source import Reading

TEST = (Condition("code", ("HOT",)), Condition("link.state", ("down",)))
RULES = Ruleset("t", ("code", "link.state"), ("host",), rules=(Rule("r", Pattern(0, (Group((Member(TEST),)),))),))
VALUES = st.sampled_from(
    ["HOT", " HOT ", "", "a 17", "é/", "e\u0301/", 17, 17.0, 1, 1.5, True, None, [1], {"b": 1, "a": 2}]
)
TIMES = [
    [0, 5, 10**11 - 1],
    [10**11, 1700000000123],
    [1700000000.25, 1.0000005, 7, 1700000000123.5],
    [10**14, 10**17, -5],
    ["2024-03-01T12:00:00Z", "2024-03-01 12:00:00.1234567+01:00"],
    ["2024-03-01T12:00:00", "2024-10-27T02:30:00", "2024-10-27T02:10:00", "2024-03-01T12:00Z"],
    ["Dec 31 23:59:59", "Jan  1 00:00:01", "Jul  1 00:00:01", "noon"],
    [1, "1", None, True, "0001-01-01T00:00:00+01:00"],
]
ODD_LINES = [b"", b"{", b"[1]", b'{"t":1,"host":"a","x":"\xff"}', b'{"t":1,"host":"a"}{"t":2}', b'{"T":1,"host":"a"}']


@st.composite
def logs(draw):
    optional = dict.fromkeys(draw(st.sets(st.sampled_from(["code", "Code", "link.state", "other"]))), VALUES)
    optional["link"] = st.fixed_dictionaries({"state": VALUES}) | VALUES
    hosts = st.sampled_from(draw(st.sampled_from([["a", "b"], ["a", " a", "é", "e\u0301", 1, 1.0, True], ["a", None]])))
    record = st.fixed_dictionaries(
        {"t": st.sampled_from(draw(st.sampled_from(TIMES))), "host": hosts}, optional=optional
    )
    lines = [json.dumps(each, ensure_ascii=False).encode() for each in draw(st.lists(record, min_size=4, max_size=7))]
    return [*lines, *draw(st.sampled_from([[]] * 12 + [[line] for line in ODD_LINES]))]


def read(ruleset, pieces):
    """Saves and restores the feed between the pieces."""
    rejects, state, events, before = Rejects(lambda message: None), FeedState(), [], 0
    for piece in [*pieces, None]:
        feed = Feed(
            ruleset, "log", rejects, state=msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=FeedState)
        )
        batch, rows = feed.finish() if piece is None else feed.read(piece)
        fields = batch.entities, batch.times, batch.numbers, batch.lines, *batch.columns
        events += zip([before + row for row in batch.rows], *fields, strict=True)
        state, before = feed.state, before + rows
    return events, before, rejects.counts


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    logs(),
    st.sampled_from([Reading(year=2023), Reading(year=2023, zone="Europe/Paris", mask=("code", "host"))]),
    st.sampled_from([("host",), ("host",), (), ("host", "code")]),
)
def test_a_block_is_read_as_its_lines_are(lines, reading, entity):
    ruleset = reading.recorded_in(msgspec.structs.replace(RULES, entity=entity))
    lines = [line + b"\n" for line in lines]
    assert read(ruleset, [b"".join(lines)]) == read(ruleset, lines)


def read_with_one_feed(ruleset, pieces):
    rejects, events = Rejects(lambda message: None), []
    feed = Feed(ruleset, "log", rejects)
    for piece in pieces:
        batch, _ = feed.read(piece)
        events += zip(batch.entities, batch.times, batch.numbers, *batch.columns, strict=True)
    return events, rejects.counts


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.fixed_dictionaries({}, optional={"t": st.sampled_from([*chain(*TIMES)]), "host": VALUES, "code": VALUES}),
    st.sets(st.sampled_from(["t", "host", "code"]), max_size=1),
    st.sampled_from([Reading(year=2023), Reading(year=2023, time_unit="ms"), Reading(year=2023, mask=("code",))]),
    st.sampled_from([("host",), ("host", "code"), ("t",)]),
)
def test_a_narrowed_decoder_reads_as_a_wide_one(changes, missing, reading, entity):
    ruleset = reading.recorded_in(msgspec.structs.replace(RULES, entity=entity))
    usual = [{"t": 5, "host": "é", "code": code, "link.state": "down"} for code in ("HOT", "a 17", None, "17")]
    odd = {key: cell for key, cell in (usual[0] | changes).items() if key not in missing}
    pieces = [
        [json.dumps(record).encode() + b"\n" for record in piece]
        for piece in [*[usual] * 4, [*usual, odd], *[usual] * 4, [odd] * 4]
    ]
    with patch.object(blocks, "_LINES_BEFORE_NARROWING", 4):
        assert read_with_one_feed(ruleset, map(b"".join, pieces)) == read_with_one_feed(ruleset, chain(*pieces))


def pushed(monitor, events):
    try:
        return monitor.push_many(events), monitor.snapshot()
    except InputError as error:
        return error.position, error.firings, str(error), monitor.snapshot()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.fixed_dictionaries(
        {}, optional={"t": st.sampled_from([*chain(*TIMES), float("nan")]), "host": VALUES, "code": VALUES}
    ),
    st.integers(0, 599),
    st.sampled_from([int, float, lambda second: 1700000000000 + second, "2024-03-01T12:00:00.{:03}Z".format]),
)
def test_a_list_is_pushed_as_its_events_are(changes, place, time):
    events = [
        {"t": time(second), "host": "ab"[second % 2], "code": "up" if second % 3 else "HOT", "link.state": "down"}
        for second in range(600)
    ]
    events[place] |= changes
    assert pushed(Monitor(RULES, compiled=False), events) == pushed(Monitor(RULES, compiled=False), iter(events))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reading_can_be_saved_at_any_byte(encoding):
    rows = 'Dec 31 23:59:59;é;"a\nb";up\n' * 2 + "Jan  1 00:00:01;é;HOT;down"
    data = f"Title\nt;host;code;link.state\n{rows}".encode(encoding)
    ruleset = Reading(year=2023, drop_duplicates=True).recorded_in(RULES)
    whole = read(ruleset, [data])
    assert [(event[0], event[2] // 10**6) for event in whole[0]] == [(0, 1704067199), (2, 1704067201)]
    for cut in range(8, len(data)):
        assert read(ruleset, [data[:cut], data[cut:]]) == whole


def test_dotted_paths_are_read_alike_everywhere(tmp_path):
    links = [
        {"link": {"state": "down"}},
        {"link": {"state": "down"}, "link.state": "up"},
        {"link": "down"},
        {"Link": {"State": "down"}},
        {"link": {"state": "up"}, "link.state": "down"},
    ]
    ruleset = msgspec.structs.replace(RULES, time="at.s", entity=("on.host",))
    records = [{"at": {"s": 1}, "on": {"host": "a"}, "code": "HOT", **link} for link in links]
    log = tmp_path / "log.jsonl"
    log.write_text("".join(json.dumps(record) + "\n" for record in records))
    monitor = Monitor(ruleset, compiled=False)
    assert [row for row, record in enumerate(records, 1) if monitor.push(record)] == [1, 4, 5]
    assert twlearn.score(ruleset, log)["row"].to_list() == [1, 4, 5]
    assert [event[0] + 1 for event in read(ruleset, [log.read_bytes()])[0] if event[-1] == "down"] == [1, 4, 5]
