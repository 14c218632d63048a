"""`simplify`, `learn --from`, `diff` and `distill`, on simulated logs."""

import json
import subprocess
import sys
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twdsl
import twlearn
from twcli.main import main
from twlearn.learning.rewriting import Original
from twlearn.problem.spans import LearnedSpan
from twruntime.durations import SECOND
from twruntime.errors import InputError
from twruntime.figures import curve_points, figures_of
from twruntime.operating import alerting_rules

HEAD = "# Ours.\n\ntime t\nentity host\nfeatures code\ntarget <code=FAIL>\nwarning 10s\nmonitoring 10m\n"
RULES = f"""{HEAD}
# The real cause.
@owner(team=net)
rule cause = 1m: <A> * <B> unless <NEVER> within 1h  # Keep an eye on it.

# Rare causes.

@pin
rule odd = 900d: <N1> * <N2> * <N3> * <N4> * <N5> * <N6> * <GONE>

rule tested = 1s: <N1>{{2}}

# Twice at once.
test twice for tested {{
    0s <N1>
    1s <N1> fires
}}

rule noise = 0: <N2>
"""


def spelled(ruleset):
    return {rule.name: twdsl.pattern_text(rule.pattern, ruleset.features) for rule in ruleset.rules}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """FAIL follows A and then B, and also C."""
    random = np.random.default_rng(0)
    rows = [(int(t), f"h{random.integers(10)}", f"N{random.integers(8)}") for t in random.integers(0, 10**6, 3000)]
    for number, start in enumerate(range(1000, 10**6, 4000)):
        codes = (["A", "B", "FAIL"], ["B", "A"], ["C", "FAIL"])[number % 3]
        rows += [(start + 50 * place, f"h{number % 10}", code) for place, code in enumerate(codes)]
    path = tmp_path_factory.mktemp("improving")
    frame = pl.DataFrame(rows, schema=["t", "host", "code"], orient="row")
    frame.with_columns(kind=pl.lit("x")).write_csv(path / "events.csv")
    (path / "old.tw").write_text(RULES)
    return path


@pytest.fixture(scope="module")
def improved(folder):
    return twlearn.improve(folder / "old.tw", folder / "events.csv")


def test_rewriting_without_changes_keeps_the_text(folder):
    original = Original.of(folder / "old.tw")
    assert original.rewritten(original.ruleset) == twdsl.format_document(original.document)


def test_simplify_strips_what_is_idle_and_keeps_pins_and_comments(folder, tmp_path):
    (tmp_path / "rules.tw").write_text(RULES.replace("rule noise = 0: <N2>", "rule again = 55: <A> * <B>"))
    simplified = twlearn.simplify(tmp_path / "rules.tw", folder / "events.csv")
    sizes = [row.size for row in simplified.forms]
    assert sizes == sorted(set(sizes), reverse=True)
    assert "NEVER" not in simplified.text()
    assert "# Rare causes." in simplified.text()
    for number, row in enumerate(simplified.forms):
        ruleset = twdsl.compile_text(simplified.text(number))
        evaluation = twlearn.evaluate(ruleset, folder / "events.csv")
        assert (row.area, row.recall) == (evaluation.area, evaluation.alerts.measures.recall)
        assert "GONE" in spelled(ruleset)["odd"]
        assert ("test twice" in simplified.text(number)) == ("tested" in row.patterns)
        assert all(figures_of(ruleset, rule) for rule in ruleset.rules)
        assert all(curve_points(ruleset))


def test_a_shortened_rule_keeps_its_comments_and_has_training_figures(folder):
    simplified = twlearn.simplify(folder / "old.tw", folder / "events.csv")
    ruleset = twdsl.compile_text(simplified.text())
    assert spelled(ruleset)["cause"] == "1m: <code=A> * <code=B>"
    assert ruleset.rules[0].comments == ("The real cause.", "Keep an eye on it.")
    assert figures_of(ruleset, ruleset.rules[0]).on == "training"


