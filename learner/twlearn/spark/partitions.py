"""Dealing out whole entities, sorted, and handing them to Python a chunk at a time."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import Column as SparkColumn
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from twlearn.events import Column, Events
from twlearn.matching.chunking import join_events
from twlearn.spark.cells import in_tables
from twlearn.spark.files import FILE_ORDER
from twlearn.spark.rows import Rows
from twlearn.spark.sessions import plain_errors
from twruntime.source import Reading

_Result = TypeVar("_Result")

_EVENTS_PER_GROUP = 1_000_000


def sorted_partitions(rows: Rows) -> DataFrame:
    """Partitions of whole entities, one entity after another.

    Events of equal time go by `order`, then as they stood in their files, and then by their values as text, with
    missing ones first.
    """
    in_files = [FILE_ORDER] if FILE_ORDER in rows.frame.columns else []
    ties = [*order_keys(rows.frame), *map(sql.col, [*in_files, *rows.value_columns.values()])]
    # Spark sorts fastest by the first eight bytes of the first key, which names such as `server-0017` share.
    dealt = rows.frame.repartition("entity").withColumn("lot", sql.xxhash64("entity"))
    return dealt.sortWithinPartitions("lot", "entity", "time", *ties).drop("lot", *in_files)


def order_keys(frame: DataFrame) -> list[SparkColumn]:
    """What sorts by the column `order`, if there is one. Every CSV cell is text, and 9 must still come before 10."""
    if "order" not in frame.columns:
        return []
    order, is_text = sql.col("order"), isinstance(frame.schema["order"].dataType, types.StringType)
    return [order.try_cast("decimal(38,9)"), order] if is_text else [order]


def collect_groups(rows: Rows, use: Callable[[Events], _Result]) -> list[_Result]:
    """Call `use` on the executors with groups of whole entities, and bring what it returns to the driver."""
    encode, size = partial(events_of, rows.value_columns, rows.reading), _EVENTS_PER_GROUP

    def run(batches: Iterator[Any]) -> Iterator[Any]:
        for group in _groups(map(encode, in_tables(batches)), size):
            yield pa.record_batch({"result": pa.array([pickle.dumps(use(replace(group, rows=None)))], pa.binary())})

    with plain_errors():
        results = sorted_partitions(rows).drop("order").mapInArrow(run, "result binary").collect()
    return [pickle.loads(row[0]) for row in results]


def _groups(chunks: Iterable[Events], size: int) -> Iterator[Events]:
    """Join chunks, and cut before the last entity of one once they hold `size` events."""
    waiting, count = list[Events](), 0
    for chunk in chunks:
        last_starts = int(np.argmax(chunk.entities.codes == chunk.entities.codes[-1]))
        if last_starts and count + last_starts >= size:
            yield join_events([*waiting, chunk.take(np.arange(last_starts))])
            waiting, count, chunk = [], 0, chunk.take(np.arange(last_starts, len(chunk)))
        waiting.append(chunk)
        count += len(chunk)
    if waiting:
        yield join_events(waiting)


def events_of(value_columns: dict[str, str], reading: Reading, table: Any) -> Events:
    columns = {name: _column(table[alias]) for name, alias in value_columns.items()}
    return Events(table["time"].to_numpy(), _column(table["entity"]), columns, None, reading)


def _column(texts: Any) -> Column:
    encoded = texts.dictionary_encode(null_encoding="encode").combine_chunks()
    return Column(encoded.indices.to_numpy().view(np.uint32), encoded.dictionary.to_pylist())
