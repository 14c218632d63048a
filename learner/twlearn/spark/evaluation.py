"""Measuring a ruleset: each group of entities is tallied where it is, and the driver adds up.

A learned list ends with a rule that fires on every event, so firings must not come to the driver. Alerts do.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from pyspark.sql import DataFrame

import twdsl
from twlearn.matching.firings import Firings, find_firings
from twlearn.measuring.evaluation import Evaluation, evaluate_tally, warn_without_targets
from twlearn.measuring.tally import Tally
from twlearn.problem.loading import columns_needed
from twlearn.problem.spans import LearnedSpan, Moment, window, window_bounds
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twlearn.spark.outlines import on_driver, outline_of
from twlearn.spark.rows import read_rows
from twlearn.spark.sides import Side, collect_sides
from twruntime.model import Ruleset
from twruntime.validation import validate


def evaluate(
    rules: twdsl.Rules,
    dataframe: DataFrame,
    targets: DataFrame | Source | None = None,
    order_by: str | None = None,
    *,
    from_: Moment | None = None,
    until: Moment | None = None,
    skip_bad_rows: bool = False,
) -> Evaluation:
    """What `twlearn.evaluate` gives, with events of equal time ordered as by `score`."""
    validate(rules := twdsl.load(rules))
    span, listed = LearnedSpan.of(rules), on_driver(targets)
    rows = read_rows(dataframe, rules, columns_needed(rules, listed), order_by, skip_bad_rows)
    first, stop = window_bounds(from_, until, rows.reading)
    outline, values = outline_of(rows, rules, listed, first)
    warn_without_targets(window(outline, from_, until), rules, values)

    side = Side(rows, rules, outline).between(first, stop)
    later = None if span is None else side if span.precedes(outline) else side.since(span.end)
    held_out = side.of_lot(span.lot) if span and span.lot is not None else None
    whole, *parts = evaluate_sides(rules, [side, later, held_out])
    assert whole is not None
    after, held = (part if part and part.events else None for part in parts)
    return replace(whole, learned=span, later=after, held_out=held)


def evaluate_sides(ruleset: Ruleset, sides: Sequence[Side | None]) -> list[Evaluation | None]:
    """What `evaluate_timeline` would give for each side that there is, in one pass over their log."""
    tallies = iter(collect_sides([side for side in sides if side], partial(_tally, ruleset)))
    return [_added_up(ruleset, side.outline, next(tallies)) if side else None for side in sides]


def _tally(ruleset: Ruleset, timeline: Timeline) -> Tally:
    return Tally.of(ruleset, timeline, find_firings(ruleset, timeline.events))


def _added_up(ruleset: Ruleset, outline: Timeline, tallies: list[Tally]) -> Evaluation:
    # An outline has no events if its side has none, and then gives the tally of the targets alone.
    tallies = tallies or [Tally.of(ruleset, outline, Firings(np.zeros(0, np.int64), np.zeros(0, np.int64)))]
    return evaluate_tally(ruleset, outline, Tally.sum(tallies, outline.monitoring))
