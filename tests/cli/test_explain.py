from pathlib import Path

import pytest

from twcli.main import main

RULES = """time t  entity host  features code  target <X>  warning 10s  monitoring 100s
@operating_point(rules=1)
rule open = 1m: <HOT> * !<COOL> * <ERROR>
rule noisy = 0: <NOISE>
"""
EVENTS = "t,host,code\n20,a,ERROR\n0,a,HOT\n5,b,HOT\n6,b,COOL\n7,b,ERROR\n50,a,X\n60,b,X\n70,c,X\n40,d,NOISE\n80,d,X\n"


@pytest.fixture
def explain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("rules.tw").write_text(RULES)
    Path("a.csv").write_text(EVENTS)

    def run(options, status=0):
        assert main(["explain", "rules.tw", *options.split()]) == status
        return capsys.readouterr()[bool(status)]

    return run


def test_a_rule_in_english(explain):
    assert explain("--rule noisy") == "noisy\n  An event where code is NOISE.\n"


def test_the_events_of_a_firing(explain):
    out = explain("a.csv --row 1")
    assert out.startswith("1 rule of 2 fired on a at\n")
    assert out.endswith("    row 2  1970-01-01T00:00:00Z  code=HOT\n    row 1  1970-01-01T00:00:20Z  code=ERROR\n")


def test_why_no_rule_fired(explain):
    out = explain("a.csv --row 5")
    assert "Stopped by:\n    row 4  1970-01-01T00:00:06Z  code=COOL\n" in out
    assert "A match ends with an event where code is NOISE, which this is not." in out


def test_missed_targets(explain):
    heading, forbidden, silent, muted = explain("a.csv --missed").split("\n\n")
    assert heading == "Missed 3 of 4 targets."
    assert forbidden.startswith("Target on b at 1970-01-01T00:01:00Z\n  Closest rule: open") and "row 4" in forbidden
    assert "no events at all" in silent
    assert "below the operating point" in muted


def test_choosing_targets(explain):
    assert explain("a.csv --missed --limit 1").count("Target on") == 1
    assert explain("a.csv --missed --on c").startswith("Missed 1 of 1 target.\n\nTarget on c")
    assert "Predicted by: open" in explain("a.csv --missed --at 1970-01-01T00:00:50Z")
    Path("targets.csv").write_text("t,host\n25,a\n30,unheard\n")
    out = explain("a.csv --missed --targets targets.csv")
    assert "5 seconds too late" in out and "Target on unheard" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rule opn", "did you mean 'open'"),
        ("a.csv", "--row N"),
        ("--missed", "need files of events"),
        ("a.csv --row 1 --on a", "--on goes with --missed"),
        ("a.csv --row 0", "rows 1 to 10"),
        (f"a.csv --row {10**30}", "rows 1 to 10"),
        ("a.csv --missed --on z", "has no targets"),
        ("a.csv --missed --at 52", "the nearest is at 1970-01-01T00:00:50Z"),
        ("a.csv --missed --limit -1", "0 or more"),
    ],
)
def test_bad_requests(explain, options, message):
    assert message in explain(options, status=2)
