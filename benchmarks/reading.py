"""Time the loading of a large simulated CSV file beside a bare `polars.read_csv`, and print a Markdown table."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread

import numpy as np
import polars as pl

from twlearn.reading import read_events
from twruntime.model import Ruleset

FEATURES = ("code", "severity", "state", "component", "message")
RULESET = Ruleset("time", FEATURES, ("host",))
LOADERS: dict[str, Callable[[Path], object]] = {
    "`polars.read_csv`, times left as text": pl.read_csv,
    "`read_events`, 3 of 8 columns": partial(read_events, ruleset=RULESET, columns=FEATURES[:1]),
    "`read_events`, 7 of 8 columns": partial(read_events, ruleset=RULESET, columns=FEATURES),
}


def write_log(path: Path, size: int, batch: int) -> int:
    """Write batches of rows until the file has this many bytes, and return the number of rows."""
    random, rows = np.random.default_rng(0), 0

    def drawn(template: str, count: int) -> pl.Series:
        return pl.Series([template.format(number) for number in range(count)]).gather(random.integers(0, count, batch))

    with path.open("wb", buffering=0) as stream:
        while stream.tell() < size:
            numbers = np.arange(rows, rows + batch)
            pl.DataFrame(
                {
                    "id": numbers,
                    "time": pl.Series(1_700_000_000_000 + numbers * 137).cast(pl.Datetime("ms")),
                    "host": drawn("node-{:04}", 1_000),
                    "code": drawn("E{}", 200),
                    "severity": drawn("level{}", 5),
                    "state": drawn("s{}", 2),
                    "component": drawn("board-{}", 40),
                    "message": drawn("threshold crossed on sensor {}", 300),
                }
            ).write_csv(stream, include_header=not rows, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
            rows += batch
    return rows


def own_bytes() -> int:
    """The memory that Linux cannot take back: unlike the peak it records, this leaves out the file's mapped pages."""
    return int(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024


def measure(loader: str, small: Path, large: Path) -> tuple[float, int]:
    """The seconds of one load and the most memory that it adds. The small file takes the one-off costs."""
    LOADERS[loader](small)
    samples, done = [own_bytes()], Event()

    def sample() -> None:
        while not done.wait(0.01):
            samples.append(own_bytes())

    Thread(target=sample, daemon=True).start()
    start = time.perf_counter()
    loaded = LOADERS[loader](large)
    seconds = time.perf_counter() - start
    samples.append(own_bytes())
    done.set()
    del loaded
    return seconds, max(samples) - samples[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    runs: dict[str, list[tuple[float, int]]] = {loader: [] for loader in LOADERS}
    # Each load has a fresh process, and the loaders take turns, so that other load falls on all alike.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        write_log(small, 1, 1_000)
        rows = write_log(large, arguments.megabytes * 10**6, 100_000)
        print(f"{large.stat().st_size / 1e6:,.0f} MB, {rows:,} simulated events, median of {arguments.repeats} runs.\n")
        for _ in range(arguments.repeats):
            for loader, results in runs.items():
                results.append(pool.submit(measure, loader, small, large).result())
    medians = {loader: statistics.median(seconds for seconds, _ in results) for loader, results in runs.items()}
    bare = next(iter(medians.values()))
    print("| Loader | Time | Against Polars | Peak memory added |\n|---|--:|--:|--:|")
    for loader, seconds in medians.items():
        peak = max(added for _, added in runs[loader])
        print(f"| {loader} | {seconds:.2f} s | {seconds / bare:.2f}x | {peak / 1e6:,.0f} MB |")


if __name__ == "__main__":
    main()
