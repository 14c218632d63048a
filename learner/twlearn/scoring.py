"""Firings as a table."""

from collections.abc import Sequence

import polars as pl

from twlearn.events import Indices
from twlearn.matching import find_firings
from twlearn.reading import Source, read_events
from twruntime.model import Ruleset


def score(ruleset: Ruleset, events: Source) -> pl.DataFrame:
    """Every firing of every rule as `row`, `time`, `entity` and `rule`, ordered by row and then by rule."""
    table = read_events(events, ruleset)
    firings = find_firings(ruleset, table)
    return pl.DataFrame(
        {
            "row": table.rows_at(firings.events),
            "time": pl.Series(table.times[firings.events]).cast(pl.Datetime("us", "UTC")),
            "entity": _texts(table.entities.values, table.entities.codes[firings.events]),
            "rule": _texts([rule.name for rule in ruleset.rules], firings.rules),
        }
    )


def _texts(values: Sequence[str | None], codes: Indices) -> pl.Series:
    if len(codes) < len(values):
        return pl.Series([values[code] for code in codes.tolist()], dtype=pl.String)
    return pl.Series(values, dtype=pl.String).gather(codes)