def test_improve_adds_the_missing_cause_and_keeps_what_was_written(improved):
    rules = spelled(improved.ruleset)
    assert "0s: <code=C>" in rules.values()
    assert {"cause", "odd", "tested"} <= rules.keys()
    assert improved.old_held_out.area < 0.6 < 0.95 < improved.held_out.area
    for kept in "# Ours.", "# The real cause.\n@owner(team=net)", "@pin", "# Twice at once.\ntest twice", "<A> * <B>":
        assert kept in improved.text
    written = twdsl.compile_text(improved.text)
    assert written == improved.ruleset
    assert dict(zip(rules, alerting_rules(written), strict=True))["odd"]


def test_what_the_old_rules_were_learned_from_is_not_held_out(folder, tmp_path):
    for until, on in ("1970-01-11T00:00:00Z", "held_out"), ("1971-01-01T00:00:00Z", "training"):
        (tmp_path / "old.tw").write_text(f'{HEAD}@learned(until="{until}")\nrule r7 = 0: <C>')
        ruleset = twlearn.improve(tmp_path / "old.tw", folder / "events.csv").ruleset
        assert LearnedSpan.of(ruleset).fields()["until"] == until
        assert figures_of(ruleset, ruleset.rules[0]).on == on
        assert {"r7", "r8"} <= spelled(ruleset).keys()


def test_learn_from_in_place_with_more_features(folder, tmp_path, capsys):
    (path := tmp_path / "rules.tw").write_text(RULES)
    options = ["--from", str(path), "-o", str(path), "--features", "kind,code"]
    assert main(["learn", str(folder / "events.csv"), *options]) == 0
    assert "\nOld " in capsys.readouterr().out
    assert spelled(twdsl.load(path))["tested"] == "1s: <code=N1>{2}"
    assert "1s <code=N1> fires" in path.read_text()


def test_features_as_one_string_must_hold_those_of_the_old_rules(folder):
    with pytest.raises(InputError, match="the old rules test code"):
        twlearn.improve(folder / "old.tw", folder / "events.csv", features="barcode")


def test_diff_goes_by_meaning():
    old = "rule a = 60: <A>|<B> rule b = 0: <B> rule c = 0: <C> rule d = 0: <D> rule e = 0: <E>"
    new = "merge 1m rule d = 0: <D> rule a = 1m: <code=B>|<A> rule bee = 0: <B> rule c = 5: <C>{2} rule f = 0: <F>"
    difference = twlearn.diff(twdsl.compile_text(HEAD + old), twdsl.compile_text(HEAD + new))
    assert [(each.setting, each.old, each.new) for each in difference.settings] == [("merge", None, "1m")]
    told = [f"{each.kind} {each.rule}" for each in difference.rules]
    assert told == ["removed e", "moved d", "renamed bee", "changed c", "added f"]


@settings(max_examples=30)
@given(st.permutations(range(6)))
def test_diff_tells_the_fewest_moves(order):
    old, new = (twdsl.compile_text(HEAD + " ".join(f"rule r{n} = 0: <{n}>" for n in ns)) for ns in (range(6), order))
    longest = {}
    for number in order:
        longest[number] = 1 + max((length for other, length in longest.items() if other < number), default=0)
    assert len(twlearn.diff(old, new).rules) == 6 - max(longest.values())


def test_diff_counts_as_evaluate_does(folder, improved, capsys):
    (folder / "new.tw").write_text(improved.text)
    assert main(["diff", *(str(folder / name) for name in ("old.tw", "new.tw", "events.csv")), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    for side in "old", "new":
        alerts = twlearn.evaluate(twdsl.load(folder / f"{side}.tw"), folder / "events.csv").alerts.measures
        assert result["targets"][side] == alerts.targets_predicted
        assert result["false_alarms"][side] == alerts.false_predictions
    assert len(result["targets"]["gained"]) > 70


def test_diff_without_events_is_light(folder):
    program = "import sys, twcli.main; twcli.main.main(sys.argv[1:]); print({'numpy', 'polars'} & set(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", program, "diff", *[folder / "old.tw"] * 2], text=True)
    assert output == "The rulesets mean the same.\nset()\n"


