"""From a user's DataFrame to checked rows of an entity, a time and values."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

import numpy as np
from msgspec.structs import replace
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as sql

from twlearn import events
from twlearn.reading.lettercase import CaseMisses
from twlearn.reading.table import Request, bad_row, positions_of
from twlearn.spark.cells import may_need_composing, read_cells
from twlearn.spark.files import FILE_ORDER, shown_path
from twlearn.spark.sessions import plain_errors
from twruntime.durations import SECOND
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.model import Ruleset
from twruntime.reading.daynumbers import TIMES_CHECKED, refuse_day_numbers
from twruntime.reading.records import no_such_column
from twruntime.source import Reading

_ORIGIN = "the data frame"


@dataclass(frozen=True)
class Rows:
    """Events that are still spread over the cluster."""

    frame: DataFrame
    """Has `entity`, `time` in microseconds, the `value_columns` and, if there are such, `order` and `FILE_ORDER`."""
    features: tuple[str, ...]
    reading: Reading
    """What the ruleset said, and what the input showed."""
    count: int
    order_by: str | None = None
    """The input's name for `order`."""

    @property
    def value_columns(self) -> dict[str, str]:
        return _value_columns(self.features)


def read_rows(
    dataframe: DataFrame,
    ruleset: Ruleset,
    columns: Sequence[str] | None = None,
    order_by: str | None = None,
    skip_bad_rows: bool = False,
) -> Rows:
    """Spark's `read_events`. One pass over the data, made at once, raises its InputError and gives its warnings."""
    if not isinstance(dataframe, DataFrame):
        raise TypeError(f"events come from a Spark DataFrame, not from {type(dataframe).__name__}")
    reading = Reading.of(ruleset)
    reading.check()
    if reading.drop_duplicates:
        raise InputError("duplicates are not dropped on Spark; remove them first, and give --no-drop-duplicates")
    features = ruleset.tested_features() if columns is None else tuple(columns)
    with plain_errors():
        raw, order_by = _raw_columns(dataframe, ruleset, features, order_by)
        frame = _normalized(raw, ruleset, features, reading, is_composed=True)
        groups = _survey(frame, ruleset, features)
        proven, is_composed = _with_date_order(reading, groups), not any(group["uncomposed"] for group in groups)
        if proven != reading or not is_composed:
            frame = _normalized(raw, ruleset, features, reading := proven, is_composed)
            groups = _survey(frame, ruleset, features)
        if any(group["fatal"] or (group["unread"] and not skip_bad_rows) for group in groups):
            fatal = any(group["fatal"] for group in groups)
            raise _first_fault(raw, ruleset, features, reading, fatal)
    if not reading.time_unit and any(group["fractional"] is not None for group in groups):
        refuse_day_numbers(_ORIGIN, [row[0] for row in frame.select("time").dropna().head(TIMES_CHECKED)])
    kept = [group for group in groups if not (group["unread"] or group["nameless"])]
    for note in *_notes_on_skips(groups, ruleset), *_notes_on_case(kept, ruleset, features):
        warnings.warn(note, TimeweaverWarning, stacklevel=3)
    if len(kept) < len(groups):
        frame = frame.dropna(subset=["entity", "time"])
    ties = (name for name in ("order", FILE_ORDER) if name in frame.columns)
    frame = frame.select("entity", "time", *_value_columns(features).values(), *ties)
    return Rows(frame, features, reading, sum(group["rows"] for group in kept), order_by)


def _value_columns(features: Sequence[str]) -> dict[str, str]:
    return {name: f"value{number}" for number, name in enumerate(features)}


def _entity_columns(ruleset: Ruleset) -> dict[str, str]:
    return {name: f"part{number}" for number, name in enumerate(ruleset.entity)}


def _raw_columns(
    dataframe: DataFrame, ruleset: Ruleset, features: tuple[str, ...], order_by: str | None
) -> tuple[DataFrame, str | None]:
    """The wanted columns under names of our own, which need no quoting, and the input's spelling of `order_by`."""
    header, reading = dataframe.columns, Reading.of(ruleset)
    wanted = [(ruleset.time, "time"), *_entity_columns(ruleset).items(), *_value_columns(features).items()]
    wanted += [] if order_by is None else [(order_by, "order")]
    wanted += [(FILE_ORDER, FILE_ORDER)] if FILE_ORDER in header else []
    positions = Request(reading, features=tuple(name for name, _ in wanted)).locate(_ORIGIN, header)
    for name, _ in wanted:
        if name not in positions:
            hint = "; on Spark, raw logs must be split into columns first" * bool(reading.format or reading.pattern)
            if name in reading.attributes:
                hint = "; on Spark, join the table of attributes to the events first"
            raise InputError(f"{_ORIGIN}: {no_such_column(name, [it for it in header if it != FILE_ORDER])}{hint}")
    numbered = dataframe.toDF(*(f"column{at}" for at in range(len(header))))
    raw = numbered.select([sql.col(f"column{positions[name]}").alias(alias) for name, alias in wanted])
    return raw, None if order_by is None else header[positions[order_by]]


