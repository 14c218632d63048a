"""Measure the edge install on Linux: memory, start time, speed beside SEC, and latency. Print a Markdown table."""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy
import polars as pl

import twruntime
from benchmarks import sec
from benchmarks.workloads import three_step_rules, uniform_events
from twruntime.model import Ruleset

Command = Sequence[str | Path]
_LATENCY_GAP_SECONDS = 0.003


def timed(command: Command, **variables: str) -> tuple[float, float, bytes]:
    """Seconds by the clock, seconds of processor time, and the output."""
    used, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    output = subprocess.check_output(command, env=os.environ | variables)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used, output


def start_seconds(python: Path, twrun: Command, empty: Path, repeats: int) -> tuple[float, float]:
    """Of twrun and of `import numpy`, taking turns in the same interpreter."""
    numpy_home = str(Path(numpy.__file__).parent.parent)
    turns = [
        (timed([*twrun, empty])[0], timed([python, "-c", "import numpy"], PYTHONPATH=numpy_home)[0])
        for _ in range(repeats)
    ]
    return statistics.median(ours for ours, _ in turns), statistics.median(theirs for _, theirs in turns)


def rate(on_log: Command, on_nothing: Command, events: int) -> tuple[float, bytes]:
    """Events in a second of processor time, start-up left out, and the output."""
    _, seconds, output = timed(on_log)
    return events / (seconds - timed(on_nothing)[1]), output


@contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def probe(ruleset: Ruleset, entity: str, second: int) -> list[bytes]:
    """Lines at whose last the first rule fires."""
    codes = (test[0].values[0] for test in ruleset.rules[0].pattern.tests())
    return [json.dumps({"time": second, "host": entity, "code": code}).encode() + b"\n" for code in codes]


def send(process: subprocess.Popen[bytes], lines: bytes) -> None:
    process.stdin.write(lines)
    process.stdin.flush()


def await_firing(process: subprocess.Popen[bytes], entity: str) -> None:
    if not any(f'"{entity}"'.encode() in line for line in process.stdout):
        raise SystemExit("twrun ended early")


def play(process: subprocess.Popen[bytes], log: Path, ruleset: Ruleset, end: int) -> None:
    lines = log.read_bytes() + b"".join(probe(ruleset, "last", end))
    threading.Thread(target=send, args=(process, lines)).start()
    await_firing(process, "last")


def peak_megabytes(command: Command, log: Path, ruleset: Ruleset, end: int) -> float:
    with running(command) as process:
        play(process, log, ruleset, end)
        # The peak that wait4 gives would include this process, from which the child was forked.
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) * 1024 / 1e6


def latencies(command: Command, log: Path, ruleset: Ruleset, end: int, count: int) -> list[float]:
    """Milliseconds from writing a line to reading its firing, once the log has filled the monitor's state."""
    measured = []
    with running([*command, "--lateness", "0"]) as process:
        play(process, log, ruleset, end)
        for number in range(count):
            *earlier, last = probe(ruleset, f"probe{number}", end)
            send(process, b"".join(earlier))
            time.sleep(_LATENCY_GAP_SECONDS)
            start = time.perf_counter()
            send(process, last)
            await_firing(process, f"probe{number}")
            measured.append((time.perf_counter() - start) * 1000)
    return measured


def measure(arguments: argparse.Namespace, folder: Path) -> Iterator[tuple[str, str]]:
    ruleset = three_step_rules(arguments.rules)
    events = uniform_events(arguments.events, arguments.entities).with_columns(pl.col("time").dt.epoch("s"))
    log, head, empty, rules = (folder / name for name in ("log.jsonl", "head.jsonl", "empty.jsonl", "rules.twb"))
    events.write_ndjson(log)
    events.head(arguments.sec_events).write_ndjson(head)
    empty.touch()
    rules.write_bytes(twruntime.dumps(ruleset))
    twrun, end = [arguments.venv / "bin/twrun", rules, "--every-firing"], events["time"][-1]

    yield "Peak resident memory", f"{peak_megabytes(twrun, log, ruleset, end):.0f} MB"
    ours, theirs = start_seconds(arguments.venv / "bin/python", twrun, empty, arguments.repeats)
    yield "Start", f"{ours * 1000:.0f} ms, {ours / theirs:.1f}x `import numpy` ({theirs * 1000:.0f} ms)"
    for name, options in (("Latency", []), ("Latency with `--state`", ["--state", folder / "state"])):
        cuts = statistics.quantiles(latencies([*twrun, *options], head, ruleset, end, arguments.probes), n=100)
        yield name, f"median {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms"

    speed, output = rate([*twrun, log], [*twrun, empty], events.height)
    yield "Speed", f"{speed:,.0f} events/s"
    if not shutil.which("sec"):
        yield "SEC", "skipped; `sec` is not on the path"
        return
    expected = sorted(
        f"{datetime.fromisoformat(firing['time']).timestamp():.0f} {firing['entity']} {firing['rule']}"
        for firing in map(json.loads, output.splitlines())
        if firing["row"] <= arguments.sec_events
    )
    for name, dispatch in (("SEC, one list of rules", False), ("SEC, a Jump rule for the code", True)):
        peer = sec.command(ruleset, folder / f"sec-{dispatch}", dispatch)
        count = min(arguments.sec_events, events.height)
        peer_speed, output = rate([*peer, f"--input={head}"], [*peer, f"--input={empty}"], count)
        if not expected or sorted(output.decode().splitlines()) != expected:
            raise SystemExit(f"{name}: the firings differ from twrun's, or there are none")
        yield name, f"{peer_speed:,.0f} events/s; twrun is {speed / peer_speed:.1f}x; {len(expected):,} equal firings"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path, help="an environment that holds only `pip install ./runtime`")
    parser.add_argument("--events", type=int, default=300_000)
    parser.add_argument("--sec-events", type=int, default=15_000, help="SEC gets only the first so many")
    parser.add_argument("--entities", type=int, default=1_000)
    parser.add_argument("--rules", type=int, default=200)
    parser.add_argument("--probes", type=int, default=1_000, help="firings whose latency is timed")
    parser.add_argument("--repeats", type=int, default=7, help="starts that are timed")
    arguments = parser.parse_args()
    print(f"{arguments.events:,} simulated events, {arguments.entities:,} entities, {arguments.rules} rules.\n")
    print("| Measure | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, result in measure(arguments, Path(folder)):
            print(f"| {name} | {result} |", flush=True)


if __name__ == "__main__":
    main()
