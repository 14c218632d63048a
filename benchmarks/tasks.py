"""The prediction tasks of the learning benchmark. docs/recipes.md says where each data set is published."""

import lzma
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

import twdsl
from twlearn.problem.loading import load_timeline
from twlearn.problem.timeline import Timeline
from twlearn.simulation import CAUSES, PROBLEM, simulate
from twruntime.durations import SECOND, parse_duration
from twruntime.model import Rule, Ruleset

SPLITS = (0.4, 0.55, 0.7)
"""Training ends at these quantiles of the targets' times."""
LAST_SPLIT = SPLITS[-1]
TEST_SHARE = 0.3


class Part(NamedTuple):
    """Tables that start with the columns time, in seconds, and entity. The targets are already merged."""

    events: pl.DataFrame
    targets: pl.DataFrame

    def timeline(self, problem: Ruleset) -> Timeline:
        return load_timeline(problem, self.events, self.targets, problem.features)

    def within(self, period: pl.Expr) -> "Part":
        return Part(self.events.filter(period), self.targets.filter(period))


class Case(NamedTuple):
    problem: Ruleset
    training: Part
    test: Part
    planted: tuple[Rule, ...] = ()


def _text_table(source: Path | bytes) -> pl.DataFrame:
    return pl.read_csv(source, infer_schema=False)


def _epoch(column: str, spelling: str) -> pl.Expr:
    return pl.col(column).str.to_datetime(spelling).dt.epoch("s")


def _huawei(network: str, folder: Path) -> pl.DataFrame:
    with tarfile.open(folder / "huawei_alarms" / f"{network}.tar.gz") as archive:
        member = archive.extractfile(f"{network}/Alarm.csv")
        assert member is not None
        table = _text_table(member.read())
    return table.select(time=pl.col("start_timestamp").cast(pl.Int64), entity="device_id", alarm="alarm_id")


def _bgl(folder: Path) -> pl.DataFrame:
    """The entity is a midplane, and a message is its first six words, with # for numbers and paths."""
    layout = r"^(?<stamp>\S+) (?<midplane>R\w\w-M\d)\S* \S+ (?<component>\S+) \S+ (?<text>.*)"
    words = pl.col("text").str.replace_all(r"\S*[/\d]\S*", "#").str.extract_all(r"\S+")
    parts = []
    for name, kind in ("Undet", "other"), ("Best", "failure"):
        with lzma.open(folder / "bgl_fatal" / f"{name}.full-loc.xz", "rt", encoding="utf-8") as stream:
            fields = pl.Series(stream.read().splitlines()).str.extract_groups(layout).struct.unnest()
        parts.append(
            fields.drop_nulls().select(
                time=_epoch("stamp", "%Y-%m-%d-%H.%M.%S%.f"),
                entity="midplane",
                component="component",
                kind=pl.lit(kind),
                message=words.list.head(6).list.join(" "),
            )
        )
    return pl.concat(parts)


def _azure(folder: Path) -> pl.DataFrame:
    time = _epoch("datetime", "%Y-%m-%d %H:%M:%S")
    tables = {kind: _text_table(folder / "azure_pdm" / f"{kind}.csv") for kind in ("errors", "maint", "failures")}
    return pl.concat(
        table.select(time=time, entity="machineID", kind=pl.lit(kind), code=table.columns[2])
        for kind, table in tables.items()
    )


def _hbm(folder: Path) -> pl.DataFrame:
    table = _text_table(folder / "hbm_errors" / "dataset(opensource).csv")
    return table.select(time=pl.col("Time").cast(int), entity="Server", ecc="EccType", stack="Stack", bank="BankGroup")


def _cern(folder: Path) -> pl.DataFrame:
    with zipfile.ZipFile(folder / "cern_psb_alarms" / "2014_2017_contains_3L4.zip") as archive:
        table = _text_table(archive.read(archive.infolist()[0])).unique(maintain_order=True)
    time = _epoch("SYSTEM_TS", "%Y-%m-%d %H:%M:%S%.f")
    return table.select(time=time, entity="FAULT_MEMBER", code="FAULT_CODE", priority="PRIORITY", active="ACTIVE")


def _lanl(folder: Path) -> pl.DataFrame:
    with lzma.open(folder / "lanl_failures" / "LA-UR-05-7318-failure-data-1996-2005.csv.xz") as stream:
        table = _text_table(stream.read())
    cause = pl.coalesce("Facilities", "Hardware", "Human Error", "Network", "Undetermined", "Software")
    return table.drop_nulls("nodenum").select(
        time=_epoch("Prob Started", "%m/%d/%Y %H:%M"),
        entity=pl.concat_str("System", "nodenum", separator="/"),
        machine="machine type",
        cause=cause.fill_null("none"),
    )


_READERS: dict[str, Callable[[Path], pl.DataFrame]] = {
    "huawei18": partial(_huawei, "18V_55N_Wireless"),
    "huawei24": partial(_huawei, "24V_439N_Microwave"),
    "huawei25": partial(_huawei, "25V_474N_Microwave"),
    "bgl": _bgl,
    "azure": _azure,
    "hbm": _hbm,
    "cern": _cern,
    "lanl": _lanl,
}


@lru_cache(maxsize=len(_READERS))
def _events(data: str, folder: Path) -> pl.DataFrame:
    return _READERS[data](folder).sort("time", maintain_order=True)


