"""Spark gives the firings and the measures of one machine, however the rows are dealt out."""

import random
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import twdsl
import twlearn
from twlearn.events import Column, Events
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.source import Reading

on_spark = pytest.importorskip("twlearn.spark", reason="needs the extra `spark`", exc_type=ModuleNotFoundError)

SETTINGS = "time time\nentity host\nfeatures code, level\ntarget <code=F>\nwarning 1s\nmonitoring 20s\nmerge 3s\n"
RULES = """
rule pair = 9s: <code=A> * <code=B>
rule quiet = 40s: <code=A, level=1> * !<code=C> * <code=B>{2}
rule calm = 5s: <code!=[A,B,D,F]> * <code=A> unless <code=F> within 60s
"""
SPARSE = twdsl.compile_text(SETTINGS + RULES)
ADJACENT = twdsl.compile_text(SETTINGS + RULES + "rule next = 9s: <code=B> . <level=2>\n")
EVERY_A = twdsl.compile_text(SETTINGS + "rule a = 1s: <code=A>\n")
START = 1_700_000_000


def simulated(count=1200):
    """One large entity among many small ones, with frequent ties, in no order of time."""
    pick = random.Random(0)
    hosts = ["big", " big", "big\u00a0"] * 20 + [f"h{number % 8}" for number in range(40)] + list(map(str, range(20)))
    rows = [
        (
            START + pick.randrange(400),
            pick.choice(hosts),
            pick.choice([*"AAABBBCDDDF", " A", "", None]),
            pick.choice([1, 2, None]),
            n,
        )
        for n in range(count)
    ]
    return pl.DataFrame(rows, ["time", "host", "code", "level", "n"], orient="row")


EVENTS = simulated()


def frame(spark, events):
    return spark.createDataFrame(events.to_arrow(compat_level=pl.CompatLevel.oldest()))


@contextmanager
def dealt(spark, partitions, batch):
    settings = {
        "spark.sql.shuffle.partitions": partitions,
        "spark.sql.execution.arrow.maxRecordsPerBatch": batch,
        "spark.sql.adaptive.enabled": False,
    }
    before = {name: spark.conf.get(name) for name in settings}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        yield
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)


def firings(table, *others):
    table = table if isinstance(table, pl.DataFrame) else pl.DataFrame(table.toArrow())
    return sorted(table.select(pl.col("time").dt.epoch("us"), "entity", "rule", *others).rows())


@pytest.mark.parametrize(("ruleset", "partitions", "batch"), [(SPARSE, 1, 1), (ADJACENT, 3, 2), (SPARSE, 5, 10_000)])
def test_firings_are_those_of_one_machine(spark, ruleset, partitions, batch):
    expected = twlearn.score(ruleset, EVENTS).with_columns(n=pl.col("row") - 1)
    assert expected["rule"].n_unique() == len(ruleset.rules)
    with dealt(spark, partitions, batch):
        found = on_spark.score(ruleset, frame(spark, EVENTS.reverse()).repartition(partitions), "n")
        assert found.columns == ["time", "entity", "rule", "n"]
        assert firings(found, "n") == firings(expected, "n")


def test_ties_go_by_their_values(spark):
    by_values = EVENTS.sort(pl.col("code").str.strip_chars().replace("", None), "level")
    assert firings(on_spark.score(ADJACENT, frame(spark, EVENTS))) == firings(twlearn.score(ADJACENT, by_values))


@pytest.mark.parametrize("entity", [(), ("host", "site")])
def test_entities_of_no_column_or_of_several(spark, entity):
    ruleset = replace(SPARSE, entity=entity)
    events = EVENTS.with_columns(site=pl.Series(["a/b", "a\\", "$0"] * 400))
    assert firings(on_spark.score(ruleset, frame(spark, events), "n")) == firings(twlearn.score(ruleset, events))


@pytest.mark.parametrize(
    ("times", "hosts", "reading"),
    [
        ([5, -7, START * 10**3, START * 10**6 + 1, START * 10**9 + 1999, -START * 10**9 - 1], [17], Reading()),
        ([5, -7], [True], Reading(time_unit="ms")),
        ([datetime(2024, 3, 1, 1, 2, 3, 4), datetime(9000, 1, 1, 0, 0, 0, 1)], [17.0, 0.5], Reading()),
        ([datetime(2024, 7, 1, 12)], [Decimal("17.00")], Reading(zone="Europe/Paris")),
        ([datetime(2024, 7, 1, 12, tzinfo=UTC)], ["port 17", "port 18"], Reading(mask=("host",))),
        ([date(2024, 7, 1)], [datetime(2024, 7, 1, tzinfo=UTC)], Reading()),
        (["03/04/2024 10:00", "2024-01-01T00:00:00+01:00", "17.5", "25/04/2024 9:00"], ["é ", "~x"], Reading()),
        ([5], ["e\u0301", "\u212b", "\u6771"], Reading()),
    ],
)
def test_cells_are_read_as_on_one_machine(spark, times, hosts, reading):
    events = pl.DataFrame({"Time": times}).join(pl.DataFrame({"host": hosts, "code": "A"}), how="cross")
    ruleset, data = reading.recorded_in(EVERY_A), frame(spark, events)
    if getattr(events["Time"].dtype, "time_zone", "") is None:
        data = spark.createDataFrame(events.rows(), data.withColumn("Time", data["Time"].cast("timestamp_ntz")).schema)
    expected = firings(twlearn.score(ruleset, events))
    assert len(expected) == len(events)
    assert firings(on_spark.score(ruleset, data)) == expected


