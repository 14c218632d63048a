"""Memory of a `Stream` on simulated events: with ever-new entities, or with many live ones.

python -m benchmarks.monitor_memory churn 100_000_000
python -m benchmarks.monitor_memory live 1_000_000 --rules 20
"""

import argparse
import resource
import sys
import time

import numpy as np

from benchmarks.workloads import CODES, three_step_rules
from twruntime import Monitor, Stream

_SECOND = 1_000_000
_ENTITIES_PER_HOUR = 1_000
_EVENTS_PER_HOUR = 50_000


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def churn(count: int, rules: int) -> None:
    """Each hour repeats the first under new names, so it must fire as a Monitor, which drops nothing, does on that."""
    ruleset, random = three_step_rules(rules), np.random.default_rng(0)
    hosts = random.integers(0, _ENTITIES_PER_HOUR, _EVENTS_PER_HOUR)
    times = np.sort(random.integers(0, 3600 * _SECOND, _EVENTS_PER_HOUR))
    codes = random.choice(CODES, _EVENTS_PER_HOUR).tolist()
    monitor, expected = Monitor(ruleset, compiled=False), [0] * rules
    for host, moment, code in zip(hosts.tolist(), times.tolist(), codes, strict=True):
        for firing in monitor.push_values(str(host), moment, [code]):
            expected[firing.index] += 1
    stream, hours, seconds = Stream(ruleset, every_firing=True, compiled=True), max(1, count // _EVENTS_PER_HOUR), 0.0
    for hour in range(hours):
        names = np.array([f"h{hour}-{host}" for host in range(_ENTITIES_PER_HOUR)], object)[hosts].tolist()
        done = (hour + 1) * _EVENTS_PER_HOUR
        batch = range(done - _EVENTS_PER_HOUR, done), names, (times + hour * 3600 * _SECOND).tolist(), [codes]
        started = time.perf_counter()
        stream.push_batch(*batch)
        seconds += time.perf_counter() - started
        if (hour + 1) % max(1, hours // 5) == 0:
            print(f"{done:>12,} events {stream.live_entities:>7,} live entities {peak_megabytes():5.0f} MB at peak")
    stream.flush()
    if stream.firings_per_rule != [hours * each for each in expected]:
        sys.exit("the firings differ from those of a monitor that drops nothing")
    print(f"{hours * _ENTITIES_PER_HOUR:,} entities, {stream.evicted} evicted, {seconds / done * 1e9:.0f} ns an event")
    print(f"{hours * sum(expected):,} firings, as expected")


def live(count: int, rules: int) -> None:
    """Every entity has a held event and state that a rule can use."""
    ruleset = three_step_rules(rules)
    first = ruleset.rules[-1].pattern.groups[0].members[0].test[0].values[0]
    stream = Stream(ruleset, memory=count * (2_000 + 32 * rules), every_firing=True, compiled=True)
    stream.push_batch([0], ["h0"], [0], [[first]])
    before = peak_megabytes()
    for start in range(0, count, 10_000):
        rows = range(start, min(count, start + 10_000))
        for moment in 0, 5 * _SECOND, 10 * _SECOND:
            stream.push_batch(rows, [f"h{row}" for row in rows], [moment] * len(rows), [[first] * len(rows)])
    grown = peak_megabytes() - before
    print(
        f"{stream.live_entities:,} live entities, {rules} rules: {grown:.0f} MB, {grown * 2**20 / count:.0f} bytes each"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", choices=["churn", "live"])
    parser.add_argument("size", type=int, help="events for churn, entities for live")
    parser.add_argument("--rules", type=int, default=200)
    arguments = parser.parse_args()
    (churn if arguments.workload == "churn" else live)(arguments.size, arguments.rules)


if __name__ == "__main__":
    main()
