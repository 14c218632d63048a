"""Time `twlearn.score` beside its peers, from the same data frame to the same firings, and print a Markdown table."""

import argparse
import statistics
import time
from itertools import product

import polars as pl

import twlearn
from benchmarks.peers import PEERS, Scorer
from benchmarks.workloads import three_step_rules, uniform_events
from twruntime.model import Ruleset

COLUMN_TYPES = {"text": pl.String, "categorical": pl.Categorical}
"""Both are timed, as hashing text is a large cost that every scorer pays alike."""


def firings(scorer: Scorer, ruleset: Ruleset, events: pl.DataFrame) -> list[tuple[object, ...]]:
    return sorted(scorer(ruleset, events).select("row", "time", "entity", "rule").rows())


def median_seconds(scorers: list[Scorer], ruleset: Ruleset, events: pl.DataFrame, repeats: int) -> list[float]:
    """The scorers take turns, so that other load on the machine falls on all alike."""
    timings: list[list[float]] = [[] for _ in scorers]
    for _ in range(repeats):
        for scorer, seconds in zip(scorers, timings, strict=True):
            start = time.perf_counter()
            scorer(ruleset, events)
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in timings]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=2_000_000)
    parser.add_argument("--entities", type=int, default=1_000)
    parser.add_argument("--rules", type=int, nargs="+", default=[1, 20, 200])
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()

    log = uniform_events(arguments.events, arguments.entities)
    print(f"{log.height:,} simulated events, {arguments.entities:,} entities, median of {arguments.repeats} runs.\n")
    print("| Columns | Rules | Firings | Peer | Peer's time | Timeweaver's time | Speed-up |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for columns, count in product(COLUMN_TYPES, arguments.rules):
        ruleset, events = three_step_rules(count), log.cast({pl.String: COLUMN_TYPES[columns]})
        # The comparison also warms every scorer up, so compilation is not timed.
        expected = firings(twlearn.score, ruleset, events)
        for name, peer in PEERS.items():
            if firings(peer, ruleset, events) != expected:
                raise SystemExit(f"{name} and Timeweaver disagree on the firings of {count} rules")
        ours, *others = median_seconds([twlearn.score, *PEERS.values()], ruleset, events, arguments.repeats)
        for name, theirs in zip(PEERS, others, strict=True):
            times = f"{theirs * 1000:,.0f} ms | {ours * 1000:,.0f} ms"
            print(f"| {columns} | {count} | {len(expected):,} | {name} | {times} | {theirs / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