def test_rows_left_out_are_counted(spark):
    events = pl.DataFrame({"time": [1, 2, 3, None, 5], "host": ["a", " ", None, "a", "a"], "code": list("AAAAa")})
    with pytest.warns(TimeweaverWarning) as caught:
        found = on_spark.score(EVERY_A, frame(spark, events), skip_bad_rows=True)
    assert firings(found) == [(1_000_000, "a", "a")]
    assert [str(it.message) for it in caught if it.category is TimeweaverWarning] == [
        "skipped 1 of 5 rows that cannot be read",
        "skipped 2 of 5 rows that have no entity (host)",
        "values of 'code' differ from the ruleset's only in letter case, and do not match: 'a' (1 row) is not 'A'",
    ]


@pytest.mark.parametrize(
    ("times", "reading", "skip", "message"),
    [
        (["1", "soon"], Reading(), False, "the data frame, a row of the entity 'a': cannot read the time 'soon'"),
        ([1, -(10**11) + 1], Reading(), False, "outside the years"),
        (["03/04/2024 10:00"], Reading(), True, "date-order"),
        (["Mar  1 10:00:00"], Reading(), True, "depends on the order of the rows"),
        ([1], Reading(drop_duplicates=True), False, "duplicates are not dropped"),
    ],
)
def test_what_cannot_be_read_is_refused(spark, times, reading, skip, message):
    events = frame(spark, pl.DataFrame({"time": times, "host": "a", "code": "A"}))
    with pytest.raises(InputError, match=message):
        on_spark.score(reading.recorded_in(EVERY_A), events, skip_bad_rows=skip)


def test_measures_are_those_of_one_machine(spark, monkeypatch):
    monkeypatch.setattr("twlearn.spark.partitions._EVENTS_PER_GROUP", 50)
    learned = {"from": "2023-11-14T22:13:20Z", "until": "2023-11-14T22:17:00Z", "held_out_lot": "8"}
    ruleset = replace(ADJACENT, annotations={"learned": learned})
    expected = twlearn.evaluate(ruleset, EVENTS)
    assert expected.later and expected.held_out and expected.curve[-1].recall
    with dealt(spark, 3, 2):
        assert on_spark.evaluate(ruleset, frame(spark, EVENTS), order_by="n") == expected


def test_measures_with_listed_targets_and_a_window(spark):
    targets = pl.concat([EVENTS.filter(code="C"), EVENTS.head(1).with_columns(host=pl.lit("silent"))])
    window = {"from_": START + 100, "until": str(START + 300)}
    expected = twlearn.evaluate(SPARSE, EVENTS, targets, **window)
    with dealt(spark, 4, 10_000):
        assert on_spark.evaluate(SPARSE, frame(spark, EVENTS), frame(spark, targets), "n", **window) == expected


def test_groups_hold_whole_entities_and_little_more_than_their_size():
    codes = np.repeat(np.arange(40, dtype=np.uint32), 7)
    events = Events(np.arange(len(codes)), Column(codes, list(map(str, range(40)))), {})
    groups = list(on_spark.partitions._groups(map(events.take, np.split(np.arange(len(codes)), 28)), 30))
    assert np.concatenate([group.times for group in groups]).tolist() == events.times.tolist()
    assert all(len(group) % 7 == 0 and len(group) <= 30 + 10 + 7 for group in groups)


@pytest.mark.parametrize("events", [EVENTS.filter(pl.col("code") != "F"), EVENTS.head(0)])
def test_input_without_targets_draws_the_same_warning(spark, events):
    with pytest.warns(TimeweaverWarning) as local:
        expected = twlearn.evaluate(SPARSE, events)
    with pytest.warns(TimeweaverWarning) as caught:
        assert on_spark.evaluate(SPARSE, frame(spark, events), order_by="n") == expected
    assert str(local[0].message) in [str(it.message) for it in caught]
