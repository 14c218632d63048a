"""Simulated switch alarms with known causes of failure, for the demo, the tests and the benchmarks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Integers = NDArray[np.int64]

PROBLEM = """\
time time
entity switch
features device, code, severity
target <code=FAILURE>
warning 20s
monitoring 8h
merge 0
"""
"""The settings that go with a simulated log. Failures are independent of each other, so none is merged."""


@dataclass(frozen=True)
class _Cause:
    """A pattern, the runs of codes that match it, and the runs that come close."""

    pattern: str
    duration: int
    """Seconds."""
    failure_chance: float
    matches: tuple[tuple[str, ...], ...]
    near_misses: tuple[tuple[str, ...], ...]


_CLOCK = ("CLOCK_DRIFT", "SYNC_LOSS", "FRAME_SLIP")
_POWER = ("VOLTAGE_LOW", "FAN_SLOW", "BATTERY_DRAIN")
_CAUSES = {
    "ordered": _Cause(
        "<code=CLOCK_DRIFT> * <code=SYNC_LOSS> * <code=FRAME_SLIP>",
        duration=600,
        failure_chance=0.9,
        matches=(_CLOCK,),
        near_misses=(*(run for run in permutations(_CLOCK) if run != _CLOCK), *combinations(_CLOCK, 2)),
    ),
    "unordered": _Cause(
        "<code=VOLTAGE_LOW> | <code=FAN_SLOW> | <code=BATTERY_DRAIN>",
        duration=900,
        failure_chance=0.86,
        matches=tuple(permutations(_POWER)),
        near_misses=tuple(permutations(_POWER, 2)),
    ),
    "counted": _Cause(
        "<code=LINK_DOWN>{5}",
        duration=1800,
        failure_chance=0.82,
        matches=(("LINK_DOWN",) * 5,),
        near_misses=tuple(("LINK_DOWN",) * count for count in (2, 3, 4)),
    ),
    "adjacent": _Cause(
        "<code=PARITY_ERROR> . <code=RESET>",
        duration=300,
        failure_chance=0.78,
        matches=(("PARITY_ERROR", "RESET"),),
        near_misses=(
            ("RESET", "PARITY_ERROR"),
            *(("PARITY_ERROR", between, "RESET") for between in ("AUDIT", "RETRY", "TIMEOUT", "CRC_ERROR")),
        ),
    ),
    "absent": _Cause(
        "<code=OVERHEAT> * !<code=CLEARED> * <code=THROTTLED>",
        duration=1200,
        failure_chance=0.74,
        matches=(("OVERHEAT", "THROTTLED"), ("OVERHEAT", "RETRY", "THROTTLED"), ("OVERHEAT", "AUDIT", "THROTTLED")),
        near_misses=(*[("OVERHEAT", "CLEARED", "THROTTLED")] * 3, ("THROTTLED", "OVERHEAT")),
    ),
}
CAUSES = tuple(_CAUSES)

_HARMLESS_CODES = (
    *("AUDIT", "RETRY", "TIMEOUT", "CRC_ERROR", "CONGESTION", "LINK_UP", "LOGIN", "CONFIG_CHANGE", "QUEUE_FULL"),
    *("CALL_DROPPED", "DOOR_OPEN", "BACKUP_LATE", "DISK_SLOW", "ROUTE_CHANGE", "SELF_TEST", "NOISE", "ECHO"),
    *("BUFFER_LOW", "HUMIDITY", "SWITCHOVER", "CPU_BUSY", "LOG_FULL", "CARD_INSERTED", "LICENSE_EXPIRING"),
)
_PLANTED_CODES = (*_CLOCK, *_POWER, "LINK_DOWN", "PARITY_ERROR", "RESET", "OVERHEAT", "CLEARED", "THROTTLED")
_CODES = (*_HARMLESS_CODES, *_PLANTED_CODES, "FAILURE")
_DEVICES = ("TMSP", "TRUNK", "CPU", "CLOCK", "POWER", "FABRIC", "DISK", "LINE")
_SEVERITIES = {"WN": 0.45, "MN": 0.33, "MJ": 0.17, "CR": 0.05}

_START = 1_704_067_200  # 2024-01-01 UTC
_SECONDS_PER_ALARM = 8_640  # Ten alarms a day on a switch, so that a guess is rarely followed by a failure.
_MATCHES_PER_ALARM = 0.0018  # With all five causes, about one alarm in a hundred is a failure.
_NEAR_MISSES_PER_MATCH = 3
_FAILURE_DELAY = (300, 6 * 3600)
_BURST_SHARE = 0.35
_MEAN_BURST_SIZE = 12


class Simulation(NamedTuple):
    events: pl.DataFrame
    """Columns time, switch, device, code and severity, in time order. Failures have the code FAILURE."""
    rules: str
    """The text of a ruleset with the planted causes, each named after its kind."""


class _Alarms(NamedTuple):
    seconds: Integers
    switches: Integers
    codes: Integers


def simulate(switches: int = 55, alarms: int = 110_000, seed: int = 0, causes: Iterable[str] = CAUSES) -> Simulation:
    """Simulate exactly `alarms` alarms, failures included, with any subset of `CAUSES` planted among them.

    A third of the failures have no precursor, and all of them if no cause is planted. A switch raises ten alarms a
    day, so raising `alarms` alone makes the log longer, and raising `switches` with it makes the network larger.

    >>> events, rules = simulate(switches=5, alarms=10_000, causes=["counted"])
    >>> events.shape, rules.splitlines()[-1]
    ((10000, 5), 'rule counted = 30m: <code=LINK_DOWN>{5}')
    """
    wanted = set(causes)
    if unknown := wanted - set(CAUSES):
        raise ValueError(f"unknown causes {sorted(unknown)}; choose from {', '.join(CAUSES)}")
    if switches < 1 or alarms < 1:
        raise ValueError("a simulation needs at least one switch and one alarm")
    planted = {name: cause for name, cause in _CAUSES.items() if name in wanted}
    network = _Network(np.random.default_rng(seed), switches, max(1, alarms * _SECONDS_PER_ALARM // switches))

    matches = round(alarms * _MATCHES_PER_ALARM)
    parts = [part for cause in planted.values() for part in network.plant(cause, matches)]
    caused = matches * sum(cause.failure_chance for cause in planted.values())
    parts.append(network.scattered(np.full(round(caused / 2) if planted else 2 * matches, _CODES.index("FAILURE"))))
    background = alarms - sum(len(part.codes) for part in parts)
    in_bursts = int(background * _BURST_SHARE)
    parts += [network.bursts(in_bursts), network.scattered(network.background_codes(background - in_bursts))]

    rules = [f"rule {name} = {cause.duration // 60}m: {cause.pattern}\n" for name, cause in planted.items()]
    return Simulation(network.table(parts), "".join([PROBLEM, "\n", *rules]))


@dataclass(frozen=True)
class _Network:
    """Draws alarms on `switches` switches over `span` seconds."""

    random: np.random.Generator
    switches: int
    span: int

    def scattered(self, codes: Integers) -> _Alarms:
        count = len(codes)
        return _Alarms(self.random.integers(0, self.span, count), self.random.integers(0, self.switches, count), codes)

    def background_codes(self, count: int, planted_share: float = 0.15) -> Integers:
        """Harmless codes follow Zipf's law. The planted codes occur too, so that none gives a failure away."""
        harmless = 1 / np.arange(1, len(_HARMLESS_CODES) + 1)
        planted = np.full(len(_PLANTED_CODES), planted_share / len(_PLANTED_CODES))
        shares = np.concatenate([harmless / harmless.sum() * (1 - planted_share), planted])
        return self.random.choice(len(shares), count, p=shares)

    def bursts(self, count: int) -> _Alarms:
        """Storms of a few minutes on one switch, mostly of one harmless code."""
        storms = self.scattered(self.background_codes(count // _MEAN_BURST_SIZE + 1, planted_share=0))
        sizes = self.random.lognormal(size=len(storms.codes))
        storm = np.repeat(np.arange(len(sizes)), self.random.multinomial(count, sizes / sizes.sum()))
        codes = np.where(self.random.random(count) < 0.75, storms.codes[storm], self.background_codes(count))
        delays = self.random.exponential(120, count).astype(np.int64)
        return _Alarms(storms.seconds[storm] + delays, storms.switches[storm], codes)

    def plant(self, cause: _Cause, count: int) -> Iterator[_Alarms]:
        """`count` matches and the failures that follow them, then the near misses and the runs that are too slow."""
        in_time = (0.3 * cause.duration, cause.duration)
        for alarms, last in self._runs(cause.matches, count, in_time):
            fails = self.random.random(len(last.codes)) < cause.failure_chance
            seconds = last.seconds[fails] + self.random.integers(*_FAILURE_DELAY, size=int(fails.sum()))
            yield alarms
            yield _Alarms(seconds, last.switches[fails], np.full(len(seconds), _CODES.index("FAILURE")))
        yield from (alarms for alarms, _ in self._runs(cause.near_misses, count * _NEAR_MISSES_PER_MATCH, in_time))
        yield from (alarms for alarms, _ in self._runs(cause.matches, count, (2 * cause.duration, 8 * cause.duration)))

    def _runs(
        self, runs: tuple[tuple[str, ...], ...], count: int, seconds: tuple[float, float]
    ) -> Iterator[tuple[_Alarms, _Alarms]]:
        """For each run, all the alarms of its share of `count` copies, and the last alarm of each copy."""
        for run, copies in zip(runs, self.random.multinomial(count, [1 / len(runs)] * len(runs)), strict=True):
            codes = np.array([_CODES.index(code) for code in run])
            first = self.scattered(np.full(copies, codes[0]))
            # No gap is near zero, so that the order within a run never rests on equal times.
            gaps = self.random.uniform(0.2, 1, (copies, len(run)))
            gaps[:, 0] = 0
            progress = gaps.cumsum(axis=1) / gaps.sum(axis=1, keepdims=True)
            times = first.seconds[:, None] + (progress * self.random.uniform(*seconds, (copies, 1))).astype(np.int64)
            yield (
                _Alarms(times.ravel(), np.repeat(first.switches, len(run)), np.tile(codes, copies)),
                _Alarms(times[:, -1], first.switches, np.full(copies, codes[-1])),
            )

    def table(self, parts: list[_Alarms]) -> pl.DataFrame:
        """Add the device, which mostly follows from the code, and the severity, which says nothing."""
        seconds, switches, codes = (np.concatenate(column) for column in zip(*parts, strict=True))
        count = len(codes)
        elsewhere = self.random.integers(0, len(_DEVICES), count)
        devices = np.where(self.random.random(count) < 0.7, codes % len(_DEVICES), elsewhere)
        severities = self.random.choice(len(_SEVERITIES), count, p=list(_SEVERITIES.values()))
        digits = len(str(self.switches))
        return pl.DataFrame(
            {
                "time": pl.Series((_START + seconds) * 1_000_000).cast(pl.Datetime("us", "UTC")),
                "switch": _named(switches, (f"sw{number + 1:0{digits}}" for number in range(self.switches))),
                "device": _named(devices, _DEVICES),
                "code": _named(codes, _CODES),
                "severity": _named(severities, _SEVERITIES),
            }
        ).sort("time", maintain_order=True)


def _named(indices: Integers, names: Iterable[str]) -> pl.Series:
    listed = list(names)
    return pl.Series(listed, dtype=pl.Enum(listed)).gather(indices)
