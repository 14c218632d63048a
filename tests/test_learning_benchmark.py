import polars as pl
import pytest
from msgspec.structs import replace

from benchmarks import learning, tasks
from twlearn.measuring.measures import area


@pytest.mark.parametrize(("rival", "library"), [("tree", "sklearn"), ("ripper", "wittgenstein"), ("foil", "numpy")])
def test_rivals_learn_which_event_follows_which(rival, library):
    pytest.importorskip(library)
    runs = list(enumerate(["AB", "BA", "AC", "CB"] * 30))
    rows = [(1000 * place + step, str(place), code) for place, run in runs for step, code in enumerate(run)]
    events = pl.DataFrame(rows, schema=["time", "entity", "code"], orient="row")
    targets = [(1000 * place + 11, str(place)) for place, run in runs if run == "AB"]
    problem = tasks._problem(events, 1_000_000, 10_000_000)
    timeline = tasks.Part(events, pl.DataFrame(targets, schema=["time", "entity"], orient="row")).timeline(problem)
    assert area(learning.RIVALS[rival](timeline, problem, 0).curve(timeline)) == 1


def test_a_rule_agrees_only_with_its_own_cause():
    case = tasks.SimulatedTask(3, 6_000).case(None, tasks.LAST_SPLIT)
    planted, one = (replace(case.problem, rules=rules) for rules in (case.planted, case.planted[2:3]))
    assert learning.agreed_causes(one, planted, case.test.timeline(case.problem)) == ["counted"]


def test_a_run_resumes_from_its_cache(tmp_path, capsys):
    cache = tmp_path / "results.jsonl"
    command = [str(tmp_path), "--tasks", "simulated-counted", "--cache", str(cache), "--methods"]
    learning.main([*command, "planted"])
    learning.main([*command, "planted", "thresholds", "--seeds", "1", "2"])
    assert len(cache.read_text().splitlines()) == 2
    assert "| Task | count thresholds | planted rules |" in capsys.readouterr().out


def test_ratio_is_of_means_and_its_interval_pairs_the_tasks():
    assert learning.ratio_with_interval([0.2, 0.8], [0.1, 0.4]) == "2.00 (2.00-2.00)"
    assert learning.ratio_with_interval([0.1, 0.9], [0.1, 0.3]) == "2.50 (1.00-3.00)"


def test_rolling_splits_test_on_what_follows_training(shared):
    cases = [tasks.TASKS["hbm"].case(shared / "data", split) for split in tasks.SPLITS]
    assert [(len(case.training.targets), len(case.test.targets)) for case in cases] == [(56, 42), (77, 42), (98, 43)]
    assert all(case.training.events["time"].max() < case.test.events["time"].min() for case in cases)
