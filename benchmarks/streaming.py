"""Time `twrun` and `Monitor.push` beside their peers, from the same JSON Lines file to the same firings."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import replace

import twruntime
from benchmarks import sec
from benchmarks.edge import Command, timed
from benchmarks.workloads import three_step_rules, uniform_events
from twruntime.durations import SECOND
from twruntime.model import Ruleset

Event = dict[str, Any]

_RULES, _ENTITIES = 200, 1_000
_TURNS = 3
_BARE_LOOP = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
_LOAD_KERNEL = """import sys, twruntime.twrun
twruntime.Stream(twruntime.load(sys.argv[1]), compiled=True).push({"time": 0, "host": "h"})"""


class Timing(NamedTuple):
    events: int
    seconds: float
    start: float
    processor: float

    @property
    def rate(self) -> float:
        return self.events / self.seconds

    @property
    def running_rate(self) -> float:
        return self.events / (self.seconds - self.start)

    def row(self, name: str, ours: "Timing") -> str:
        cells = f"{self.events:,} | {self.seconds:.1f} s | {self.processor:.1f} s | {self.start / self.seconds:.0%}"
        # On a prefix, start-up would weigh more than it does on the whole file.
        whole = f"**{ours.rate / self.rate:.1f}x**" if self.events == ours.events and self is not ours else ""
        running = "" if self is ours else f"{ours.running_rate / self.running_rate:,.1f}x"
        return f"| {name} | {cells} | {self.running_rate:,.0f} | {whole} | {running} |"


def _plain_rules(ruleset: Ruleset) -> Iterator[tuple[str, int, list[str]]]:
    for rule in ruleset.rules:
        yield rule.name, rule.pattern.duration // SECOND, [test[0].values[0] for test in rule.pattern.tests()]


def _flink(ruleset: Ruleset, folder: Path, jars: Path | None) -> Callable[[str, Path], Command] | None:
    """Compile the peers, if Java and Flink are there."""
    if jars is None and (package := find_spec("pyflink")):
        jars = Path(package.submodule_search_locations[0]) / "lib"
    if jars is None or not shutil.which("javac"):
        return None
    names = "flink-dist", "flink-cep", "flink-connector-files", "log4j"
    needed = (jar for name in names for jar in jars.glob(f"{name}-*.jar"))
    path, rules = os.pathsep.join(map(str, [folder, *needed])), folder / "rules.txt"
    sources = Path(__file__).with_name("flink").glob("*.java")
    subprocess.run(["javac", "-proc:none", "-cp", path, "-d", folder, *sources], check=True)
    rules.write_text("".join(f"{name} {limit} {' '.join(codes)}\n" for name, limit, codes in _plain_rules(ruleset)))
    java = ["java", "-XX:+UseParallelGC", "--add-opens=java.base/java.util=ALL-UNNAMED", "-cp", path, "Peer"]
    return lambda job, log: [*java, job, rules, log]


def _check(name: str, theirs: list[Any], ours: list[Any]) -> None:
    if not ours or sorted(theirs) != sorted(ours):
        raise SystemExit(f"{name}: the firings differ from Timeweaver's, or there are none")


def _processes(ruleset: Ruleset, events: pl.DataFrame, prefix: int, folder: Path, jars: Path | None) -> Iterator[str]:
    log, head, empty, rules = (folder / name for name in ("log.jsonl", "head.jsonl", "empty.jsonl", "rules.twb"))
    events.write_ndjson(log)
    events.head(prefix).write_ndjson(head)
    empty.touch()
    rules.write_bytes(twruntime.dumps(ruleset))
    yield (
        "| Program | Events | Whole process | Processor time | Share of start-up | Events/s after start-up "
        "| twrun's lead, whole process | twrun's lead after start-up |"
    )
    yield "|---|--:|--:|--:|--:|--:|--:|--:|"

    # The first turn fills numba's cache.
    start = min(timed([sys.executable, "-c", _LOAD_KERNEL, rules])[0] for _ in range(2))
    twrun = [sys.executable, "-m", "twruntime.twrun", rules, log]
    seconds, processor, output = timed([*twrun, "--every-firing"])
    ours = Timing(events.height, seconds, start, processor)
    second = pl.col("time").str.to_datetime(time_zone="UTC").dt.epoch("s")
    firings = pl.read_ndjson(output).select("row", text=pl.format("{} {} {}", second, "entity", "rule"))
    on_head = firings.filter(pl.col("row") <= prefix)["text"].to_list()
    yield ours.row(f"`twrun --every-firing`, {firings.height:,} firings", ours)
    seconds, processor, _ = timed(twrun)
    yield Timing(events.height, seconds, start, processor).row("`twrun`, alerts only", ours)

    bare = [sys.executable, "-c", _BARE_LOOP]
    seconds, processor, _ = timed([*bare, log])
    yield Timing(events.height, seconds, timed([*bare, empty])[0], processor).row("a bare `json.loads` loop", ours)

    if flink := _flink(ruleset, folder, jars):
        for name, job, file, count, expected in (
            ("Flink, a hand-written keyed function", "keyed", log, events.height, firings["text"].to_list()),
            ("Flink CEP", "cep", head, prefix, list(set(on_head))),
        ):
            seconds, processor, output = timed(flink(job, file))
            *lines, running = output.decode().splitlines()
            _check(name, list(set(lines)) if job == "cep" else lines, expected)
            yield Timing(count, seconds, seconds - float(running), processor).row(name, ours)
    else:
        yield "| Flink: skipped; it needs `javac`, and apache-flink-libraries or its jars in `FLINK_LIB_DIR` |"

    if not shutil.which("sec"):
        yield "| SEC: skipped; `sec` is not on the path |"
        return
    for name, dispatch in (("SEC, one list of rules", False), ("SEC, a Jump rule for the code", True)):
        peer = sec.command(ruleset, folder / f"sec-{dispatch}", dispatch)
        seconds, processor, output = timed([*peer, f"--input={head}"])
        _check(name, output.decode().splitlines(), on_head)
        yield Timing(prefix, seconds, timed([*peer, f"--input={empty}"])[0], processor).row(name, ours)


def _indexed_python(ruleset: Ruleset) -> Callable[[Event], list[Any]]:
    """What one would write for these rules alone: it takes each cell as it is, and trusts the order of the events."""
    index = defaultdict(list)
    for number, (name, limit, codes) in enumerate(_plain_rules(ruleset)):
        for place, code in enumerate(codes):
            index[code].append((place, 2 * number, limit, name))
    states: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (2 * len(ruleset.rules)))

    def push(event: Event) -> list[Any]:
        now, entity, firings = event["time"], event["host"], []
        starts = states[entity]
        for place, slot, limit, name in index[event["code"]]:
            if place == 0:
                starts[slot] = now
            elif place == 1:
                starts[slot + 1] = starts[slot]
            elif now - starts[slot + 1] <= limit:
                firings.append((name, entity, now))
        return firings

    return push


def _each(push: Callable[[Event], list[Any]], events: list[Event]) -> list[Any]:
    return [firing for event in events for firing in push(event)]


def _calls(ruleset: Ruleset, events: list[Event]) -> Iterator[str]:
    calls = {
        "indexed plain Python": lambda: _each(_indexed_python(ruleset), events),
        "`Monitor.push`": lambda: _each(twruntime.Monitor(ruleset, compiled=True).push, events),
        "`Monitor.push_many`": lambda: twruntime.Monitor(ruleset, compiled=True).push_many(events),
        "`Monitor.push` without numba": lambda: _each(twruntime.Monitor(ruleset, compiled=False).push, events),
    }
    (peer_name, peer), *others = calls.items()
    expected = peer()
    for name, call in others:
        _check(name, expected, [(each.rule, each.entity, each.microseconds // SECOND) for each in call()])
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(_TURNS):
        for name, call in calls.items():
            start = time.process_time()
            call()
            best[name] = min(best[name], time.process_time() - start)
    yield f"| Call, on {len(events):,} dicts | Events/s | Against indexed plain Python |"
    yield "|---|--:|--:|"
    for name, seconds in best.items():
        yield f"| {name} | {len(events) / seconds:,.0f} | {best[peer_name] / seconds:.1f}x |"


def run(quick: bool) -> Iterator[str]:
    count, prefix, dicts = (200_000, 4_000, 50_000) if quick else (5_000_000, 6_000, 300_000)
    ruleset = replace(three_step_rules(_RULES), warning=0, monitoring=3600 * SECOND)
    events = uniform_events(count, _ENTITIES).with_columns(pl.col("time").dt.epoch("s"))
    jars = Path(os.environ["FLINK_LIB_DIR"]) if "FLINK_LIB_DIR" in os.environ else None
    yield f"Simulated events of {_ENTITIES:,} entities, and {_RULES} rules. Flink runs with a parallelism of 1."
    yield "Its start-up ends at the first event, so its rates include the time in which Java warms up."
    yield ""
    with tempfile.TemporaryDirectory() as folder:
        yield from _processes(ruleset, events, prefix, Path(folder), jars)
    yield ""
    yield from _calls(ruleset, list(map(json.loads, events.head(dicts).write_ndjson().splitlines())))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Flink's jars are taken from $FLINK_LIB_DIR, or else from apache-flink-libraries."
    )
    parser.add_argument("--quick", action="store_true", help="use small inputs, to see that everything runs")
    for line in run(parser.parse_args().quick):
        print(line, flush=True)


if __name__ == "__main__":
    main()
