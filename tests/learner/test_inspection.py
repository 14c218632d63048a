import json
import os
import random
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twlearn
from twlearn.inspection.targets import profile_targets, useful_period
from twlearn.measuring.measures import recall_ceiling
from twlearn.problem.availability import unavailable_features
from twlearn.problem.loading import load_timeline
from twlearn.problem.statement import state_problem
from twlearn.reading import read_events
from twruntime.durations import HOUR, SECOND
from twruntime.errors import InputError
from twruntime.model import Condition, Ruleset


@pytest.fixture(scope="module")
def alarms():
    draw, rows = random.Random(0), range(1_000)
    starts = [1_700_000_000 + 600 * row for row in rows]
    return pl.DataFrame(
        {
            "ticket": [9_000_000_000 + draw.randrange(10**8) for _ in rows],
            "end_time": [start + draw.randrange(900) for start in starts],
            "raised": [datetime.fromtimestamp(start, UTC).isoformat() for start in starts],
            "hostName": [f"h{row % 5}" for row in rows],
            "code": ["FAIL" if row % 25 == 0 else "ODD" if row == 1 else draw.choice("ABCDEFGH") for row in rows],
            "text": [f"port {draw.randrange(500)} is {draw.choice(['up', 'slow'])}" for _ in rows],
            "volts": [round(draw.random(), 2) for _ in rows],
            "site": ["x"] * len(rows),
        }
    )


def test_columns_and_guesses(alarms):
    found = twlearn.inspect(pl.concat([alarms, alarms.head(3)]))
    kinds = ["id", "time", "time", "category", "category", "text", "number", "constant"]
    assert [column.kind for column in found.columns] == kinds
    assert (found.rows, found.duplicate_rows, found.entities) == (1_003, 3, 5)
    assert (found.time, found.entity, found.features) == ("raised", ("hostName",), ("code", "text"))
    assert found.span == (1_700_000_000 * SECOND, (1_700_000_000 + 600 * 999) * SECOND)
    assert [(rare.test, rare.count) for rare in found.rare_values] == [("<code=FAIL>", 41), ("<code=ODD>", 2)]
    assert [note.rpartition(": ")[2] for note in found.notes] == ["text", "ticket", "volts", "3", "end_time"]
    assert found.command is None


def test_targets_as_json(alarms):
    found = twlearn.inspect(alarms, entity="HOSTNAME", target="<Code=FAIL>")
    assert found.to_dict() == json.loads(json.dumps(found.to_dict()))
    targets = found.to_dict()["targets"]
    assert (targets["rows"], targets["count"]) == (40, 40)
    recalls = {
        each["monitoring_seconds"]: each["recall"] for each in targets["ceilings"] if each["warning_seconds"] == 1
    }
    assert (recalls[600], recalls[3_600]) == (0, 39 / 40)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from([0, 1, 59, 60, 61, 600, 660, 3_600, 86_400]), *[st.sampled_from("ab")] * 2)))
def test_ceilings_are_those_of_the_measures(rows):
    events = pl.DataFrame([*rows, (3_660, "a", "a")], ["t", "host", "code"], orient="row")
    problem = Ruleset("t", ("code",), ("host",), (Condition("code", ("a",)),), SECOND, HOUR)
    timeline = load_timeline(problem, events)
    targets = profile_targets(timeline)
    for each in targets.ceilings:
        period = replace(timeline.merged(targets.merge), warning=each.warning, monitoring=each.monitoring)
        assert each.recall == recall_ceiling(period)


def test_a_pipe_of_syslog():
    reader, writer = os.pipe()
    os.write(writer, b"Mar  1 12:00:00 a net: link 1 up\nMar  1 12:09:00 a net: link 1 down\n" * 3)
    os.close(writer)
    found = twlearn.inspect(f"/dev/fd/{reader}")
    os.close(reader)
    assert found.rows == 6
    assert found.command.startswith(f"timeweaver learn /dev/fd/{reader} --format syslog")


@pytest.mark.parametrize(("racks", "entity"), [(3, ("rack", "hostName")), (5, ("hostName",))])
def test_names_that_come_again_in_each_rack_need_the_rack(alarms, racks, entity):
    assert twlearn.inspect(alarms.with_columns(rack=pl.int_range(pl.len()) % racks)).entity == entity


def test_the_target_is_no_fixed_property_and_has_events_before_it():
    rows = [(3_600 * hour, f"h{host}", "usual", "OK") for hour in range(400) for host in range(5)]
    rows += [(36_000 * step + 1_800, "h0", "usual", "SLOW") for step in range(40)]
    rows += [(36_000 * step, f"lone{step}", "rare", "FAIL") for step in range(35)]
    found = twlearn.inspect(pl.DataFrame(rows, ["time", "host", "model", "code"], orient="row"))
    assert [rare.test for rare in found.rare_values] == ["<code=SLOW>", "<code=FAIL>"]


def hourly(**columns):
    """2,000 events of 5 hosts, with further columns as functions of the row."""
    rows = range(2_000)
    given = {name: [value(row) for row in rows] for name, value in columns.items()}
    return pl.DataFrame({"time": [3_600 * row for row in rows], "host": [f"h{row % 5}" for row in rows]} | given)


