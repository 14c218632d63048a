"""Time `twlearn.score` beside its peers, from the same data frame to the same firings."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

import twlearn
from benchmarks.peers import Scorer, one_at_a_time, polars_as_of, polars_by_code
from benchmarks.tasks import LAST_SPLIT, TASKS
from benchmarks.workloads import SHAPES, rules_of_shape, three_step_rules, uniform_events
from twruntime.durations import format_duration
from twruntime.model import Ruleset

_JOINS = polars_as_of, polars_by_code
_CHECKED_EVENTS = 100_000
_SECONDS_PER_ROW = 1.5
_MOST_TURNS = 9


class Workload(NamedTuple):
    name: str
    ruleset: Ruleset
    events: pl.DataFrame
    peers: tuple[Scorer, ...] = _JOINS
    in_pandas: bool = False


def _categorical(events: pl.DataFrame) -> pl.DataFrame:
    return events.cast({pl.String: pl.Categorical})


def _workloads(quick: bool, data: Path | None) -> Iterator[Workload]:
    size = 100_000 if quick else 2_000_000
    text, usual = uniform_events(size, 1_000), three_step_rules(200)
    events = _categorical(text)
    for count in (1, 20, 200, 1_000):
        yield Workload("categorical columns", three_step_rules(count), events)
    for count in (1, 20, 200):
        yield Workload("text columns", three_step_rules(count), text)
    yield Workload("text columns in pandas", usual, text, in_pandas=True)
    for shape in list(SHAPES)[1:]:
        yield Workload(
            shape, rules_of_shape(shape, 20 if shape == "wildcards" else 200), events, _JOINS[: shape == "wildcards"]
        )
    yield Workload("skewed codes", usual, _categorical(uniform_events(size, 1_000, skew=1)))
    yield Workload("10 entities", usual, _categorical(uniform_events(size, 10)))
    yield Workload("small", usual, _categorical(uniform_events(1_000, 10)))
    yield Workload("large", usual, _categorical(uniform_events(10 * size, 1_000)))
    yield Workload(f"{size // 2:,} entities", usual, _categorical(uniform_events(size, size // 2)))
    for name in ("huawei18", "bgl") if data else ():
        yield _learned(name, data)


def _learned(name: str, data: Path) -> Workload:
    problem, (events, targets), _ = TASKS[name].case(data, LAST_SPLIT)[:3]
    periods = {key: format_duration(getattr(problem, key)) for key in ("warning", "monitoring")}
    options = {"time": "time", "entity": problem.entity, "features": problem.features, "merge": 0, **periods}
    return Workload(f"learned on {name}", twlearn.learn(events, targets=targets, **options).ruleset, events, ())


def _check(workload: Workload, ours: pl.DataFrame) -> None:
    """This also warms every scorer up, so that compilation is not timed."""
    name, ruleset, events, peers, _ = workload
    if not peers:
        events, peers = events.head(_CHECKED_EVENTS), (one_at_a_time,)
    expected = ours.filter(pl.col("row") <= events.height).select("row", "rule")
    for peer in peers:
        if not peer(ruleset, events).select(pl.col("row").cast(pl.Int64), "rule").equals(expected):
            raise SystemExit(f"{name}: {peer.__name__} and Timeweaver disagree on the firings")


def _median_seconds(calls: list[Callable[[], object]]) -> list[float]:
    """The calls take turns, so that other load on the machine falls on all alike."""
    timings: list[list[float]] = [[] for _ in calls]
    while len(timings[0]) < _MOST_TURNS and sum(map(sum, timings)) < _SECONDS_PER_ROW:
        for call, seconds in zip(calls, timings, strict=True):
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in timings]


def _after_converting(peer: Scorer, ruleset: Ruleset, frame: object) -> pl.DataFrame:
    return peer(ruleset, pl.DataFrame(frame))


def run(quick: bool, data: Path | None = None) -> Iterator[str]:
    yield "| Workload | Events | Rules | Firings | Timeweaver | Polars as-of joins | Polars, tuned to single codes |"
    yield "|---|--:|--:|--:|--:|--:|--:|"
    for workload in _workloads(quick, data):
        name, ruleset, events, peers, in_pandas = workload
        frame = events.to_pandas() if in_pandas else events
        firings = twlearn.score(ruleset, frame)
        _check(workload, firings)
        rivals = [partial(_after_converting, peer, ruleset, frame) for peer in peers]
        ours, *others = _median_seconds([partial(twlearn.score, ruleset, frame), *rivals])
        cells = [f"{1000 * theirs:,.0f} ms, **{theirs / ours:.1f}x**" for theirs in others] + [""] * (2 - len(others))
        sizes = f"{events.height:,} | {len(ruleset.rules):,} | {firings.height:,}"
        yield f"| {name} | {sizes} | {1000 * ours:,.0f} ms | {' | '.join(cells)} |"
