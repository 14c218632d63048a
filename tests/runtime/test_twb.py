"""The compiled format: reproducible, and safe to open whatever the bytes."""

import hashlib
import os
import pickle
import subprocess
import sys

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twdsl
import twruntime
from tests import strategies
from twruntime import RulesetError
from twruntime.matching import kernel

SOURCE = """\
time time
entity host
features code, severity
target <code=B>
warning 1s
monitoring 1h

# Kept through compiling.
rule linked = 9s: <code=[A,17,B]>{4} . <severity=MJ> | <?,?> * !<code=B> * <code!=A> unless <B,MN> within 2s
rule counted = 5s: <code=A>{2} . <?,?>{5}
"""


@pytest.fixture(scope="module")
def data():
    return twruntime.dumps(twdsl.compile_text(SOURCE))


def resealed(document):
    """The document's bytes, with a checksum that is right for its content."""
    return msgpack.packb({**document, "checksum": hashlib.sha256(msgpack.packb(document["ruleset"])).hexdigest()})


@given(strategies.rulesets())
def test_ruleset_survives_the_round_trip(ruleset):
    assert twruntime.loads(twruntime.dumps(ruleset)) == ruleset


def test_file_is_one_document_of_plain_data(data):
    document = msgpack.unpackb(data, ext_hook=lambda *_: pytest.fail("an extension type"))
    assert (document["format"], document["version"]) == ("timeweaver-rules", 1)
    assert resealed(document) == data


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_same_source_gives_the_same_bytes_in_another_process(data, tmp_path, hash_seed):
    (tmp_path / f"{hash_seed}.tw").write_text(SOURCE)
    command = [sys.executable, "-m", "twcli", "compile", f"{hash_seed}.tw", "-o", "rules.twb"]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": hash_seed}, check=True)
    assert (tmp_path / "rules.twb").read_bytes() == data


def test_every_truncation_and_an_addition_are_refused(data):
    for damaged in [*(data[:length] for length in range(len(data))), data + b"\0", data + data]:
        with pytest.raises(RulesetError, match=r"truncated|not a compiled ruleset"):
            twruntime.loads(damaged)


def test_every_change_of_a_byte_is_refused(data):
    for place, original in enumerate(data):
        for byte in set(range(256)) - {original}:
            try:
                twruntime.loads(data[:place] + bytes([byte]) + data[place + 1 :])
            except RulesetError:
                continue
            pytest.fail(f"byte {place} was changed to {byte} unnoticed")


@pytest.mark.parametrize(
    "foreign",
    [b"", SOURCE.encode(), b"\x89PNG\r\n\x1a\n", pickle.dumps({}), msgpack.packb([1]), msgpack.packb({"format": "x"})],
    ids=["empty", "source", "image", "pickle", "list", "other format"],
)
def test_foreign_file_is_refused_by_name(tmp_path, foreign):
    (tmp_path / "other.twb").write_bytes(foreign)
    with pytest.raises(RulesetError, match=r"other\.twb: not a compiled ruleset"):
        twruntime.load(tmp_path / "other.twb")


def test_newer_file_asks_for_an_upgrade(data):
    with pytest.raises(RulesetError, match=r"version 2 is newer.*upgrade"):
        twruntime.loads(resealed({**msgpack.unpackb(data), "version": 2, "ruleset": {"unheard of": 1}}))


class Bounded(list):
    """A list that does not count a negative index from its end, as the compiled kernel's arrays need not."""

    def __getitem__(self, index):
        assert index >= 0
        return super().__getitem__(index)

    def __setitem__(self, index, value):
        assert index >= 0
        assert -(2**63) <= value < 2**63
        super().__setitem__(index, value)


def bounded_step(steps, chosen, state, time, fired, step=kernel.step):
    checked_state, checked_fired = Bounded(state), Bounded(fired)
    count = step(tuple(map(Bounded, steps)), chosen, checked_state, time, checked_fired)
    for row, checked in ((state, checked_state), (fired, checked_fired)):
        row[:] = type(row)(row.typecode, checked)
    return count


def places(node):
    """Every (container, key) at or below the node."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


HOSTILE_NUMBERS = [-(2**63), -1, 0, 1, 3, 4, 127, 16_384, 2**31, 2**32, 2**60, 2**63 - 1, 2**64 - 1]
HOSTILE_VALUES = [*HOSTILE_NUMBERS, None, True, False, 1.5, float("nan"), "", "code", "time", b"A", [], [[]], {}]
EVENTS = [
    {"time": time // 2, "host": "h", "code": code, "severity": "MN" if time % 5 == 0 else "MJ"}
    for time, code in enumerate("AAAAAAAxxxxxBAAAAxx")
]


def is_accepted_and_runs_in_bounds(document):
    try:
        ruleset = twruntime.loads(resealed(document))
    except RulesetError:
        return False
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "step", bounded_step)
        interpreted = twruntime.Monitor(ruleset, compiled=False)
    compiled = twruntime.Monitor(ruleset, compiled=True)
    for event in EVENTS:
        event = {**event, ruleset.time: event["time"]}
        assert interpreted.push(event) == compiled.push(event)
    return True


def test_each_value_replaced_under_a_valid_checksum_is_refused_or_runs_in_bounds(data):
    document, outcomes = msgpack.unpackb(data), []
    for container, key in list(places(document["ruleset"])):
        original = container[key]
        for container[key] in HOSTILE_VALUES:
            outcomes.append(is_accepted_and_runs_in_bounds(document))
        container[key] = original
    assert outcomes.count(True) > 50
    assert outcomes.count(False) > 50


@settings(max_examples=80)
@given(strategies.rulesets(), st.data())
def test_fuzzed_rules_under_a_valid_checksum_are_refused_or_run_in_bounds(ruleset, choices):
    document = msgpack.unpackb(twruntime.dumps(ruleset))
    assert is_accepted_and_runs_in_bounds(document)
    for _ in range(3):
        found = list(places(document["ruleset"]))
        container, key = choices.draw(st.sampled_from(found))
        # Parts of the same type moved from elsewhere get past the type checks, and so reach the deeper ones.
        alike = [other[name] for other, name in found if type(other[name]) is type(container[key])]
        replacement = choices.draw(st.sampled_from(HOSTILE_NUMBERS if type(container[key]) is int else alike))
        container[key] = msgpack.unpackb(msgpack.packb(replacement))
        is_accepted_and_runs_in_bounds(document)
