"""Dealing out whole entities, sorted, and handing them to Python a chunk at a time."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import Column as SparkColumn
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from twlearn.events import Column, Events
from twlearn.spark.cells import in_tables
from twlearn.spark.rows import Rows
from twlearn.spark.sessions import plain_errors
from twruntime.source import Reading

_Result = TypeVar("_Result")


def sorted_partitions(rows: Rows, by_time: bool = False) -> DataFrame:
    """Partitions of whole entities, one entity after another or, if `by_time`, all interleaved in time order.

    Events of equal time go by `order`, and then by their values as text, with missing ones first.
    """
    ties = [*order_keys(rows.frame), *map(sql.col, rows.value_columns.values())]
    dealt = rows.frame.repartition("entity")
    if by_time:
        return dealt.sortWithinPartitions("time", *ties)
    # Spark sorts fastest by the first eight bytes of the first key, which names such as `server-0017` share.
    return (
        dealt.withColumn("lot", sql.xxhash64("entity")).sortWithinPartitions("lot", "entity", "time", *ties).drop("lot")
    )


def order_keys(frame: DataFrame) -> list[SparkColumn]:
    """What sorts by the column `order`, if there is one. Every CSV cell is text, and 9 must still come before 10."""
    if "order" not in frame.columns:
        return []
    order, is_text = sql.col("order"), isinstance(frame.schema["order"].dataType, types.StringType)
    return [order.try_cast("decimal(38,9)"), order] if is_text else [order]


def map_chunks(
    rows: Rows, use: Callable[[Iterator[Events]], Iterable[Any]], schema: types.StructType | str, by_time: bool = False
) -> DataFrame:
    """Call `use` with the chunks of each of the `sorted_partitions` that has events. It gives Arrow batches.

    An entity may go on in the next chunk, and each chunk has codes of its own. `by_time` suits `ChunkMatcher`.
    """
    encode = partial(events_of, rows.value_columns, rows.reading)

    def run(batches: Iterator[Any]) -> Iterator[Any]:
        chunks = map(encode, in_tables(batches))
        if (first := next(chunks, None)) is not None:
            yield from use(chain([first], chunks))

    return sorted_partitions(rows, by_time).drop("order").mapInArrow(run, schema)


def collect_chunks(rows: Rows, use: Callable[[Iterator[Events]], _Result], by_time: bool = False) -> list[_Result]:
    """As `map_chunks`, but `use` returns one object, which is brought to the driver."""

    def pickled(chunks: Iterator[Events]) -> Iterator[Any]:
        yield pa.record_batch({"result": pa.array([pickle.dumps(use(chunks))], pa.binary())})

    with plain_errors():
        return [pickle.loads(row[0]) for row in map_chunks(rows, pickled, "result binary", by_time).collect()]


def events_of(value_columns: dict[str, str], reading: Reading, table: Any) -> Events:
    columns = {name: _column(table[alias]) for name, alias in value_columns.items()}
    return Events(table["time"].to_numpy(), _column(table["entity"]), columns, None, reading)


def _column(texts: Any) -> Column:
    encoded = texts.dictionary_encode(null_encoding="encode").combine_chunks()
    return Column(encoded.indices.to_numpy().view(np.uint32), encoded.dictionary.to_pylist())
