"""What a host program relies on: bounded memory, threads and fork."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import twdsl
import twlearn
import twruntime
from twlearn.simulation import simulate


@pytest.mark.parametrize("compiled", [False, True])
def test_state_does_not_grow_with_the_stream(compiled):
    """Every event starts a partial match that never ends, and brings a value not seen before."""
    ruleset = twdsl.compile_text(
        "time time\nentity host\nfeatures code, detail\n"
        "rule open = 1000d: <code=A>{50} * <detail!=x> | <code=A> . <code=B> unless <code=A> within 1000d"
    )
    monitor = twruntime.Monitor(ruleset, compiled=compiled)

    def bytes_after(times):
        for time in times:
            assert not monitor.push({"time": time, "host": f"h{time % 7}", "code": "A", "detail": f"request {time}"})
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = bytes_after(range(1_000)), bytes_after(range(1_000, 11_000))
    finally:
        tracemalloc.stop()
    assert late - early < 10_000


def test_threads_that_share_a_ruleset_do_not_disturb_each_other():
    logs = [simulate(4, 8_000, seed) for seed in range(4)]
    ruleset = twdsl.compile_text(logs[0].rules)

    def run(log):
        monitor = twruntime.Monitor(ruleset, compiled=True)
        events = enumerate(log.events.iter_rows(named=True), 1)
        pushed = [(row, firing.rule) for row, event in events for firing in monitor.push(event)]
        return pushed, twlearn.score(ruleset, log.events).select("row", "rule").rows()

    with ThreadPoolExecutor(len(logs)) as pool:
        together = list(pool.map(run, logs))
    assert together == [run(log) for log in logs]
    assert all(pushed and pushed == scored for pushed, scored in together)


def test_forked_child_carries_on_from_its_parents_state():
    """The parent has also scored a frame, which starts whatever threads Timeweaver ever starts."""
    program = """
import os, signal, twdsl, twlearn, twruntime
from twlearn.simulation import simulate
events, rules = simulate()
ruleset = twdsl.compile_text(rules)
assert twlearn.score(ruleset, events).height
monitor = twruntime.Monitor(ruleset, compiled=True)
monitor.push({"time": 1, "switch": "s", "code": "OVERHEAT"})
child = os.fork()
signal.alarm(60)
if child:
    assert os.waitpid(child, 0)[1] == 0
os.write(1, monitor.push({"time": 2, "switch": "s", "code": "THROTTLED"})[0].rule.encode() + b" ")
os._exit(0)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["absent", "absent"]