def _normalized(
    raw: DataFrame, ruleset: Ruleset, features: tuple[str, ...], reading: Reading, is_composed: bool
) -> DataFrame:
    parts = _entity_columns(ruleset)
    named = *parts.items(), *_value_columns(features).items()
    cells = read_cells(
        raw, {alias: bool(positions_of(name, reading.mask)) for name, alias in named}, reading, is_composed
    )
    return cells.withColumn("entity", _entity_name([sql.col(parts[name]) for name in ruleset.entity]))


def _entity_name(parts: Sequence[Column]) -> Column:
    """As `twruntime.reading.values.entity_name`."""
    if len(parts) < 2:
        return parts[0] if parts else sql.lit("")
    pieces = [piece for part in parts for piece in (sql.lit("/"), sql.regexp_replace(part, r"[\\/]", r"\\$0"))]
    return sql.concat(*pieces[1:])


def _survey(frame: DataFrame, ruleset: Ruleset, features: tuple[str, ...]) -> list[Row]:
    """Count the rows by what is amiss with them. There are few groups, whatever the data."""
    time, misses = sql.col("time"), []
    tests = [ruleset.target or (), *(test for rule in ruleset.rules for test in rule.pattern.tests())]
    for name, alias in _value_columns(features).items():
        named = {value for test in tests for it in test if it.feature == name for value in it.values}
        cased = {value.lower() for value in named if value.lower() != value.upper()}
        value = sql.col(alias)
        misses.append(sql.when(~is_among(value, named) & is_among(sql.lower(value), cased), value).alias(alias))
    faults = time.isNull().alias("unread"), sql.col("entity").isNull().alias("nameless"), "fatal", "date_order"
    texts = map(sql.col, ("entity", *_value_columns(features).values()))
    groups = frame.groupBy(*faults, *misses).agg(
        sql.count("*").alias("rows"),
        sql.max(sql.when(time % SECOND != 0, time)).alias("fractional"),
        sql.bool_or(reduce(or_, map(may_need_composing, texts))).alias("uncomposed"),
    )
    return groups.collect()


def is_among(value: Column, texts: set[str]) -> Column:
    """False for a missing value, where SQL's `in` gives null."""
    return sql.coalesce(value.isin(sorted(texts)), sql.lit(False)) if texts else sql.lit(False)


def _with_date_order(reading: Reading, groups: list[Row]) -> Reading:
    proofs = {group["date_order"] for group in groups} - {None}
    if reading.date_order and proofs == {"dmy", "mdy"} - {reading.date_order}:
        raise InputError(
            f"{_ORIGIN}: the dates are not in the order {reading.date_order}; give --date-order {min(proofs)}"
        )
    if reading.date_order or not proofs:
        return reading
    if len(proofs) > 1 or "both" in proofs:
        raise InputError(f"{_ORIGIN}: some dates have the day first, and some the month; give --date-order dmy or mdy")
    return replace(reading, date_order=proofs.pop())


def _first_fault(
    raw: DataFrame, ruleset: Ruleset, features: tuple[str, ...], reading: Reading, fatal: bool
) -> InputError:
    """Spark has no row numbers, so the place is the row's file and entity."""
    placed = raw.withColumn("file", sql.lit(""))
    with suppress(AnalysisException):  # A join has no one file.
        placed = raw.withColumn("file", sql.input_file_name())
    frame = _normalized(placed, ruleset, features, reading, is_composed=True)
    faulty = frame.where(frame["fatal"] if fatal else frame["time"].isNull())
    file, entity, fault = faulty.select("file", "entity", "fault").orderBy("file", "entity", "fault").head(1)[0]
    place = (shown_path(file) or _ORIGIN) + (f", a row of the entity {entity!r}" if entity else "")
    return InputError(f"{place}: {fault}") if fatal else bad_row(place, fault)


def _notes_on_skips(groups: list[Row], ruleset: Ruleset) -> Iterator[str]:
    total, skipped = sum(group["rows"] for group in groups), Counter[str]()
    for group in groups:
        if group["unread"] or group["nameless"]:
            reason = "cannot be read" if group["unread"] else f"have no entity ({', '.join(ruleset.entity)})"
            skipped[reason] += group["rows"]
    return (f"skipped {count:,} of {total:,} rows that {reason}" for reason, count in sorted(skipped.items()))


@dataclass(frozen=True)
class _Counted(events.Column):
    """A column of which only the counts are at hand."""

    tally: dict[str, int] = field(default_factory=dict)

    def counts(self) -> dict[str, int]:
        return self.tally


def _notes_on_case(groups: list[Row], ruleset: Ruleset, features: tuple[str, ...]) -> Iterator[str]:
    misses = CaseMisses(ruleset, features)
    for group in groups:
        found = {name: group[alias] for name, alias in _value_columns(features).items()}
        misses.add({name: _Counted(np.zeros(0, np.uint32), [it], {it: group["rows"]}) for name, it in found.items()})
    return misses.notes()
