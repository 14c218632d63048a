"""Gradient-boosted trees on counts of recent events: what a data scientist would try first."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twlearn.baselines.fitted import Fitted, UnavailableError, curve_of_scores
from twlearn.baselines.simple import window_starts
from twlearn.events import Column, Events, Flags, Indices
from twlearn.measuring.measures import Measures
from twlearn.parallel import map_in_threads, thread_count
from twlearn.problem.timeline import Timeline
from twruntime.durations import SECOND
from twruntime.model import Ruleset

Vocabulary = Mapping[str, Sequence[str]]
"""Each feature's values in training, commonest first."""

_COUNTED_VALUES = 60
_MONITORING_TIMES = (1 / 32, 1 / 4, 2)
_TREES = 200
_SETTINGS = {"objective": "binary", "num_leaves": 31, "learning_rate": 0.05, "verbosity": -1}
_MOST_TABLE_BYTES = 4 * 10**9


def fit_lightgbm(training: Timeline, problem: Ruleset, seed: int = 0) -> Fitted:
    """Classify each event by whether a prediction at it would be true. LightGBM's own fixed seeds are used."""
    lightgbm = _library()
    if not training.judged.any():
        raise UnavailableError("there are no events to train on")
    vocabulary = vocabulary_of(training.events, problem.features)
    table = feature_table(training.events, vocabulary, training.monitoring)
    rows = slice(None) if training.judged.all() else training.judged
    examples = lightgbm.Dataset(table[rows], training.is_true[rows], categorical_feature=list(range(len(vocabulary))))
    repeatable = {"deterministic": True, "force_col_wise": True}
    model = lightgbm.train(_SETTINGS | repeatable | {"num_threads": thread_count()}, examples, _TREES)

    def curve(timeline: Timeline) -> list[Measures]:
        table = feature_table(timeline.events, vocabulary, timeline.monitoring)
        scores = np.zeros(len(table))
        if timeline.judged.any():
            scores[timeline.judged] = model.predict(table[timeline.judged], num_threads=thread_count())
        return curve_of_scores(timeline, scores)

    return Fitted(curve, f"{model.num_trees()} trees on {table.shape[1]} columns")


def vocabulary_of(events: Events, features: Sequence[str]) -> Vocabulary:
    return {feature: list(events.columns[feature].counts()) for feature in features}


def places_in(values: Sequence[str], column: Column) -> Indices:
    """Each event's value as a place in `values`, or -1. Two tables need not give a text the same code."""
    places: dict[str | None, int] = {value: place for place, value in enumerate(values)}
    return np.array([places.get(value, -1) for value in column.values], np.int32)[column.codes]


def feature_table(events: Events, vocabulary: Vocabulary, monitoring: int) -> NDArray[np.float32]:
    """A row for each event: its features, then four columns for all events and four for each common value.

    The four are the counts in three windows that end with the event, and the seconds since the last one before it.
    """
    places = [places_in(values, events.columns[feature]) for feature, values in vocabulary.items()]
    counted = [
        (own, place) for own, values in zip(places, vocabulary.values(), strict=True) for place in _common(values)
    ]
    per_kind = len(_MONITORING_TIMES) + 1
    width = len(places) + per_kind * (1 + len(counted))
    if (size := 4 * width * len(events)) > _MOST_TABLE_BYTES:
        raise UnavailableError(
            f"its table would take {size / 1e9:.1f} GB, and the limit is {_MOST_TABLE_BYTES / 1e9:.0f} GB; "
            "compare on fewer events or features"
        )
    columns = np.empty((width, len(events)), np.float32)
    columns[: len(places)] = [np.where(own < 0, np.nan, own) for own in places]
    starts = [window_starts(events, round(share * monitoring)) for share in _MONITORING_TIMES]

    def fill(kind: int) -> None:
        chosen = counted[kind - 1][0] == counted[kind - 1][1] if kind else np.ones(len(events), np.bool_)
        for place, column in enumerate(_history(events, chosen, starts), len(places) + per_kind * kind):
            columns[place] = column

    map_in_threads(fill, range(1 + len(counted)))
    return columns.T


def _common(values: Sequence[str]) -> range:
    return range(min(len(values), _COUNTED_VALUES))


def _history(events: Events, chosen: Flags, starts: list[Indices]) -> Iterator[NDArray[Any]]:
    before = np.concatenate([[0], chosen.cumsum()])
    for start in starts:
        yield before[1:] - before[start]
    last = np.concatenate([[0], np.flatnonzero(chosen)])[before[:-1]]
    exists = (before[:-1] > 0) & (events.entities.codes[last] == events.entities.codes)
    yield np.where(exists, (events.times - events.times[last]) / SECOND, np.nan)


def _library() -> Any:
    # Threads that spin while they wait make LightGBM dozens of times slower when other programs use a core.
    # OpenMP reads this once, when it is loaded.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        import lightgbm
    except ImportError:
        raise UnavailableError("it is not installed; get it with `pip install lightgbm`") from None
    except OSError as error:  # Its wheels need an OpenMP library that they do not bring.
        raise UnavailableError(f"it does not load: {error}") from None
    return lightgbm
