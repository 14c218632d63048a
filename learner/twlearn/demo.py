"""The whole path on simulated alarms: learn, compile, then replay and review switches that the learner never saw."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from pathlib import Path

import polars as pl

import twdsl
import twruntime
from twlearn import Evaluation, Review, evaluate, learn, review
from twlearn.simulation import simulate
from twruntime.alerts import Alerts
from twruntime.files import write_atomically

_ALARMS_PER_SWITCH = 2_000


@dataclass(frozen=True)
class Demo:
    folder: Path
    """Holds alarms.csv, rules.tw, rules.twb, unseen.jsonl, planted.tw and review.html."""
    switches: int
    alarms: int
    """How many switches and alarms the rules were learned from."""
    unseen_switches: int
    ruleset: twruntime.Ruleset
    review: Review
    """The learned rules on the unseen switches."""
    alerts: list[twruntime.Firing]
    """What the monitor raised as it replayed the unseen switches."""
    planted: twruntime.Ruleset
    planted_evaluation: Evaluation
    """The simulation's true causes on the same switches."""


def run_demo(
    parent: str | os.PathLike[str] = ".",
    switches: int = 55,
    unseen_switches: int = 25,
    seed: int = 0,
    progress: Callable[[str, float], None] = lambda stage, done: None,
) -> Demo:
    """Run the demo in a new folder under `parent`. `progress` takes the stage and the share of the work done."""
    progress("simulating alarms", 0)
    seen, planted_text = simulate(switches, switches * _ALARMS_PER_SWITCH, seed)
    unseen = simulate(unseen_switches, unseen_switches * _ALARMS_PER_SWITCH, seed + 1).events
    # The unseen switches also come later, which is how the ruleset's record tells that they were not learned from.
    later = timedelta(days=(seen["time"] - seen["time"][0]).dt.total_days()[-1] + 1)
    unseen = unseen.with_columns(switch=pl.format("new-{}", "switch"), time=pl.col("time") + later)
    seen, unseen = (log.with_columns(pl.col("time").dt.strftime("%FT%TZ")) for log in (seen, unseen))
    folder = _new_folder(Path(parent))
    write_atomically(folder / "alarms.csv", seen.write_csv().encode())
    write_atomically(folder / "unseen.jsonl", unseen.write_ndjson().encode())
    write_atomically(folder / "planted.tw", planted_text.encode())

    learned = learn(
        folder / "alarms.csv",
        time="time",
        entity="switch",
        features=["device", "code", "severity"],
        target="<code=FAILURE>",
        warning="20s",
        monitoring="8h",
        merge="0",
        holdout=0.2,  # For the figures that alerts carry. The unseen switches are the test.
        seed=seed,
        progress=lambda stage, done: progress(stage, 0.05 + 0.8 * done),
    )
    learned.save(folder / "rules.tw")
    write_atomically(folder / "rules.twb", twruntime.dumps(twdsl.load(folder / "rules.tw")))

    progress("replaying unseen switches", 0.85)
    ruleset, planted = twruntime.load(folder / "rules.twb"), twdsl.compile_text(planted_text)
    report = review(ruleset, folder / "unseen.jsonl", title="rules.tw, on simulated alarms")
    report.save(folder / "review.html")
    return Demo(
        folder=folder,
        switches=switches,
        alarms=seen.height,
        unseen_switches=unseen_switches,
        ruleset=ruleset,
        review=report,
        alerts=_replay(ruleset, folder / "unseen.jsonl"),
        planted=planted,
        planted_evaluation=evaluate(planted, folder / "unseen.jsonl"),
    )


def _new_folder(parent: Path) -> Path:
    numbers = count(2)
    folder = parent / "timeweaver-demo"
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = parent / f"timeweaver-demo-{next(numbers)}"
        else:
            return folder


def _replay(ruleset: twruntime.Ruleset, path: Path) -> list[twruntime.Firing]:
    # A log this short is through the plain kernel before numba's is compiled.
    monitor, alerts = twruntime.Monitor(ruleset, compiled=False), Alerts(ruleset)
    with path.open("rb") as lines:
        firings = (firing for line in lines for firing in monitor.push(json.loads(line)))
        return [firing for firing in firings if alerts.admit(firing.entity, firing.microseconds, firing.index)]
