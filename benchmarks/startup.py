"""Time each command as a whole process on a small file, on its first run and later, and time large rulesets."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import twdsl
import twruntime

EVENTS = 2_000
_PROBLEM = "time time\nentity host\nfeatures code, level\ntarget <code=FAIL>\nwarning 1s\nmonitoring 10m\n"
_OPTIONS = "--time time --entity host --features code,level --target <code=FAIL> --warning 1s --monitoring 10m"
COMMANDS = {
    "--help": "",
    "compile": "rules.tw -o rules.twb",
    "twrun": "rules.twb events.csv",
    "score": "rules.tw events.csv",
    "evaluate": "rules.tw events.csv",
    "inspect": "events.csv",
    "explain": "rules.tw events.csv --missed",
    "check": "rules.tw events.csv",
    "review": "rules.tw events.csv -o review.html",
    "learn": f"events.csv {_OPTIONS} -o learned.tw",
    "demo": "",
}
# Each first run takes seconds, and the other commands compile a part of what these do.
FIRST_RUNS = ("score", "learn", "demo")


def simulated_events() -> str:
    """A host fails at its next event after most of its C0s."""
    chance, latest, rows = random.Random(0), [""] * 10, ["time,host,code,level"]
    for index in range(EVENTS):
        host = chance.randrange(len(latest))
        latest[host] = "FAIL" if latest[host] == "C0" and chance.random() < 0.8 else f"C{chance.randrange(30)}"
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + 20 * index))
        rows.append(f"{stamp},h{host},{latest[host]},L{chance.randrange(3)}")
    return "\n".join(rows) + "\n"


def ruleset_text(rules: int) -> str:
    patterns = (f"<code=C{index}> * <code=C{index // 7}, level=L{index % 3}>" for index in range(rules))
    return _PROBLEM + "".join(f"rule r{index} = {1 + index % 50}h: {each}\n" for index, each in enumerate(patterns))


def _seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def _run_command(name: str, folder: Path, kernels: str) -> None:
    # An install has its bytecode, whatever this shell says.
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    environment |= {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "NUMBA_CACHE_DIR": str(folder / kernels)}
    module, words = ("twruntime.twrun", []) if name == "twrun" else ("twcli.main", [name])
    command = [sys.executable, "-c", f"from {module} import main; raise SystemExit(main())", *words]
    done = subprocess.run([*command, *COMMANDS[name].split()], cwd=folder, env=environment, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{name} failed: {done.stderr.decode()}")


def _commands(quick: bool) -> Iterator[str]:
    yield f"Whole processes on {EVENTS:,} simulated events and 5 rules; `demo` simulates its own, larger log."
    yield "A first run starts with no compiled kernels. A later run is the best of two."
    yield from ("", "| Command | First run | Later runs |", "|---|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "events.csv").write_text(simulated_events())
        (folder / "rules.tw").write_text(ruleset_text(5))
        for command in list(COMMANDS)[:4] if quick else COMMANDS:
            later = partial(_run_command, command, folder, "kernels")
            later()
            first = "-"
            if command in FIRST_RUNS and not quick:
                first = f"{_seconds(partial(_run_command, command, folder, command), 1):.1f} s"
            yield f"| `{command}` | {first} | {_seconds(later, 2):.2f} s |"


def _large_ruleset(rules: int) -> str:
    text = ruleset_text(rules)
    compiled = twruntime.dumps(twdsl.compile_text(text))
    compiling = _seconds(lambda: twruntime.dumps(twdsl.compile_text(text)), 1)
    loading = _seconds(lambda: twruntime.Monitor(twruntime.loads(compiled), compiled=False), 2)
    return f"| {rules:,} | {compiling:.2f} s | {loading:.3f} s |"


def run(quick: bool) -> Iterator[str]:
    yield from _commands(quick)
    yield from ("", "| Rules | Compile | Load and build a `Monitor` |", "|--:|--:|--:|")
    yield from map(_large_ruleset, (100, 1_000) if quick else (1_000, 10_000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="time a few commands, to see that everything runs")
    for line in run(parser.parse_args().quick):
        print(line, flush=True)


if __name__ == "__main__":
    main()
