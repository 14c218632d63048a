"""The outline of a log that stays on the cluster: a timeline with all its targets, but three events of each entity."""

from collections import Counter
from dataclasses import replace
from functools import reduce
from operator import and_

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from twlearn.events import Events
from twlearn.problem.loading import ValueCounts, read_targets, timeline_with
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.spark.partitions import events_of
from twlearn.spark.rows import Rows, is_among
from twlearn.spark.sessions import plain_errors
from twruntime.instants import MIN_TIME
from twruntime.model import Ruleset, Test

_KEPT = 3


def on_driver(targets: DataFrame | Source | None) -> Source | None:
    with plain_errors():
        listed: Source | None = targets.toArrow() if isinstance(targets, DataFrame) else targets
    return listed


def outline_of(
    rows: Rows, problem: Ruleset, targets: Source | None, start: int = MIN_TIME
) -> tuple[Timeline, ValueCounts]:
    """Each entity keeps its first event, its last, and its first from `start` on. The counts suit `require_targets`."""
    listed = None if targets is None else read_targets(targets, problem, rows.reading)
    time, target = sql.col("time"), problem.target or ()
    holding = (is_among(sql.col(rows.value_columns[it.feature]), set(it.values)) != it.negated for it in target)
    is_target = reduce(and_, holding, sql.lit(True)) if listed is None else sql.lit(False)
    kept = sql.min(time), sql.coalesce(sql.min(sql.when(time >= start, time)), sql.max(time)), sql.max(time)
    with plain_errors():
        entities = rows.frame.groupBy("entity").agg(
            sql.array(*kept).alias("kept"),
            sql.collect_list(sql.when(is_target, time)).alias("targets"),
            sql.count("*").alias("count"),
        )
        table = entities.toArrow().sort_by("entity")

        def spread(lists: str) -> Events:
            times = table[lists].combine_chunks()
            owners = table["entity"].take(times.value_parent_indices())
            return events_of({}, rows.reading, pa.table({"entity": owners, "time": times.flatten()}))

        target_rows = spread("targets") if listed is None else listed
        values = _value_counts(rows, target) if listed is None and not len(target_rows) else {}
    timeline = timeline_with(problem, spread("kept"), target_rows)
    omitted = np.zeros((len(timeline.events), 2), np.int64)
    omitted[::_KEPT, 0] = table["count"].to_numpy() - _KEPT
    return replace(timeline, omitted=omitted), values


def _value_counts(rows: Rows, target: Test) -> ValueCounts:
    counted = {part.feature: rows.frame.groupBy(rows.value_columns[part.feature]).count() for part in target}
    return {name: Counter({row[0]: row[1] for row in counts.collect()}) for name, counts in counted.items()}
