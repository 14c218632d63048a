"""Firings as a Spark DataFrame, or as CSV."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import and_, or_
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

import twdsl
from twlearn.events import Events
from twlearn.matching.firings import find_firings
from twlearn.matching.scoring import firings_csv, texts_of
from twlearn.spark.cells import in_tables
from twlearn.spark.partitions import events_of, order_keys, sorted_partitions
from twlearn.spark.rows import Rows, is_among, read_rows
from twlearn.spark.sessions import plain_errors
from twruntime.errors import InputError
from twruntime.model import Ruleset
from twruntime.validation import validate

_FIRINGS_PER_BATCH = 2**17
_MOST_NEGATED_TESTS = 8
"""Such tests pass most events, so with more of them a filter would cost more than it saves."""


def score(
    rules: twdsl.Rules, dataframe: DataFrame, order_by: str | None = None, *, skip_bad_rows: bool = False
) -> DataFrame:
    """Every firing of every rule as `time`, `entity`, `rule` and the column `order_by`, in no particular order.

    An entity's events of equal time go by `order_by`; then, if the DataFrame comes from `read`, as they stand in the
    files; and else by the values of the tested features as text, with missing ones first. The input is checked at
    once, in one pass; the firings are found when the result is used.
    """
    firings, carried = _firings(rules, dataframe, order_by, skip_bad_rows)
    columns = [sql.timestamp_micros("time").alias("time"), sql.col("entity"), sql.col("rule")]
    return firings.select(*columns, *(sql.col("order").alias(name) for name in carried))


def score_as_csv(
    rules: twdsl.Rules, dataframe: DataFrame, order_by: str | None = None, *, skip_bad_rows: bool = False
) -> Iterator[bytes]:
    """`score` as pieces of whole lines, by time, entity, `order_by` and rule. The driver holds a partition at most."""
    firings, carried = _firings(rules, dataframe, order_by, skip_bad_rows)
    ordered = firings.orderBy("time", "entity", *order_keys(firings), "place")
    texts = ordered.select("time", "entity", "rule", *(sql.col("order").cast("string") for _ in carried))
    with plain_errors():
        pieces = texts.mapInArrow(_as_csv, "lines binary").toLocalIterator()
        # Nothing is written until the matching has succeeded.
        first = next(pieces, [b""])[0]
        yield pl.DataFrame(schema=["time", "entity", "rule", *carried]).write_csv().encode() + first
        yield from (bytes(piece[0]) for piece in pieces)


def _firings(rules: twdsl.Rules, dataframe: DataFrame, order_by: str | None, skip: bool) -> tuple[DataFrame, list[str]]:
    validate(ruleset := twdsl.load(rules))
    if order_by and order_by.strip().lower() in ("time", "entity", "rule"):
        raise InputError(f"the firings have a column {order_by!r} of their own; rename the one that orders the events")
    rows = read_rows(dataframe, ruleset, None, order_by, skip)
    with plain_errors():
        events = sorted_partitions(replace(rows, frame=rows.frame.where(_is_of_use(ruleset, rows))))
        added = {"place": sql.lit(0), "rule": sql.lit("")}
        schema = events.drop(*rows.value_columns.values()).withColumns(added).schema
    encode = partial(events_of, rows.value_columns, rows.reading)
    return events.mapInArrow(partial(_match, ruleset, encode), schema), [rows.order_by] if rows.order_by else []


def _is_of_use(ruleset: Ruleset, rows: Rows) -> Column:
    """Holds for every event that can affect a firing. One condition of each test decides, which keeps it cheap."""
    patterns = [rule.pattern for rule in ruleset.rules]
    tests = {test for pattern in patterns for test in pattern.tests()}
    if () in tests or any(group.adjacent for pattern in patterns for group in pattern.groups):
        return sql.lit(True)
    values = {name: sql.col(alias) for name, alias in rows.value_columns.items()}
    mentioned, wanted = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for condition in {condition for test in tests for condition in test}:
        mentioned[condition.feature].update(condition.values)
    ways = [sql.lit(False)]
    for test in sorted(tests):
        if positive := [condition for condition in test if not condition.negated]:
            # A feature with many values tells more than one with few.
            narrowest = min(positive, key=lambda it: len(it.values) / len(mentioned[it.feature]))
            wanted[narrowest.feature].update(narrowest.values)
        elif len(ways) > _MOST_NEGATED_TESTS:
            return sql.lit(True)
        else:
            ways.append(reduce(and_, [~is_among(values[it.feature], set(it.values)) for it in test]))
    return reduce(or_, [*ways, *(is_among(values[name], texts) for name, texts in wanted.items())])


def _match(ruleset: Ruleset, encode: Callable[[Any], Events], batches: Iterator[Any]) -> Iterator[Any]:
    """The batches hold one entity after another, so only the last one's horizon matters to the next batch."""
    horizon = max((rule.pattern.horizon for rule in ruleset.rules), default=0)
    names = pa.array([rule.name for rule in ruleset.rules], pa.string())
    tables, carried = in_tables(batches), list[Any]()
    for table in tables:
        parts, old = [*carried, table], sum(map(len, carried))
        # Matching a long horizon again for each small batch would take quadratic time.
        while sum(map(len, parts)) < 3 * old and (more := next(tables, None)) is not None:
            parts.append(more)
        table = pa.concat_tables(parts)
        events = encode(table)
        at, rules = find_firings(ruleset, events)
        shown = table.select([name for name in ("entity", "time", "order") if name in table.column_names])
        shown = shown.combine_chunks()
        for start in range(int(np.searchsorted(at, old)), len(at), _FIRINGS_PER_BATCH):
            part = slice(start, start + _FIRINGS_PER_BATCH)
            fired = shown.take(at[part]).append_column("place", pa.array(rules[part], pa.int32()))
            yield from fired.append_column("rule", names.take(rules[part])).to_batches()
        entities, times = events.entities.codes, events.times
        carried = [table.slice(int(np.argmax((entities == entities[-1]) & (times >= times[-1] - horizon))))]


def _as_csv(batches: Iterator[Any]) -> Iterator[Any]:
    for table in in_tables(batches):
        time, *texts = pl.DataFrame(table).get_columns()
        safe = {text.name: texts_of(text.to_list(), np.arange(len(text)), for_csv=True) for text in texts}
        lines = firings_csv(pl.DataFrame({"time": time.cast(pl.Datetime("us", "UTC")), **safe}))
        yield pa.record_batch({"lines": pa.array([lines], pa.binary())})