@pytest.mark.parametrize(
    ("name", "values", "test"),
    [
        ("failure", ["a", "b", "c"], "<failure=[a,b,c]>"),
        ("hasFailed", ["no", "no", "yes"], "<hasFailed=yes>"),
        ("state", ["idle", "idle", "LINK_DOWN"], "<state=LINK_DOWN>"),
        ("Down Time", ["a", "b", "c"], "<code=error>"),
        ("state", ["idle", "idle", "default"], "<code=error>"),
    ],
)
def test_what_says_failure_is_preferred(name, values, test):
    columns = {
        "code": lambda row: "error" if row % 29 == 0 else "ok",
        name: lambda row: None if row % 6 else values[row // 6 % 3],
    }
    assert twlearn.inspect(hourly(**columns)).rare_values[0].test == test


@pytest.mark.parametrize(("apart", "useful"), [(0, False), (7_200, True)])
def test_a_useful_target_can_be_held_out(apart, useful):
    rows = [(apart * host + lag, f"n{host}", code) for host in range(40) for lag, code in [(0, "ok"), (600, "FAIL")]]
    problem = Ruleset("t", ("code",), ("host",), (Condition("code", ("FAIL",)),), SECOND, HOUR)
    timeline = load_timeline(problem, pl.DataFrame(rows, ["t", "host", "code"], orient="row"))
    assert recall_ceiling(timeline) == 1
    assert (useful_period(timeline) is not None) == useful


def test_a_storm_counts_as_one_occasion():
    events = hourly(code=lambda row: "slow" if row % 29 == 0 else "ok")
    # Each has an event before it, but all come at once.
    storm = [(time, f"n{host}", code) for host in range(40) for time, code in [(0, "ok"), (7_200, "FAIL")]]
    found = twlearn.inspect(pl.concat([events, pl.DataFrame(storm, events.columns, orient="row")]))
    assert [rare.test for rare in found.rare_values] == ["<code=slow>", "<code=FAIL>"]


@pytest.mark.parametrize(
    ("columns", "way"),
    [
        ({"hall": lambda row: f"x{row // 2 % 9}"}, "try --entity hall"),
        ({"hall": lambda row: f"x{row % 9}"}, "a column that groups them"),
        ({"host": lambda row: f"h{row // 2 % 100}", "rack": lambda row: f"r{row // 200}"}, "try --entity rack"),
    ],
)
def test_entities_with_few_events(columns, way):
    events = hourly(**{"host": lambda row: f"h{row // 2}", "code": lambda row: "ab"[row % 7 > 0]} | columns)
    [note] = [note for note in twlearn.inspect(events).notes if "no more than 2 events" in note]
    assert way in note


def test_busy_entities_make_up_for_quiet_ones():
    events = hourly(host=lambda row: f"h{min(row, 20)}", code=lambda row: "ab"[row % 29 > 0])
    assert not any("no more than" in note for note in twlearn.inspect(events).notes)


def test_a_masked_column_is_shown_masked(alarms):
    found = twlearn.inspect(alarms, reading=twlearn.Reading(mask="text"))
    [text] = [column for column in found.columns if column.name == "text"]
    assert sorted(text.commonest) == ["port # is slow", "port # is up"]


def test_day_and_month_are_not_guessed(tmp_path):
    (tmp_path / "a.csv").write_text("when,code\n01/02/2024 10:00,A\n03/02/2024 10:00,B\n")
    found = twlearn.inspect(tmp_path / "a.csv")
    assert found.command is None
    assert "--date-order" in found.notes[-1]
    assert "--date-order dmy" in twlearn.inspect(tmp_path / "a.csv", reading=twlearn.Reading(date_order="dmy")).command


@pytest.mark.parametrize("line", ["2024-01-02 10:00:00,123 INFO started", "2024-01-02T10:00:00Z INFO db: started"])
def test_an_unknown_raw_log_shows_a_line(line, tmp_path):
    (tmp_path / "a.log").write_text(f"{line}\n" * 5)
    with pytest.raises(InputError, match=f"(?s){line}.*--pattern"):
        twlearn.inspect(tmp_path / "a.log")


def test_features_that_a_monitor_would_lack(alarms, tmp_path):
    alarms.head(500).write_csv(tmp_path / "a.csv")
    alarms.tail(500).drop("volts").write_csv(tmp_path / "b.csv")
    source = twlearn.Input(tmp_path / "*.csv", attributes=pl.DataFrame({"hostName": ["h0"], "model": ["m"]}))
    features = "ticket", "end_time", "code", "volts", "model"
    problem = Ruleset("raised", features, ("hostName",))
    joined, partial, ahead = unavailable_features(source, read_events(source, problem, features), problem)
    assert "side table: model." in joined
    assert partial.startswith(f"volts is not in {tmp_path / 'b.csv'}")
    assert ahead.startswith("end_time holds times after")


def test_a_preset_has_defaults_and_names_take_the_features_spelling():
    problem = state_problem(None, None, ["Message"], "<MESSAGE=x>", twlearn.Reading(format="syslog"))
    assert (problem.time, problem.entity, problem.target) == ("time", ("host",), (Condition("Message", ("x",)),))
    assert twlearn.Reading.of(problem).mask == ("Message",)


@pytest.mark.parametrize(("time", "mask", "message"), [(None, (), "--time"), ("t", ("mesage",), "'mesage'")])
def test_a_problem_needs_a_time_and_masks_of_its_own_columns(time, mask, message):
    with pytest.raises(InputError, match=message):
        state_problem(time, None, ["message"], None, twlearn.Reading(mask=mask))
