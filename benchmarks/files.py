"""`timeweaver score` and `evaluate` on large simulated files, beside a process that only reads them with Polars."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import twdsl
from benchmarks.workloads import three_step_rules, uniform_events

# A process starts with its parent's peak memory, so a small one stands between.
_TIMER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""
_PROBLEM = "target <code=FAILURE> warning 1m monitoring 1h\n"
_EVENTS_PER_TARGET = 10_000


def _measure(*arguments: str | Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak MiB."""
    command = [sys.executable, "-c", _TIMER, sys.executable, *arguments]
    wall, cpu, peak = map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split())
    return wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10)


def run(quick: bool, count: int | None = None) -> Iterator[str]:
    count = count or (500_000 if quick else 20_000_000)
    fails = pl.int_range(pl.len()) % _EVENTS_PER_TARGET == _EVENTS_PER_TARGET - 1
    events = uniform_events(count, 1_000).with_columns(code=pl.when(fails).then(pl.lit("FAILURE")).otherwise("code"))
    yield f"{count:,} simulated events on 1,000 entities, 200 rules, one run of the whole process."
    yield ""
    yield "| File | Process | Seconds | Times reading | CPU seconds | Peak MiB |"
    yield "|---|---|--:|--:|--:|--:|"
    with tempfile.TemporaryDirectory() as folder:
        rules, path = Path(folder, "rules.tw"), Path(folder, "events")
        rules.write_text(_PROBLEM + twdsl.to_text(three_step_rules(200)))
        events.head(500_000).write_csv(path)
        _measure("-m", "twcli", "evaluate", rules, path)  # Compiles the kernels.
        for name in "Parquet", "CSV":
            getattr(events, f"write_{name.lower()}")(path)
            reading = _measure("-c", f"import sys, polars; polars.read_{name.lower()}(sys.argv[1])", path)
            runs = {f"`{command}`": _measure("-m", "twcli", command, rules, path) for command in ("score", "evaluate")}
            for process, (wall, cpu, peak) in {"Polars reads it": reading, **runs}.items():
                yield f"| {name} | {process} | {wall:.2f} | {wall / reading[0]:.1f} | {cpu:.2f} | {peak:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use small files, to see that everything runs")
    parser.add_argument("--events", type=int, help="how many events the files hold")
    arguments = parser.parse_args()
    for line in run(arguments.quick, arguments.events):
        print(line, flush=True)


if __name__ == "__main__":
    main()
