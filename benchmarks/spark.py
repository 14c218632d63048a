"""Time `twlearn.spark.score` on more simulated events than Spark has memory for, beside Spark SQL window functions."""

import argparse
import os
import tempfile
import time
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

import twlearn.spark
from benchmarks.workloads import CODES, three_step_rules
from twruntime.durations import MINUTE
from twruntime.model import Ruleset

_EVENTS_PER_HOST = 10_000
_WARM_UP_EVENTS = 20_000


def simulate(spark: SparkSession, count: int, folder: Path) -> DataFrame:
    """An event at a random moment of each minute on each host, with a random code, stored minute by minute."""
    hosts = max(1, count // _EVENTS_PER_HOST)
    events = spark.range(count, numPartitions=8).selectExpr(
        f"timestamp_micros((28000000 + id div {hosts}) * {MINUTE} + pmod(xxhash64(id, 1), {MINUTE})) AS time",
        f"concat('h', id % {hosts}) AS host",
        f"concat('C', pmod(xxhash64(id, 2), {len(CODES)})) AS code",
    )
    events.write.option("parquet.block.size", 16 << 20).parquet(str(folder))
    return spark.read.parquet(str(folder))


def window_functions(ruleset: Ruleset, events: DataFrame) -> DataFrame:
    """For `A * B * C`: the latest A before each event, then the latest such time at a B. Rules share their A."""
    steps = [(rule, *(test[0].values[0] for test in rule.pattern.tests())) for rule in ruleset.rules]
    before = "OVER (PARTITION BY host ORDER BY t ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    firsts = {a: f"max(IF(code = '{a}', t, NULL)) {before} AS {a}" for _, a, _, _ in steps}
    seconds = [f"max(IF(code = '{b}', {a}, NULL)) {before} AS {rule.name}" for rule, a, b, _ in steps]
    thirds = ", ".join(
        f"IF(code = '{c}' AND t - {rule.name} <= {rule.pattern.duration}, '{rule.name}', NULL)"
        for rule, _, _, c in steps
    )
    return (
        events.selectExpr("host", "code", "unix_micros(time) AS t")
        .selectExpr("*", *firsts.values())
        .selectExpr("host", "code", "t", *seconds)
        .selectExpr("timestamp_micros(t) AS time", "host AS entity", f"explode(array_compact(array({thirds}))) AS rule")
    )


def _seconds_to_write(firings: DataFrame, folder: Path, start: float) -> float:
    firings.write.option("parquet.block.size", 16 << 20).parquet(str(folder))
    return time.perf_counter() - start


def _row(spark: SparkSession, in_sql: bool, ruleset: Ruleset, events: DataFrame, folder: Path) -> str:
    start = time.perf_counter()
    firings = window_functions(ruleset, events) if in_sql else twlearn.spark.score(ruleset, events)
    seconds, count = _seconds_to_write(firings, folder, start), events.count()
    name, fired = "Window functions" if in_sql else "Timeweaver", spark.read.parquet(str(folder)).count()
    return f"| {name} | {count:,} | {fired:,} | {seconds:.1f} s | {count / seconds:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spark", description=__doc__)
    parser.add_argument("--events", type=int, default=100_000_000)
    parser.add_argument("--part", type=int, default=1_000_000, help="how many events the window functions get")
    parser.add_argument("--rules", type=int, default=200)
    parser.add_argument("--memory", default="512m", help="the heap of the one JVM, which is driver and executor")
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"--driver-memory {arguments.memory} pyspark-shell"
    ruleset = three_step_rules(arguments.rules)
    with twlearn.spark.session(f"local[{arguments.cores}]") as spark, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        events = simulate(spark, arguments.events, folder / "all")
        stored = sum(file.stat().st_size for file in (folder / "all").glob("*.parquet"))
        heap = spark.sparkContext.getConf().get("spark.driver.memory")
        print(f"{stored / 2**20:,.0f} MiB of Parquet, and a heap of {heap}\n")
        print("| Scorer | Events | Firings | Time | Events a second |\n|---|--:|--:|--:|--:|", flush=True)
        warm_up = simulate(spark, _WARM_UP_EVENTS, folder / "warm-up")
        _row(spark, False, ruleset, warm_up, folder / "our warm-up")
        print(_row(spark, False, ruleset, events, folder / "firings"), flush=True)
        part = simulate(spark, arguments.part, folder / "part")
        print(_row(spark, False, ruleset, part, folder / "ours"), flush=True)
        _row(spark, True, ruleset, warm_up, folder / "their warm-up")
        print(_row(spark, True, ruleset, part, folder / "theirs"), flush=True)
        ours, theirs = (
            spark.read.parquet(str(folder / whose)).select("time", "entity", "rule") for whose in ("ours", "theirs")
        )
        if not ours.exceptAll(theirs).union(theirs.exceptAll(ours)).isEmpty():
            raise SystemExit("the window functions and Timeweaver disagree on the firings")
        print("\nThe firings on the part are equal.")


if __name__ == "__main__":
    main()
