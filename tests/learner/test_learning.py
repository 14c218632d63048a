import tarfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twdsl
import twlearn
from twlearn.problem.bursts import choose_merge
from twlearn.problem.holdout import split_by_time
from twlearn.problem.loading import load_timeline
from twlearn.problem.timeline import Targets
from twruntime import InputError
from twruntime.durations import DAY, HOUR, MINUTE, SECOND

PROBLEM = {"time": "t", "entity": "host", "features": ["code"], "warning": "10s", "monitoring": "10m"}


@pytest.fixture(scope="module")
def alarms():
    """Noise on ten hosts, where A and then B within a minute is followed by FAIL, and B and then A is not."""
    random = np.random.default_rng(0)
    rows = [(int(t), f"h{random.integers(10)}", f"N{random.integers(8)}") for t in random.integers(0, 10**6, 3000)]
    for number, start in enumerate(range(1000, 10**6, 5000)):
        codes = ["A", "B", "FAIL"] if number % 2 else ["B", "A"]
        host = f"h{random.integers(10)}"
        rows += [(start + 50 * place, host, code) for place, code in enumerate(codes)]
    return pl.DataFrame(rows, schema=["t", "host", "code"], orient="row")


@pytest.fixture(scope="module")
def learned(alarms):
    return twlearn.learn(alarms, **PROBLEM, target="<code=FAIL>")


def test_finds_a_planted_sequence(learned):
    assert learned.held_out.area > 0.95
    assert twdsl.compile_text(learned.text) == learned.ruleset


def test_same_seed_gives_same_text_with_the_feature_as_one_string(alarms, learned):
    assert twlearn.learn(alarms, **PROBLEM | {"features": "code"}, target="<code=FAIL>").text == learned.text


def test_rules_do_not_depend_on_the_held_out_events(alarms, learned):
    late_noise = (pl.col("t") > 800_000) & (pl.col("code") != "FAIL")
    changed = alarms.with_columns(code=pl.when(late_noise).then(pl.lit("Z")).otherwise("code"))
    relearned = twlearn.learn(changed, **PROBLEM, target="<code=FAIL>")
    assert [rule.pattern for rule in relearned.ruleset.rules] == [rule.pattern for rule in learned.ruleset.rules]


def test_targets_from_their_own_table(alarms):
    failures, events = alarms.filter(code="FAIL"), alarms.filter(pl.col("code") != "FAIL")
    result = twlearn.learn(events, **PROBLEM, targets=failures.drop("code"), holdout=0)
    assert result.ruleset.target is None
    assert result.held_out is None
    assert result.training.area > 0.95


def test_interrupt_keeps_the_best_rules_so_far(alarms):
    def interrupt(stage, done):
        if stage == "searching" and done > 0.01:
            raise KeyboardInterrupt

    result = twlearn.learn(alarms, **PROBLEM, target="<code=FAIL>", progress=interrupt)
    assert result.training.curve[-1].recall > 0.9
    assert any("Interrupted" in note for note in result.notes)


def test_no_targets_shows_what_the_input_holds(alarms):
    with pytest.raises(InputError, match='"FAIL"'):
        twlearn.learn(alarms, **PROBLEM, target="<code=fail>")


@given(st.lists(st.tuples(st.integers(0, 300), st.sampled_from("ab"), st.sampled_from("xF")), min_size=1, max_size=60))
def test_no_target_or_period_is_shared_across_the_cut(rows):
    ruleset = twdsl.compile_text("time t entity e features c target <F> warning 1 monitoring 10")
    timeline = load_timeline(ruleset, pl.DataFrame([*rows, (0, "a", "F")], schema=["t", "e", "c"], orient="row"))
    try:
        training, held_out, *_ = split_by_time(timeline, 0.3)
    except InputError as error:
        assert "--holdout 0" in str(error)
    else:
        latest_seen = max(training.events.times.max(), training.targets.times.max())
        assert latest_seen < held_out.targets.times.min() - timeline.monitoring
        assert latest_seen < held_out.events.times[held_out.judged].min(initial=2**62)


def incidents(burst):
    starts = np.cumsum(np.random.default_rng(0).exponential(3 * DAY, 300)).astype(np.int64)
    times = np.sort((starts[:, None] + np.array(burst)).ravel())
    return Targets(times, np.zeros(len(times), np.uint32))


@pytest.mark.parametrize(
    ("burst", "gap"), [([0], 0), ([0, SECOND, 2 * SECOND], SECOND), ([0, SECOND, 5 * MINUTE], 10 * MINUTE)]
)
def test_merge_gap_covers_bursts_and_no_more(burst, gap):
    assert choose_merge(incidents(burst), 8 * HOUR) == gap


def test_no_gap_is_chosen_that_merges_nothing():
    pairs = (np.arange(20)[:, None] * 3 * DAY + [0, 3 * HOUR]).ravel()
    assert choose_merge(Targets(pairs, np.zeros(40, np.uint32)), 8 * HOUR) == 0


def test_rules_are_saved_and_measured_by_their_path(alarms, learned, tmp_path):
    learned.save(tmp_path / "rules.tw")
    assert twlearn.evaluate(tmp_path / "rules.tw", alarms).later == learned.held_out
    assert twlearn.compare(tmp_path / "rules.tw", alarms, baselines="every event").targets == learned.held_out.targets
    assert len(repr(learned)) < 80


def test_learning_nothing_says_what_to_try(alarms):
    notes = "\n".join(twlearn.learn(alarms, **PROBLEM | {"entity": None, "monitoring": 11}, target="<code=FAIL>").notes)
    assert "all events form one sequence" in notes
    assert "Try a longer --monitoring" in notes


def test_alarm_17_predicts_alarm_16(shared, tmp_path):
    with tarfile.open(shared / "data/huawei_alarms/18V_55N_Wireless.tar.gz") as archive:
        (tmp_path / "Alarm.csv").write_bytes(archive.extractfile("18V_55N_Wireless/Alarm.csv").read())
    result = twlearn.learn(
        tmp_path / "Alarm.csv",
        time="start_timestamp",
        entity="device_id",
        features=["alarm_id"],
        target="<alarm_id=16>",
        merge="10m",
        warning="20s",
        monitoring="8h",
    )
    for evaluation in (result.held_out, twlearn.evaluate(result.ruleset, tmp_path / "Alarm.csv")):
        assert any(point.recall >= 0.8 and point.reduced_precision >= 0.5 for point in evaluation.curve)
