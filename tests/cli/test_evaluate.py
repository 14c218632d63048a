import json
from pathlib import Path

import pytest

import twdsl
from twcli.main import main
from twlearn.measuring.evaluation import evaluate

SETTINGS = "time t entity host features code target <code=FAIL> warning 2s monitoring 10s\n"
EVENTS = "t,host,code\n0,a,HOT\n8,a,FAIL\n100,b,WARM\n104,b,FAIL\n86400,b,WARM\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.tw").write_text(SETTINGS + "rule hot = 1m: <code=HOT>\nrule warm = 1m: <code=WARM>\n")
    Path("events.csv").write_text(EVENTS)


def test_the_table(capsys):
    assert main(["evaluate", "rules.tw", "events.csv"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "5 events, 2 targets",
        "",
        "hot = 1m: <code=HOT>",
        "warm = 1m: <code=WARM>",
        "",
        "------------ Rule alone -----------  -------- Rule and those above it ---------",
        "     Probability  Recall  Precision  Recall  Precision  First  Predicted  False  Alerting  Rule",
        "1.00 (0.21-1.00)   0.500      1.000   0.500      1.000  0.500          1      0       yes  hot",
        "0.50 (0.09-0.91)   0.500      0.500   1.000      0.667  1.000          2      1       yes  warm",
        f"{'':35}   1.000      0.400                 2      3            naive: every event",
        f"{'':35}   0.000      0.000                 0      2            naive: a target just happened",
        "Probability: the share of the rule's alerts that are true, with its 95% interval.",
        "Precision is reduced precision: false predictions close together count about once.",
        "First: recall of first failures, which follow no other target within the monitoring time.",
        "Predicted counts targets, and False counts false predictions. Alerting rules are those that page people.",
        "",
        "Area            0.833, not clearly better than chance",
        "Recall ceiling  1.000 (targets with any event in their prediction period)",
        "Lead time       median 6s, quartiles 5s and 7s, with all rules",
        "Alerts          3 from 2 rules (3.00 a day): recall 1.000, precision 0.667",
        "First failures  2 of the targets; alerts have recall 1.000",
        "Unsure          1 false prediction too near the end of the data to be sure of",
    ]


def test_json_is_what_the_python_api_gives_and_takes_a_targets_file(capsys):
    Path("targets.csv").write_text("t,host\n86405,b\n")
    assert main(["evaluate", "rules.tw", "events.csv", "--targets", "targets.csv", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [point["recall"] for point in result["curve"]] == [0, 1]
    assert result == evaluate(twdsl.load("rules.tw"), "events.csv", "targets.csv").to_dict()


def test_no_targets_is_a_warning_beside_clean_json(capsys):
    Path("events.csv").write_text(EVENTS.replace("FAIL", "Fail"))
    assert main(["evaluate", "rules.tw", "events.csv", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["curve"][0]["recall"] is None
    assert "warning: none of the 5 events passes the target <code=FAIL>" in err


def test_a_ruleset_without_rules_shows_the_naive_predictors(capsys):
    Path("rules.tw").write_text(SETTINGS)
    assert main(["evaluate", "rules.tw", "events.csv"]) == 0
    out = capsys.readouterr().out
    assert "There are no rules." in out
    assert "naive: every event" in out


def test_long_rules_and_markup_are_shown_as_written(capsys):
    pattern = "1m: " + " * ".join(['<code="[bold]:fire:[/bold]">'] * 20)
    Path("rules.tw").write_text(f"{SETTINGS}rule long = {pattern}\n")
    assert main(["evaluate", "rules.tw", "events.csv"]) == 0
    assert f"long = {pattern}" in capsys.readouterr().out.splitlines()
