"""What kind of values a column holds, and which columns are likely to be the time and the entity."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from twlearn.events import Column
from twruntime.reading.masking import mask

Kind = Literal["empty", "constant", "time", "text", "number", "id", "category"]

STAMP = re.compile(
    r"\b\d{4}[-/.]\d\d?[-/.]\d\d?(?![\d.])|\b\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d{4}\b|\d:\d\d:\d\d\b"
)
"""Finds a date or a clock time."""

_DATE = re.compile(r"\d\d?/\d\d?/\d\d\b|\d\d?[.-]\d\d?[.-]\d\d \d|\w{3,9}\.? \d\d?,? \d{4}\b|\d{8}T\d{4}")
_LONGEST_TIME = 40
_EPOCH = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_VALUES_SAMPLED = 300
_MOST_WHOLE_NUMBERS = 200
_MOST_FRACTIONS = 20
_MOST_CATEGORIES = 2_000
_FEWEST_IDS = 20

_TIME_NAME = re.compile(r"time|stamp|date|epoch|\b(t|ts|when|at|secs?|seconds)\b")
_LATER_NAME = re.compile(r"\b(end|stop|clear|clos|fix|resol|finish|updat|modif|ack|ingest|receiv)")
_LENGTH_NAME = re.compile(r"\b(down|up|response|elapsed|run|cpu|wait) ?time|timeout|duration")
_ENTITY_NAMES = (
    re.compile(r"entity|host|server|switch|machine|midplane|serial|asset|vehicle|turbine|router"),
    re.compile(r"device|node|member|equipment|instance|sensor|\b(unit|pod|vm|disk|site|user|location|source)\b"),
)
_PROPERTY_NAME = re.compile(r"type|kind|model|class|stat(e|us)")

_ADVICE = {
    "text": "Free text, to mask with --mask",
    "id": "Ids, or too many values for a rule to recur; leave out of --features",
    "number": "Free numbers, which rules can only match exactly; leave out of --features",
}


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: Kind
    distinct: int
    missing: int
    commonest: list[str]


def profile(name: str, column: Column) -> ColumnProfile:
    counts = np.bincount(column.codes, minlength=len(column.values))
    if None in column.values:
        counts[column.values.index(None)] = 0
    used, present = np.flatnonzero(counts), int(counts.sum())
    sample = [str(column.values[code]) for code in used[:: len(used) // _VALUES_SAMPLED + 1]]
    commonest = [str(column.values[code]) for code in used[np.argsort(-counts[used], kind="stable")[:3]]]
    kind = _kind(as_words(name), sample, len(used), present, len(column.codes))
    return ColumnProfile(name, kind, len(used), len(column.codes) - present, commonest)


def advice(columns: Sequence[ColumnProfile]) -> list[str]:
    """A note for each kind of column that makes a poor feature."""
    named = {kind: [column.name for column in columns if column.kind == kind] for kind in _ADVICE}
    return [f"{_ADVICE[kind]}: {', '.join(names)}" for kind, names in named.items() if names]


def likely_time(columns: Sequence[ColumnProfile]) -> str | None:
    """Of the columns of times, the first that is complete and not named like the end of something."""
    times = [column for column in columns if column.kind == "time"]
    ranked = sorted(times, key=lambda each: (bool(_LATER_NAME.search(as_words(each.name))), each.missing))
    return ranked[0].name if ranked else None


def likely_entity(columns: Sequence[ColumnProfile], rows: int) -> tuple[str, ...]:
    """The finest column that is named like a machine, or else the finest category. Its values must recur."""
    recurring = [each for each in columns if each.kind != "time" and 2 * max(each.distinct, each.missing) <= rows]
    things = [each for each in recurring if not _PROPERTY_NAME.search(as_words(each.name))]
    choices = [[each for each in things if named.search(as_words(each.name))] for named in _ENTITY_NAMES]
    if sum(each.kind in ("category", "text") for each in columns) > 1:
        choices.append([each for each in things if each.kind == "category"])
    return next(((max(found, key=lambda each: each.distinct).name,) for found in choices if found), ())


def _kind(name: str, sample: Sequence[str], distinct: int, present: int, rows: int) -> Kind:
    def mostly(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(value)) for value in sample) >= 0.8 * len(sample)

    if not distinct:
        return "empty"
    numeric, named_as_time = mostly(_NUMBER), _TIME_NAME.search(name) and not _LENGTH_NAME.search(name)
    if numeric and (named_as_time or (mostly(_EPOCH) and not re.search(r"\bid\b", name))):
        return "time"
    if 2 * sum(map(_is_spelled_as_time, sample)) > len(sample):
        return "time"
    if distinct == 1:
        # A value that only some rows have is a flag.
        return "constant" if present == rows else "category"
    if 2 * sum(" " in value for value in sample) >= len(sample) >= 1.25 * len(set(map(mask, sample))):
        return "text"
    fractional = numeric and not all(value.lstrip("+-").isdigit() for value in sample)
    if not fractional and distinct >= _FEWEST_IDS and distinct > 0.9 * present:
        return "id"
    if numeric and distinct > (_MOST_FRACTIONS if fractional else _MOST_WHOLE_NUMBERS):
        return "number"
    return "id" if distinct > _MOST_CATEGORIES else "category"


def _is_spelled_as_time(value: str) -> bool:
    if len(value) > _LONGEST_TIME or 3 * sum(map(str.isdigit, value)) < len(value):
        return False
    return bool(STAMP.search(value) or _DATE.match(value))


def as_words(name: str) -> str:
    """In lower case, with spaces for underscores, punctuation and the humps of camel case."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()
