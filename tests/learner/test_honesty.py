import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

from tests.naive_measures import timelines
from twlearn import inspect
from twlearn.learning.preparation import pose_problem, prepare
from twlearn.measuring.measures import Measures
from twlearn.measuring.uncertainty import clearly_beats, probability_interval


def test_independent_alerts_get_wilsons_interval():
    assert probability_interval(np.arange(100) * 20, np.arange(100) < 50, 10) == pytest.approx((0.4038, 0.5962), 1e-3)


def test_one_incident_on_many_entities_is_one_piece_of_evidence():
    crowd, single = (probability_interval(np.arange(size) % 5, np.ones(size, bool), 10) for size in (200, 1))
    assert crowd == single


@pytest.mark.parametrize("incidents", [5, 40])
def test_intervals_cover_the_truth_when_alerts_cluster(incidents):
    random, covered = np.random.default_rng(0), 0
    for _ in range(300):
        sizes = random.geometric(0.1, incidents)
        times, true = np.repeat(np.arange(incidents) * 100, sizes), np.repeat(random.random(incidents) < 0.3, sizes)
        low, high = probability_interval(times, true, 10)
        covered += low <= 0.3 <= high
    assert covered >= 0.92 * 300


def test_a_lucky_hit_does_not_beat_chance():
    naive = Measures(20, 20, 20, 380, 380)
    assert not clearly_beats([Measures(20, 1, 1, 1, 1), naive], naive, incidents=20)
    assert clearly_beats([Measures(20, 10, 10, 30, 30), naive], naive, incidents=20)
    assert not clearly_beats([Measures(20, 10, 10, 30, 30), naive], naive, incidents=1)


@settings(max_examples=40)
@given(timelines())
def test_first_failures_follow_the_definition(timeline):
    def pairs(targets):
        return list(zip(targets.entities.tolist(), targets.times.tolist(), strict=True))

    rows = pairs(timeline.target_rows)
    assert pairs(timeline.first_failures().targets) == [
        (entity, time)
        for entity, time in pairs(timeline.targets)
        if not any(who == entity and time - timeline.monitoring <= when < time for who, when in rows)
    ]


def test_giveaways_ids_and_free_numbers_are_pointed_out():
    random, row = np.random.default_rng(0), np.arange(5000)
    host, step = row // 100, row % 100
    failing = host < 15
    frame = pl.DataFrame(
        {
            "t": step * 60,
            "host": host,
            "code": np.where(failing & (step == 99), "FAIL", random.choice(list("abc"), len(row))),
            "soon": np.where(failing & (step > 95), "yes", "no"),
            "fate": np.where(failing, "died", "lived"),
            "ticket": [f"T{number}" for number in row],
            "load": random.random(len(row)),
        }
    )
    problem = {"time": "t", "entity": "host", "target": "<code=FAIL>"}
    prepared = prepare(pose_problem(frame.columns[2:], "1s", "5m", **problem), frame)
    for notes in prepared.notes, inspect(frame, **problem).notes:
        assert {note.split()[0] for note in notes if "give the answer away" in note} == {"soon", "fate"}
        assert any(note.startswith("Ids") and note.endswith(": ticket") for note in notes)
        assert any(note.startswith("Free numbers") and note.endswith(": load") for note in notes)
