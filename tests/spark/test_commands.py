"""`--spark` on folders of files."""

import json
import subprocess
import sys

import polars as pl
import pytest

from twcli.main import main
from twlearn.simulation import simulate

pytest.importorskip("pyspark", reason="needs the extra `spark`")

from tests.spark.test_matching import EVENTS, RULES, SETTINGS

SPARK = "--spark", "local[2]"


@pytest.fixture
def rules(tmp_path):
    (path := tmp_path / "rules.tw").write_text(SETTINGS + RULES)
    return path


@pytest.fixture
def run(capsys):
    def run(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


def saved(folder, suffix, events=EVENTS):
    """The second file is in a folder of its own, which Spark by itself would pass over."""
    (folder / "events" / "more").mkdir(parents=True)
    paths = [folder / "events" / f"a.{suffix}", folder / "events" / "more" / f"b.{suffix}"]
    for path, part in zip(paths, events.iter_slices(700), strict=True):
        part.write_csv(path, separator=";", include_bom=True) if suffix == "csv" else part.write_parquet(path)
    return paths


def as_on_spark(local):
    rows = [line.split(",") for line in local.splitlines()[1:]]
    rows.sort(key=lambda row: (row[1], row[2], int(row[0])))
    return ["time,entity,rule,n", *(",".join([*row[1:], str(int(row[0]) - 1)]) for row in rows)]


def test_score_on_a_folder_of_csv(spark, run, rules, tmp_path):
    paths = saved(tmp_path, "csv", EVENTS.with_columns(pl.col("host").replace("h1", "=h1"), note=pl.lit('a\n"b"')))
    expected = as_on_spark(run("score", rules, *paths)[1])
    paths[0].write_bytes(paths[0].read_bytes() + b";;;;;\n\n")
    status, out, err = run("score", rules, tmp_path / "events", *SPARK, "--order-by", "n")
    assert (status, err) == (0, "")
    assert out.splitlines() == expected


def test_evaluate_on_a_folder_of_parquet(spark, run, rules, tmp_path):
    paths = saved(tmp_path, "parquet", EVENTS.with_columns((pl.col("time") * 10**6).cast(pl.Datetime("us"))))
    options = "--json", "--zone", "Europe/Paris"
    status, out, err = run("evaluate", rules, tmp_path / "events", *options, *SPARK)
    assert (status, err) == (0, "")
    assert json.loads(out) == json.loads(run("evaluate", rules, *paths, *options)[1])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_ties_keep_the_order_of_the_arguments_and_of_their_rows(spark, run, rules, tmp_path, suffix):
    """Spark reads the largest file first, and a Parquet file in pieces."""
    paths = [tmp_path / f"{name}.{suffix}" for name in ("z é%20#", "a")]
    for path, part in zip(paths, (EVENTS.head(400), EVENTS.tail(-400)), strict=True):
        part.write_csv(path) if suffix == "csv" else part.write_parquet(path, row_group_size=100)
    spark.conf.set("spark.sql.files.maxPartitionBytes", "3000")
    try:
        status, out, err = run("score", rules, *paths, *SPARK)
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert (status, err) == (0, "")
    assert sorted(out.splitlines()) == sorted(line.split(",", 1)[1] for line in run("score", rules, *paths)[1].split())


def test_a_named_file_that_spark_hides_is_not_lost(spark, run, rules, tmp_path):
    first, second = saved(tmp_path, "csv")
    status, _, err = run("score", rules, first, second.rename(tmp_path / "_b.csv"), *SPARK)
    assert status == 2 and "_b.csv: there is no file to read" in err


def test_times_in_nanoseconds_are_refused(spark, run, rules, tmp_path):
    saved(tmp_path, "parquet", EVENTS.with_columns(pl.col("time").cast(pl.Datetime("ns"))))
    status, _, err = run("score", rules, tmp_path / "events", *SPARK)
    assert status == 2 and "save them in microseconds" in err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"time,host,code,level\n1,a,A,1\nsoon,b,A,1\n", "bad.csv, a row of the entity 'b': cannot read the time"),
        (b"time,host,code,level\n1,a,A,1\n2,a,b,A,1\n", "2,a,b,A,1"),
        (b"time,host,code\n1,a,A\n", "there is no column 'level'"),
        (b"time,host,code,level\n1,caf\xe9,A,1\n", "CSV in UTF-8"),
        (b"time,host,code,level\n" + b"1,a,A,1\n" * 1500 + b"2,caf\xe9,A,1\n", "bad.csv: not all is UTF-8"),
        (b'time,host,code,level\n1,a,A,"1\n2,a,B,""\n3,a,B,1\n', "bad.csv: a quote is never closed"),
        (b'time,host,code,level\n1,a,A,"1\n2,a,B,1\n3,a,B,"1"\n', "quote"),
        (b"Alarms\ntime,host,code,level\n1,a,A,1\n", "remove any title"),
        (None, "does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_a_short_message(spark, run, rules, tmp_path, content, message):
    if content:
        (tmp_path / "bad.csv").write_bytes(content)
    status, out, err = run("score", rules, tmp_path / "bad.csv", *SPARK)
    assert (status, out) == (2, "")
    assert message in err and len(err.splitlines()) <= 3


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("score", ("--order-by", "n"), "needs --spark"),
        ("score", (*SPARK, "--attributes", "hosts.csv"), "--attributes does not work"),
        ("score", ("--spark", "events"), "not a Spark master"),
        ("evaluate", (*SPARK, "--update"), "--update does not work"),
        ("learn", (*SPARK, "-o", "new.tw", "--from", "old.tw"), "--from does not work"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(run, rules, command, options, message):
    status, _, err = run(command, *[rules] * (command != "learn"), "events.csv", *options)
    assert status == 2 and message in err


def test_separate_executor_processes(spark, run, rules, tmp_path):
    paths = saved(tmp_path, "parquet")
    command = "score", rules, tmp_path / "events", "--spark", "local-cluster[2,1,1024]", "--order-by", "n"
    done = subprocess.run(
        [sys.executable, "-m", "twcli", *command], capture_output=True, text=True, cwd=tmp_path, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == as_on_spark(run("score", rules, *paths)[1])


def test_learn_on_a_folder_of_parquet(spark, run, tmp_path):
    (tmp_path / "events").mkdir()
    simulate(switches=10, alarms=10_000, causes=["counted"]).events.write_parquet(tmp_path / "events" / "a.parquet")
    problem = "--time", "time", "--entity", "switch", "--features", "code", "--target", "<code=FAILURE>"
    periods = "--warning", "20s", "--monitoring", "8h"
    status, _, err = run("learn", tmp_path / "events", *problem, *periods, *SPARK, "-o", tmp_path / "rules.tw")
    assert status == 0, err
    assert "<code=LINK_DOWN>{" in (tmp_path / "rules.tw").read_text()
