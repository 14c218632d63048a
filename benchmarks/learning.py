"""Measure Timeweaver beside its rivals on public and simulated logs, and print Markdown tables."""

import argparse
import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import lru_cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

import twdsl
import twlearn
from benchmarks import rivals
from benchmarks.tasks import AZURE, DEVELOPMENT, GROUPS, HEADLINE, LAST_SPLIT, SIMULATED, SPLITS, TASKS, UNTOUCHED, Case
from twlearn.baselines import BASELINES
from twlearn.baselines.rulelists import as_fitted
from twlearn.comparison import Contender
from twlearn.matching.firings import find_firings
from twlearn.problem.timeline import Timeline
from twruntime.durations import format_duration
from twruntime.model import Ruleset

TITLES = {
    "timeweaver": "Timeweaver, holdout 0",
    "timeweaver-holdout": "Timeweaver, default holdout",
    "lightgbm": "LightGBM",
    "paper": "the paper's GA",
    "thresholds": "count thresholds",
    "event-type": "best event type",
    "recent-target": "a target just happened",
    "every-event": "every event",
    "tree": "entropy tree on windows",
    "ripper": "RIPPER on sampled windows",
    "foil": "FOIL-gain covering",
    "planted": "planted rules",
}
LEARNERS = {"timeweaver": {"holdout": 0}, "timeweaver-holdout": {}}
RIVALS = {"tree": rivals.fit_entropy_tree, "ripper": rivals.fit_ripper, "foil": rivals.fit_foil_covering}
SEEDED = {*LEARNERS, "paper", "tree", "ripper"}
REFERENCES = "lightgbm", "thresholds"
AGREEMENT = 0.8
"""A learned rule agrees with a planted one if each fires at this share of the other's firings."""


class Run(NamedTuple):
    task: str
    split: float
    method: str
    seed: int


Results = dict[Run, dict[str, Any]]


def runs_of(task: str, method: str, splits: Sequence[float], seeds: Sequence[int]) -> list[Run]:
    own = TASKS[task].splits
    if method == "planted" and task not in SIMULATED:
        own = ()
    elif method == "ripper":  # It would take longer than all the others together.
        own = (LAST_SPLIT,) if task in GROUPS["headline"] else ()
    seeds = seeds if method in SEEDED else [0]
    return [Run(task, split, method, seed) for split in splits if split in own for seed in seeds]


@lru_cache(maxsize=1)
def _loaded(folder: Path, task: str, split: float) -> tuple[Case, Timeline, Timeline]:
    case = TASKS[task].case(folder, split)
    return case, case.training.timeline(case.problem), case.test.timeline(case.problem)


def learn(case: Case, **options: Any) -> Ruleset:
    problem = case.problem
    return twlearn.learn(
        case.training.events,
        targets=case.training.targets,
        time=problem.time,
        entity=problem.entity,
        features=problem.features,
        warning=format_duration(problem.warning),
        monitoring=format_duration(problem.monitoring),
        merge=0,
        **options,
    ).ruleset


def perform(folder: Path, run: Run) -> dict[str, Any]:
    case, training, test = _loaded(folder, run.task, run.split)
    start, ruleset = time.perf_counter(), None
    if run.method in LEARNERS:
        ruleset = learn(case, seed=run.seed, **LEARNERS[run.method])
    elif run.method == "planted":
        ruleset = replace(case.problem, rules=case.planted)
    if ruleset is None:
        fitted = (RIVALS.get(run.method) or BASELINES[TITLES[run.method]])(training, case.problem, run.seed)
    else:
        fitted = as_fitted(ruleset)
    seconds = time.perf_counter() - start
    contender = Contender(run.method, fitted.description, fitted.curve(test), seconds)
    result = {"area": contender.area, "f1": contender.best_f1, "seconds": seconds, "targets": len(test.targets)}
    if ruleset is not None:
        result["rules"] = [twdsl.pattern_text(rule.pattern, ruleset.features) for rule in ruleset.rules]
        result["causes"] = agreed_causes(ruleset, replace(case.problem, rules=case.planted), test)
    return result


def agreed_causes(learned: Ruleset, planted: Ruleset, test: Timeline) -> list[str]:
    def firings(ruleset: Ruleset) -> list[set[int]]:
        events, rules = find_firings(ruleset, test.events)
        return [set(events[rules == place].tolist()) for place in range(len(ruleset.rules))]

    found = firings(learned) if planted.rules else []
    return [
        cause.name
        for cause, true in zip(planted.rules, firings(planted), strict=True)
        if any(len(true & own) >= AGREEMENT * max(len(true), len(own), 1) for own in found)
    ]


def perform_all(folder: Path, runs: list[Run], jobs: int) -> Iterator[tuple[Run, dict[str, Any]]]:
    if jobs == 1:
        yield from ((run, perform(folder, run)) for run in runs)
        return
    for library in "NUMBA_NUM", "OMP_NUM", "OPENBLAS_NUM", "POLARS_MAX":
        os.environ[f"{library}_THREADS"] = "1"
    pool = ProcessPoolExecutor(jobs, get_context("spawn"))
    try:
        pending = {pool.submit(perform, folder, run): run for run in runs}
        yield from ((pending[future], future.result()) for future in as_completed(pending))
    finally:
        pool.shutdown(cancel_futures=True)


def read_cache(path: Path) -> Results:
    """A later line takes the place of an earlier one of the same run."""
    lines = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
    return {Run(*(line[key] for key in Run._fields)): line for line in lines}