def _with_targets(events: pl.DataFrame, target: dict[str, str], merge: str) -> Part:
    rows = events.filter(**target).select("time", "entity")
    gap = pl.col("time").diff().over("entity")
    return Part(events, rows.filter(gap.is_null() | (gap > parse_duration(merge) // SECOND)))


def _problem(events: pl.DataFrame, warning: int | None, monitoring: int | None) -> Ruleset:
    return Ruleset("time", tuple(events.columns[2:]), ("entity",), warning=warning, monitoring=monitoring, merge=0)


@dataclass(frozen=True)
class PublicTask:
    data: str
    target: dict[str, str]
    warning: str
    monitoring: str
    merge: str
    splits: tuple[float, ...] = SPLITS

    def case(self, folder: Path, split: float) -> Case:
        whole = _with_targets(_events(self.data, folder), self.target, self.merge)
        time, quantile = pl.col("time"), whole.targets["time"].quantile
        later = time >= quantile(split)
        if (end := round(split + TEST_SHARE, 6)) < 1:
            later &= time < quantile(end)
        problem = _problem(whole.events, parse_duration(self.warning), parse_duration(self.monitoring))
        return Case(problem, whole.within(time < quantile(split)), whole.within(later))


@dataclass(frozen=True)
class SimulatedTask:
    """Two logs of the same network: one to learn from and one to test on."""

    switches: int
    alarms: int
    causes: tuple[str, ...] = CAUSES
    splits: tuple[float, ...] = (LAST_SPLIT,)

    def log(self, seed: int) -> tuple[Part, tuple[Rule, ...]]:
        events, rules = simulate(self.switches, self.alarms, seed, self.causes)
        events = events.with_columns(pl.col("time").dt.epoch("s")).rename({"switch": "entity"})
        return _with_targets(events, {"code": "FAILURE"}, "0"), twdsl.compile_text(rules).rules

    def case(self, folder: Path, split: float) -> Case:
        (training, planted), (test, _) = self.log(seed=1), self.log(seed=2)
        settings = twdsl.compile_text(PROBLEM)
        return Case(_problem(training.events, settings.warning, settings.monitoring), training, test, planted)


HEADLINE = {
    "huawei18": PublicTask("huawei18", {"alarm": "10"}, "20s", "8h", "10m"),
    "huawei24": PublicTask("huawei24", {"alarm": "16"}, "1m", "1h", "10m"),
    "bgl": PublicTask("bgl", {"kind": "failure"}, "5m", "1d", "1h"),
    "cern": PublicTask("cern", {"priority": "3", "active": "Y"}, "10m", "8h", "1h"),
    "hbm": PublicTask("hbm", {"ecc": "UER"}, "10m", "1d", "0"),
    "lanl": PublicTask("lanl", {"cause": "Memory Dimm"}, "1h", "30d", "0"),
}
DEVELOPMENT = HEADLINE | {
    "huawei18-8": PublicTask("huawei18", {"alarm": "8"}, "20s", "8h", "10m"),
    "huawei18-15": PublicTask("huawei18", {"alarm": "15"}, "1m", "4h", "10m"),
    "huawei24-14": PublicTask("huawei24", {"alarm": "14"}, "1m", "1h", "10m"),
    "huawei24-2": PublicTask("huawei24", {"alarm": "2"}, "1m", "2h", "10m"),
    "huawei25-10": PublicTask("huawei25", {"alarm": "10"}, "1m", "1h", "10m"),
    "huawei25-21": PublicTask("huawei25", {"alarm": "21"}, "1m", "2h", "10m"),
    "cern-13": PublicTask("cern", {"code": "13", "active": "Y"}, "10m", "1d", "1h"),
    "lanl-board": PublicTask("lanl", {"cause": "Node Board"}, "1h", "7d", "0"),
}
UNTOUCHED = {
    "huawei18-12": PublicTask("huawei18", {"alarm": "12"}, "20s", "8h", "10m"),
    "huawei18-1": PublicTask("huawei18", {"alarm": "1"}, "1m", "4h", "10m"),
    "huawei24-15": PublicTask("huawei24", {"alarm": "15"}, "1m", "1h", "10m"),
    "huawei24-5": PublicTask("huawei24", {"alarm": "5"}, "1m", "1h", "10m"),
    "huawei25-14": PublicTask("huawei25", {"alarm": "14"}, "1m", "2h", "10m"),
    "huawei25-0": PublicTask("huawei25", {"alarm": "0"}, "1m", "2h", "10m"),
    "cern-21": PublicTask("cern", {"code": "21", "active": "Y"}, "10m", "1d", "1h"),
    "lanl-power": PublicTask("lanl", {"cause": "Power Supply"}, "1h", "30d", "0"),
}
"""No choice in the learner may rest on these, so they run only when asked for."""
AZURE = {"azure": PublicTask("azure", {"kind": "failures"}, "1h", "2d", "0", (LAST_SPLIT,))}
SIMULATED = {
    "simulated-110k": SimulatedTask(55, 110_000),
    "simulated-30k": SimulatedTask(15, 30_000),
    **{f"simulated-{cause}": SimulatedTask(15, 30_000, (cause,)) for cause in CAUSES},
}
TASKS: dict[str, PublicTask | SimulatedTask] = {**DEVELOPMENT, **UNTOUCHED, **AZURE, **SIMULATED}
GROUPS = {
    "headline": [*HEADLINE, *AZURE],
    "development": [*DEVELOPMENT],
    "untouched": [*UNTOUCHED],
    "simulated": [*SIMULATED],
    "all": [*TASKS],
}
