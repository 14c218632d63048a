"""Features that history has, but that a monitor may lack at the moment of an event."""

import os
from contextlib import ExitStack

import numpy as np

from twlearn.events import Column, Events, Times
from twlearn.reading import Input, Source, read_times
from twlearn.reading.files import matching_paths
from twlearn.reading.sources import read_tables
from twlearn.reading.table import Request
from twruntime.errors import InputError
from twruntime.model import Ruleset

_EVENTS_SAMPLED = 2_000


def unavailable_features(source: Source, events: Events, problem: Ruleset) -> list[str]:
    """A note for each kind of such features."""
    notes = []
    if joined := [name for name in problem.features if name in events.reading.attributes]:
        notes.append(
            f"From the side table: {', '.join(joined)}. Give twrun, score and evaluate the table with --attributes."
        )
    notes += [
        f"{name} is not in {path}: rules that test it need a monitor that is fed the other files' events too."
        for name, path in _lacking_files(source, events, problem).items()
    ]
    return notes + [
        f"{name} holds times after the event's own, which a monitor cannot know yet. Leave it out of --features."
        for name in problem.features
        if lies_ahead(events, name)
    ]


def lies_ahead(events: Events, name: str) -> bool:
    """Whether a column holds times that follow the events' own, as an end time does."""
    column = events.columns[name]
    present = np.flatnonzero(np.array([value is not None for value in column.values], np.bool_)[column.codes])
    chosen = present[:: len(present) // _EVENTS_SAMPLED + 1]
    used, codes = np.unique(column.codes[chosen], return_inverse=True)
    if len(used) < 2:
        return False
    try:
        times = read_times(Column(codes.astype(np.uint32), [column.values[code] for code in used]), events.reading)
    except InputError:
        return False
    own = events.times[chosen]
    lags = times - own
    # Any number reads as a time, so a large id could pass for a late one, were it not for moving with the clock.
    return bool(np.mean(lags >= 0) > 0.95 and np.mean(lags > 0) > 0.1 and _spread(lags) < _spread(own) / 2)


def paths_of(source: Source | None) -> list[str]:
    """The files or globs that a source names; none for a frame."""
    if isinstance(source, Input):
        return paths_of(source.source)
    if isinstance(source, str | os.PathLike):
        return [os.fspath(source)]
    return [os.fspath(path) for path in source] if isinstance(source, list | tuple) else []


def _spread(times: Times) -> float:
    return float(np.ptp(np.quantile(times, [0.25, 0.75])))


def _lacking_files(source: Source, events: Events, problem: Ruleset) -> dict[str, str]:
    """For each feature that some file lacks, the first such file. This reads them again, so pipes are left out."""
    paths = [path for pattern in paths_of(source) for path in matching_paths(pattern) if os.path.isfile(path)]
    own = (name for name in problem.features if name not in events.reading.attributes)
    patchy = tuple(name for name in own if None in events.columns[name].values)
    if len(paths) < 2 or not patchy:
        return {}
    request = Request(events.reading, problem.time, problem.entity, patchy, skip_bad_rows=True)
    lacking: dict[str, str] = {}
    for path in paths:
        with ExitStack() as cleanup:
            for table in read_tables(path, request, cleanup):
                lacking = {
                    name: table.origin for name in patchy if table.length and name not in table.columns
                } | lacking
    return lacking