def ratio_with_interval(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The ratio of the means over tasks, and its 95% percentile interval when the tasks are drawn anew."""
    draws = np.random.default_rng(0).integers(len(ours), size=(10_000, len(ours)))
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = np.nanquantile(np.array(ours)[draws].sum(1) / np.array(theirs)[draws].sum(1), [0.025, 0.975])
        return f"{np.sum(ours) / np.sum(theirs):.2f} ({low:.2f}-{high:.2f})"


class Report:
    """A figure is a mean over splits and seeds, and is left out unless all its runs are there."""

    def __init__(self, results: Results, tasks: Sequence[str], splits: Sequence[float], seeds: Sequence[int]) -> None:
        self.results, self.tasks, self.splits, self.seeds = results, tasks, splits, seeds

    def sections(self) -> Iterator[str]:
        last = [split for split in self.splits if split == LAST_SPLIT]
        listed = ", ".join(map(str, self.splits))
        yield from self._areas(f"Area at split {LAST_SPLIT}", [*HEADLINE, *AZURE], last)
        yield from self._areas(f"Development tasks: area over splits {listed}", [*DEVELOPMENT], self.splits)
        yield from self._areas(f"Untouched tasks: area over splits {listed}", [*UNTOUCHED], self.splits)
        yield from self._areas("Simulated logs: area", [*SIMULATED], last)
        yield from _table("Simulated logs: best F1", self._means([*SIMULATED], last, "f1"))
        yield from _table("Simulated logs: planted causes that a learned rule agrees with", self._causes(last))

    def _complete(self, tasks: Sequence[str], splits: Sequence[float]) -> Iterator[tuple[str, str, list[Any]]]:
        for task in (task for task in tasks if task in self.tasks):
            for method in TITLES:
                runs = runs_of(task, method, splits, self.seeds)
                covers = {run.split for run in runs} == set(splits) & set(TASKS[task].splits)
                if runs and covers and all(run in self.results for run in runs):
                    yield task, method, [self.results[run] for run in runs]

    def _means(self, tasks: Sequence[str], splits: Sequence[float], key: str) -> dict[str, dict[str, Any]]:
        rows: dict[str, dict[str, Any]] = defaultdict(dict)
        for task, method, results in self._complete(tasks, splits):
            rows[task][method] = float(np.mean([result[key] for result in results]))
        return rows

    def _areas(self, title: str, tasks: Sequence[str], splits: Sequence[float]) -> Iterator[str]:
        rows = self._means(tasks, splits, "area")
        # Azure is simulated, and would outweigh the real tasks.
        apart = {f"{task} (simulated)": rows.pop(task) for task in AZURE if task in rows}
        if len(rows) > 1:
            everywhere = [method for method in TITLES if all(method in row for row in rows.values())]
            columns = {method: [row[method] for row in rows.values()] for method in everywhere}
            rows["**mean**"] = {method: float(np.mean(areas)) for method, areas in columns.items()}
            for reference in (method for method in REFERENCES if method in columns):
                ratios = {method: ratio_with_interval(areas, columns[reference]) for method, areas in columns.items()}
                rows[f"ratio to {TITLES[reference]}"] = ratios | {reference: "1"}
        return _table(title, rows | apart)

    def _causes(self, splits: Sequence[float]) -> dict[str, dict[str, Any]]:
        rows: dict[str, dict[str, Any]] = defaultdict(dict)
        for task, method, results in self._complete([*SIMULATED], splits):
            if method in LEARNERS:
                counts = {cause: sum(cause in each["causes"] for each in results) for cause in SIMULATED[task].causes}
                rows[task][method] = ", ".join(f"{cause} {count}/{len(results)}" for cause, count in counts.items())
        return rows


def _table(title: str, rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    if not rows:
        return
    methods = [method for method in TITLES if any(method in row for row in rows.values())]
    lines = [["Task", *(TITLES[method] for method in methods)], ["---", *["--:"] * len(methods)]]
    for name, row in rows.items():
        cells = (row.get(method, "-") for method in methods)
        lines.append([name, *(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in cells)])
    yield "\n".join([f"### {title}", "", *(f"| {' | '.join(line)} |" for line in lines)])


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="DATA_FOLDER", type=Path, help="laid out as docs/learning-results.md says")
    parser.add_argument(
        "--tasks",
        nargs="+",
        choices=[*GROUPS, *TASKS],
        default=["development", "azure", "simulated"],
        help="tasks or groups (default: all but the untouched)",
    )
    parser.add_argument("--splits", nargs="+", type=float, choices=SPLITS, default=SPLITS)
    parser.add_argument("--methods", nargs="*", choices=TITLES, default=[*TITLES], help="to run; none only prints")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--cache", type=Path, default=Path("learning-results.jsonl"), help="results so far")
    parser.add_argument("--rerun", action="store_true", help="run the chosen methods even where they have a result")
    parser.add_argument("--jobs", type=int, default=1, help="above 1, this many single-threaded processes")
    arguments = parser.parse_args(argv)

    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # As `timeweaver compare` does.
    tasks = list(dict.fromkeys(task for name in arguments.tasks for task in GROUPS.get(name, [name])))
    results = read_cache(arguments.cache)
    runs = [
        run
        for task in tasks
        for split in arguments.splits
        for method in arguments.methods
        for run in runs_of(task, method, [split], arguments.seeds)
        if arguments.rerun or run not in results
    ]
    with arguments.cache.open("a") as cache:
        for done, (run, result) in enumerate(perform_all(arguments.folder, runs, arguments.jobs), 1):
            results[run] = result
            print(json.dumps(run._asdict() | result), file=cache, flush=True)
            print(f"{done}/{len(runs)}", *run, f"{result['area']:.3f} in {result['seconds']:.1f} s", file=sys.stderr)
    print(*Report(results, tasks, arguments.splits, arguments.seeds).sections(), sep="\n\n")


if __name__ == "__main__":
    main()
