"""Time `learn` beside LightGBM, and on ever larger simulated logs, and print Markdown tables."""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import twdsl
import twlearn
from twlearn.baselines.boosting import fit_lightgbm
from twlearn.parallel import thread_count
from twlearn.problem.loading import load_timeline
from twlearn.reading import Source
from twlearn.simulation import PROBLEM, simulate
from twruntime.durations import format_duration

SETTINGS = twdsl.compile_text(PROBLEM)
ALARMS_PER_SWITCH = 2_000
WARM_UP_EVENTS = 10_000


def simulated(count: int) -> Any:
    """A larger log is a larger network over the same time."""
    return simulate(max(1, count // ALARMS_PER_SWITCH), count).events


def learn(events: Source, **options: Any) -> None:
    twlearn.learn(
        events,
        time=SETTINGS.time,
        entity=SETTINGS.entity,
        features=SETTINGS.features,
        target=twdsl.test_text(SETTINGS.target, SETTINGS.features),
        warning=format_duration(SETTINGS.warning),
        monitoring=format_duration(SETTINGS.monitoring),
        merge=0,
        **options,
    )


CONTENDERS: dict[str, Callable[[Source], object]] = {
    "LightGBM, features and training": lambda events: fit_lightgbm(
        load_timeline(SETTINGS, events, columns=SETTINGS.features), SETTINGS
    ),
    "`learn`, holdout 0": lambda events: learn(events, holdout=0),
    "`learn`, default holdout": learn,
}


def timed(work: Callable[[Source], object], events: Source) -> float:
    start = time.perf_counter()
    work(events)
    return time.perf_counter() - start


def side_by_side(count: int, repeats: int) -> None:
    small, events = simulated(WARM_UP_EVENTS), simulated(count)
    for work in CONTENDERS.values():
        work(small)
    turns = [[timed(work, events) for work in CONTENDERS.values()] for _ in range(repeats)]
    medians = [statistics.median(seconds) for seconds in zip(*turns, strict=True)]
    print(f"{count:,} simulated events in memory, {thread_count()} threads, warm, median of {repeats} turns.\n")
    print("| Method | Time | Against LightGBM |\n|---|--:|--:|")
    for name, seconds in zip(CONTENDERS, medians, strict=True):
        print(f"| {name} | {seconds:.2f} s | {seconds / medians[0]:.2f}x |", flush=True)


def write_log(path: Path, count: int) -> None:
    simulated(count).write_parquet(path)


def time_and_peak(path: Path) -> tuple[float, int]:
    """The warm-up keeps one-off costs out of the time, where they would flatter the growth."""
    learn(simulated(WARM_UP_EVENTS))
    seconds = timed(learn, path)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def growth(counts: Sequence[int]) -> None:
    print("`learn` with the default holdout on a simulated Parquet file, reading included, in a fresh process.\n")
    print("| Events | Time | Against the first | Peak memory of the process |\n|--:|--:|--:|--:|")
    first = None
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for count in counts:
            path = Path(folder, "events.parquet")
            pool.submit(write_log, path, count).result()
            seconds, peak = pool.submit(time_and_peak, path).result()
            first = first or seconds
            print(f"| {count:,} | {seconds:.1f} s | {seconds / first:.1f}x | {peak / 1e9:.2f} GB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=110_000, help="beside LightGBM; 0 skips this part")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10**6, 10**7], help="none skips this part")
    arguments = parser.parse_args()
    # Linux hands a parent's peak memory down to its children, so they run while this process is still small.
    if arguments.sizes:
        growth(arguments.sizes)
        print()
    if arguments.events:
        side_by_side(arguments.events, arguments.repeats)


if __name__ == "__main__":
    main()