HIDDEN = "10m: <code=A>{3}", "1h: <code=B>{5}", "5m: <code=C> * <code=D>"


def legacy_log(silence, per_rule, delay):
    """Random events, and the alerts of a system that runs the hidden rules."""
    random, count = np.random.default_rng(1), 30_000
    events = pl.DataFrame(
        {
            "t": np.sort(random.integers(0, 600_000, count)),
            "host": random.choice([f"h{number}" for number in range(10)], count),
            "code": random.choice([*"ABCDEFGH"], count, p=[0.1, 0.08, 0.05, 0.05, 0.3, 0.2, 0.12, 0.1]),
        }
    )
    rules = " ".join(f"rule r{number} = {pattern}" for number, pattern in enumerate(HIDDEN))
    firings = twlearn.score(twdsl.compile_text(f"time t entity host features code {rules}"), events)
    last, alerts = defaultdict(lambda: -(10**9)), []
    for _, time, host, rule in firings.with_columns(pl.col("time").dt.epoch("s")).iter_rows():
        if time - last[host, per_rule and rule] >= silence:
            last[host, per_rule and rule] = time
            alerts.append((time + int(random.integers(delay + 1)), host))
    return events, pl.DataFrame(alerts, schema=["t", "host"], orient="row")


@pytest.mark.parametrize(
    ("silence", "per_rule", "delay"), [(0, False, 0), (1800, False, 0), (3600, True, 0), (0, False, 3)]
)
def test_distill_recovers_hidden_threshold_rules(silence, per_rule, delay):
    logs = legacy_log(silence, per_rule, delay)
    distilled = twlearn.distill(*logs, time="t", entity="host", features=["code"], tolerance=delay)
    assert set(spelled(distilled.ruleset).values()) == set(HIDDEN)
    assert distilled.silence == (silence * SECOND, per_rule)
    assert (distilled.fidelity.reproduced, distilled.fidelity.extra) == (distilled.fidelity.alerts, 0)
    assert twdsl.compile_text(distilled.text) == distilled.ruleset


def test_distill_finds_no_rule_for_unrelated_alerts(tmp_path, capsys):
    events, _ = legacy_log(0, False, 0)
    events.write_csv(tmp_path / "events.csv")
    events.sample(200, seed=0).write_csv(tmp_path / "alerts.csv")
    files = [str(tmp_path / "events.csv"), "--alerts", str(tmp_path / "alerts.csv"), "-o", str(tmp_path / "rules.tw")]
    assert main(["distill", *files, "--time", "t", "--entity", "host", "--features", "code"]) == 0
    assert "Held out: 0 of" in capsys.readouterr().out
    assert twdsl.load(tmp_path / "rules.tw").rules == ()


def test_distill_sees_through_lost_and_stray_alerts():
    events, alerts = legacy_log(1800, False, 0)
    alerts = pl.concat([alerts.sample(fraction=0.9, seed=0), events.select("t", "host").sample(20, seed=0)])
    distilled = twlearn.distill(events, alerts, time="t", entity="host", features=["code"])
    # A lost alert near the edge of a window moves that edge a little.
    windows = {rule.pattern.groups: rule.pattern.duration for rule in distilled.ruleset.rules}
    hidden = [twdsl.compile_pattern(twdsl.parse_pattern(text), ["code"]) for text in HIDDEN]
    assert windows == pytest.approx({each.groups: each.duration for each in hidden}, rel=0.05)


def test_learn_from_leaves_a_file_that_was_edited_meanwhile(folder, tmp_path, monkeypatch, improved):
    (path := tmp_path / "rules.tw").write_text(RULES)
    monkeypatch.setattr("twlearn.improve", lambda *_, **__: path.write_text(HEAD) and improved)
    assert main(["learn", str(folder / "events.csv"), "--from", str(path), "-o", str(path)]) == 2
    assert path.read_text() == HEAD
