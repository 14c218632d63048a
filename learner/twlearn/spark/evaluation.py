"""Measuring a ruleset: each partition is matched and thinned where it is, and the driver measures what is left."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray
from pyspark.sql import DataFrame

from twlearn.events import Column, Events
from twlearn.matching.firings import Firings
from twlearn.measuring.evaluation import Evaluation, evaluate_found
from twlearn.measuring.thinning import Thinner
from twlearn.problem.loading import ValueCounts, columns_needed, read_targets, require_targets, timeline_of
from twlearn.problem.spans import LearnedSpan, Moment, read_moment, window
from twlearn.problem.timeline import Targets, Timeline
from twlearn.reading import Source
from twlearn.reading.columns import concatenate_columns
from twlearn.spark.partitions import collect_chunks
from twlearn.spark.rows import Rows, read_rows
from twlearn.spark.sessions import plain_errors
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.source import Reading
from twruntime.validation import validate


@dataclass(frozen=True)
class _Part:
    """A partition's thinned timeline. It names only the entities that have events."""

    events: Events
    omitted: NDArray[np.int64]
    target_rows: Targets
    firings: Firings
    values: ValueCounts


def evaluate(
    rules: Ruleset,
    dataframe: DataFrame,
    targets: DataFrame | Source | None = None,
    order_by: str | None = None,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
    skip_bad_rows: bool = False,
) -> Evaluation:
    """What `twlearn.evaluate` gives, with events of equal time ordered as by `score`.

    The driver holds the targets, the firings, and a few times for each entity and target.
    """
    validate(rules)
    LearnedSpan.of(rules)  # Refuses a damaged one before the cluster starts work.
    with plain_errors():
        listed: Source | None = targets.toArrow() if isinstance(targets, DataFrame) else targets
    rows = read_rows(dataframe, rules, columns_needed(rules, listed), order_by, skip_bad_rows)
    timeline, firings, values = thin(rules, rows, listed, start, end)
    timeline = window(timeline, start, end)
    try:
        require_targets(timeline, rules, values)
    except InputError as error:
        warnings.warn(str(error), TimeweaverWarning, stacklevel=2)
    return evaluate_found(rules, timeline, firings)


def thin(
    ruleset: Ruleset, rows: Rows, targets: Source | None, start: Moment | None = None, end: Moment | None = None
) -> tuple[Timeline, Firings, ValueCounts]:
    """`Thinner.finish` for all partitions together. The rows must have the `columns_needed`."""
    # Executors cannot open the driver's files, so they get the targets and the window already read.
    plain = msgspec.structs.replace(ruleset, time="time", entity=("entity",) if ruleset.entity else ())
    listed = None if targets is None else _as_frame(read_targets(targets, ruleset, rows.reading))
    cuts = _spelled(start, rows.reading), _spelled(end, rows.reading)
    parts = collect_chunks(replace(rows, reading=Reading()), partial(_thin, plain, listed, cuts), by_time=True)

    none = np.zeros(0, np.int64)
    entities = concatenate_columns([Column(none.astype(np.uint32), []), *(part.events.entities for part in parts)])
    first_codes = np.cumsum([0, *(len(part.events.entities.values) for part in parts)])
    first_events = np.cumsum([0, *(len(part.events) for part in parts)])
    owners = np.concatenate([none, *(it.target_rows.entities + at for it, at in zip(parts, first_codes, strict=False))])
    target_times = np.concatenate([none, *(part.target_rows.times for part in parts)])
    target_rows = Events(target_times, Column(owners.astype(np.uint32), entities.values), {})
    # Every event passes a test without conditions.
    frame = timeline_of(msgspec.structs.replace(plain, target=()), target_rows, listed)

    times = np.concatenate([none, *(part.events.times for part in parts)])
    events = Events(times, Column(entities.codes, frame.events.entities.values), {}, None, rows.reading)
    omitted = np.concatenate([none.reshape(0, 2), *(part.omitted for part in parts)])
    firings = Firings(
        np.concatenate([none, *(part.firings.events + at for part, at in zip(parts, first_events, strict=False))]),
        np.concatenate([none, *(part.firings.rules for part in parts)]),
    )
    timeline = replace(frame, events=events, judged=np.ones(len(events), np.bool_), omitted=omitted)
    return timeline, firings, _summed([part.values for part in parts])


def _thin(
    ruleset: Ruleset, targets: pl.DataFrame | None, cuts: tuple[str | None, str | None], chunks: Iterator[Events]
) -> _Part:
    with Thinner(ruleset, targets) as thinner:
        thinner.read(chunks)
        timeline, firings, values = thinner.finish(*cuts)
    assert timeline.omitted is not None
    entities, rows = timeline.events.entities, timeline.target_rows
    used, codes = np.unique(entities.codes, return_inverse=True)
    events = Events(timeline.events.times, Column(codes.astype(np.uint32), [entities.values[it] for it in used]), {})
    rows = rows if targets is None else rows.take(np.zeros(0, np.int64))
    rows = Targets(rows.times, np.searchsorted(used, rows.entities).astype(np.uint32))
    return _Part(events, timeline.omitted, rows, firings, values)


def _as_frame(targets: Events) -> pl.DataFrame:
    entities = pl.Series(targets.entities.values, dtype=pl.String).gather(targets.entities.codes)
    return pl.DataFrame({"time": pl.Series(targets.times).cast(pl.Datetime("us", "UTC")), "entity": entities})


def _spelled(moment: Moment | None, reading: Reading) -> str | None:
    with suppress(InputError):  # `window` reports it.
        return None if moment is None else format_time(read_moment(moment, reading, ""))
    return None


def _summed(parts: list[ValueCounts]) -> ValueCounts:
    """A partition has no counts if some event of it passes the target."""
    if not (parts and all(parts)):
        return {}
    return {name: sum((part[name] for part in parts), Counter()) for name in parts[0]}
