"""Store what a release's users would, for test_releases.py: `python tests/store_release.py VERSION`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import twdsl
import twlearn
import twruntime
from twlearn.simulation import simulate

RELEASES = Path(__file__).with_name("releases")


def event(second, host, **values):
    usual = {"site": "north", "host name": host, "severity": "MJ", "code": "NOISE", "message": "ok"}
    return {"stamp": f"2024-03-01 12:00:{second:02}", **usual, **values}


BEFORE = [
    event(0, "a", code="OVERHEAT"),
    event(1, "b", code="REPLACED"),
    event(2, "b", code="OVERHEAT"),
    *(event(3 + number, "c", message=f"link {number} down") for number in range(4)),
    event(8, "d", code="FAN_SLOW"),
    event(9, "d", code="VOLTAGE_LOW"),
    event(10, "e", code="PARITY"),
    event(11, "f", code="PARITY"),
    event(12, "f", code="RESET"),
    event(20, "f"),
    event(21, "f"),
]
"""Simulated. They leave a partial match or a silence for each entity of after.jsonl."""


def store(version):
    folder, earlier = RELEASES / version, max(RELEASES.iterdir())
    folder.mkdir()
    for name in "rules.tw", "after.jsonl":
        shutil.copy(earlier / name, folder)
    ruleset = twdsl.compile(folder / "rules.tw", folder / "rules.twb")
    for name, engine in ("monitor", twruntime.Monitor(ruleset)), ("stream", twruntime.Stream(ruleset)):
        for each in BEFORE:
            engine.push(each)
        (folder / f"{name}.state").write_bytes(engine.snapshot())
    command = [sys.executable, "-m", "twruntime.twrun", "rules.twb", "--state", "twrun-state"]
    lines = "".join(f"{json.dumps(each)}\n" for each in BEFORE)
    subprocess.run(command, cwd=folder, input=lines, text=True, check=True, stdout=subprocess.DEVNULL)

    problem = {"time": "time", "entity": "switch", "features": "device,code,severity", "target": "<code=FAILURE>"}
    twlearn.learn(simulate(20, 40_000, 0).events, **problem, warning="20s", monitoring="8h").save(folder / "learned.tw")
    twdsl.compile(folder / "learned.tw", folder / "learned.twb")


if __name__ == "__main__":
    store(sys.argv[1])
