"""Figures from `learn` through edits, `evaluate --update` and `compile` to the alerts of `twrun`."""

import json
import re
from pathlib import Path

import pytest

import twdsl
import twlearn
import twruntime
from twcli.main import main
from twlearn.search.methods import Found
from twruntime.figures import figures_of, fingerprint
from twruntime.operating import alerting_rules
from twruntime.twrun import main as twrun

PATTERNS = "0: <code=A>", "0: <code=B>", "0: <code=NEVER>", "0: <?>"
PROBLEM = "--time t --entity host --features code --target <code=FAIL> --warning 1s --monitoring 60s --merge 0"


def log(rounds):
    """In each round A precedes a failure. B does so in every fifth, and N never."""
    for number in rounds:
        start, host = 1000 * number, f"h{number % 10}"
        rows = [(0, "A"), (30, "FAIL"), (200, "B"), *[(220, "FAIL")] * (number % 5 == 0), (400, "N"), (600, "N")]
        yield from (f"{start + offset},{host},{code}\n" for offset, code in rows)


@pytest.fixture(autouse=True)
def learn(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("t,host,code\n" + "".join(log(range(100))))
    patterns = [twdsl.compile_text(f"time t features code rule r = {text}").rules[0].pattern for text in PATTERNS]

    def learn(*options, beats_chance=True, chosen=slice(None)):
        monkeypatch.setattr(
            "twlearn.learning.learner.find_rules", lambda *_: Found(patterns[chosen], beats_chance, False)
        )
        assert main(["learn", "log.csv", *PROBLEM.split(), *options, "-o", "rules.tw"]) == 0
        return capfd.readouterr().err

    learn()
    return learn


@pytest.fixture
def ship(capfd):
    def ship(*options):
        assert main(["compile", "rules.tw", "-o", "rules.twb", *options]) == 0
        Path("live.csv").write_text("t,host,code\n0,a,A\n0,b,B\n0,c,N\n")
        assert twrun(["rules.twb", "live.csv"]) == 0
        out, err = capfd.readouterr()
        return {alert["rule"]: alert for alert in map(json.loads, out.splitlines())}, err

    return ship


def edit(old, new):
    text = Path("rules.tw").read_text()
    assert old in text
    Path("rules.tw").write_text(text.replace(old, new))


def figures():
    ruleset = twdsl.load("rules.tw")
    return [figures_of(ruleset, rule) for rule in ruleset.rules]


def test_alerts_carry_held_out_figures(ship):
    alerts, err = ship()
    carried = {
        "probability": 1,
        "probability_low": 0.886,
        "probability_high": 1,
        "support": 30,
        "lead_time_seconds": 30,
    }
    assert list(alerts) == ["r1"]
    assert alerts["r1"].items() >= {"row": 1, "time": "1970-01-01T00:00:00Z", "entity": "a", **carried}.items()
    assert "Will alert: r1\nWill not alert: r2, r3, r4." in err
    assert [(each.probability, each.support) for each in figures()[1:3]] == [(0.2, 6), (None, 0)]


def test_training_figures_reach_no_alert(learn, ship, capfd):
    assert "optimistic" in learn("--holdout", "0")
    assert {each.on for each in figures()} == {"training"}
    assert ship()[0]["r1"]["probability"] is None
    assert main(["compile", "rules.tw", "-o", "rules.twb", "--min-precision", "0.5"]) == 2
    assert twlearn.evaluate(twdsl.load("rules.tw"), "log.csv").later is None
    assert twlearn.update_figures("rules.tw", "log.csv").on == "training"


@pytest.mark.parametrize("change", [("<code=A>", "<code=[A,C]>"), ("monitoring 1m", "monitoring 2m")])
def test_an_edit_voids_figures_until_they_are_updated(change, ship, capfd):
    edit(*change)
    edit("rule r2 = 0s: <code=B>", '# Why.\nrule r2 = 0: <"B">  # As typed.')
    alerts, err = ship()
    assert alerts["r1"]["probability"] is None
    assert "Dropped the figures of r1" in err
    assert twruntime.load("rules.twb").rules[0].annotations == {"rank": {"place": "1"}}
    assert main(["compile", "rules.tw", "-o", "rules.twb", "--min-precision", "0.5"]) == 2
    assert main(["evaluate", "rules.tw", "log.csv", "--update"]) == 0
    assert "Later data, from 1970-01-01T19:26:10Z" in capfd.readouterr().out
    assert ship()[0]["r1"]["probability"] == 1
    assert '# Why.\nrule r2 = 0: <"B">  # As typed.\n' in Path("rules.tw").read_text()


@pytest.mark.parametrize("by", ["time", "entity"])
def test_updating_on_the_same_log_measures_the_holdout_again(by, learn):
    learn("--holdout-by", by)
    before = Path("rules.tw").read_text()
    assert 20 <= figures()[0].support <= 40
    assert twlearn.update_figures("rules.tw", "log.csv").on == ("later" if by == "time" else "held_out")
    assert Path("rules.tw").read_text().replace("on=later", "on=held_out").split() == before.split()


@pytest.mark.parametrize("options", [["--targets", "log.csv"], ["--mask", "code"], ["--from", "2030-01-01"]])
def test_an_update_for_another_problem_is_refused(options):
    before = Path("rules.tw").read_text()
    assert main(["evaluate", "rules.tw", "log.csv", "--update", *options]) == 2
    assert Path("rules.tw").read_text() == before


def test_the_operating_point_survives_adding_removing_and_reordering(ship):
    text = Path("rules.tw").read_text()
    head, *rules = re.split(r"(?=@rank)", text)
    Path("rules.tw").write_text("".join([head, rules[3], rules[0], "rule mine = 0: <code=N>\n"]))
    assert list(ship()[0]) == ["r1", "mine"]
    updated = twlearn.update_figures("rules.tw", "log.csv")
    assert updated.evaluation.alerts.measures.predictions == 300
    assert alerting_rules(twdsl.load("rules.tw")) == [False, True, True]
    assert ship()[0]["mine"]["probability"] == 0


@pytest.mark.parametrize(
    ("options", "rules"),
    [("--top 0", []), ("--top 2", ["r1", "r2"]), ("--min-precision 0.9", ["r1"]), ("--min-precision 0", ["r1", "r2"])],
)
def test_compile_picks_another_operating_point(options, rules, ship):
    assert list(ship(*options.split())[0]) == rules


def test_an_unreachable_precision_names_the_highest(learn, capfd):
    learn(chosen=slice(1, None))
    assert main(["compile", "rules.tw", "-o", "rules.twb", "--min-precision", "0.9"]) == 2
    assert "the highest is 0.231, with --top 3" in capfd.readouterr().err


@pytest.mark.parametrize("options", [{"beats_chance": False}, {"chosen": slice(2, None)}])
def test_nothing_better_than_chance_alerts_no_one(options, learn, ship):
    assert "Found nothing better than chance" in learn(**options)
    alerts, err = ship()
    assert not alerts
    assert err.lower().count("no rule will alert") == 2


def test_a_rule_that_fails_on_the_holdout_is_said_to(learn):
    assert "nothing better than chance" not in learn()
    assert "nothing better than chance on the 36 held-out targets" in learn(chosen=slice(1, None))


def test_adjacent_windows_add_up(capfd):
    def counts(*options):
        assert main(["evaluate", "rules.tw", "log.csv", "--json", *options]) == 0
        point = json.loads(capfd.readouterr().out)["curve"][1]
        return [point[key] for key in ("targets", "targets_predicted", "false_predictions")]

    # The edge lies between an A and its failure.
    assert counts("--until", "50010") == counts("--from", "1970-01-01T13:53:30Z") == [60, 60, 40]
    assert counts() == [120, 120, 80]


def test_a_fingerprint_follows_meaning_and_not_spelling():
    def of(pattern, settings="features a, b entity x, y"):
        ruleset = twdsl.compile_text(f"time t {settings} rule r = {pattern}")
        return fingerprint(ruleset, ruleset.rules[0])

    plain = "1m: <a=[1,2], b=3>{2} | <a=4>"
    assert of(plain) == of('60: <?,"4"> | <b=3, a=[2,1]> | <3,[1,2]>', "entity y, x features b, a")
    others = [
        plain.replace(*change) for change in [("1m", "2m"), ("{2}", "{3}"), ("|", "*"), ("|", "."), ("=4", "!=4")]
    ]
    settings = [f"features a, b entity x, y {more}" for more in ("merge 0", "target <a=1>", "@source(mask=a)")]
    prints = [*map(of, [plain, *others, f"{plain} unless <a=5> within 1"]), *(of(plain, each) for each in settings)]
    assert len(set(prints)) == len(prints)
