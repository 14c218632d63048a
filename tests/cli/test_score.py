import csv
import io
import json
import sys
from pathlib import Path

import pytest

from twcli.main import main

RULES = "time t entity host features code\nrule twice = 1m: <code=HOT>{2}\nrule once = 0: <code=HOT>\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.tw").write_text(RULES)


def write_hot_event(host):
    Path("a.jsonl").write_text(json.dumps({"t": 1, "host": host, "code": "HOT"}) + "\n")


@pytest.mark.parametrize("rules", ["rules.tw", "rules.twb"])
def test_rows_count_across_files_and_skipped_rows_are_reported(rules, capsys):
    main(["compile", "rules.tw", "-o", "rules.twb"])
    capsys.readouterr()
    Path("a.csv").write_text("t,host,code\n1700000000,s1,HOT\n1700000001,,HOT\n")
    Path("b.csv").write_text("t,host,code\n1700000030,s1,HOT\n")
    assert main(["score", rules, "a.csv", "b.csv"]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines() == [
        "row,time,entity,rule",
        "1,2023-11-14T22:13:20Z,s1,once",
        "3,2023-11-14T22:13:50Z,s1,twice",
        "3,2023-11-14T22:13:50Z,s1,once",
    ]
    assert err.startswith("warning: ")
    assert len(err.splitlines()) == 1


def test_without_firings_only_the_header_is_written(capsys):
    Path("a.csv").write_text("t,host,code\n1,s1,COLD\n")
    assert main(["score", "rules.tw", "a.csv"]) == 0
    assert capsys.readouterr().out == "row,time,entity,rule\n"


@pytest.mark.parametrize(
    ("host", "prefix"),
    [(host, "'") for host in ("=1+1", "+A1", "@SUM(A1)", "-A1", "-1+1")]
    + [(host, "") for host in ("-1", "-1.5", "-", "a=b", 'a,"b"\nc', "東京")],
)
def test_only_a_name_that_a_spreadsheet_would_run_gets_an_apostrophe(host, prefix, capsys):
    write_hot_event(host)
    assert main(["score", "rules.tw", "a.jsonl"]) == 0
    assert [row["entity"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))] == [prefix + host]


def test_a_rule_name_is_guarded_too(capsys):
    Path("rules.tw").write_text(RULES.replace("once", "-A1"))
    write_hot_event("s1")
    assert main(["score", "rules.tw", "a.jsonl"]) == 0
    assert capsys.readouterr().out.endswith(",s1,'-A1\n")


def test_a_terminal_is_sent_no_escapes(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_hot_event("s\x1b[2J")
    assert main(["score", "rules.tw", "a.jsonl"]) == 0
    assert capsys.readouterr().out.endswith(",s\\u001b[2J,once\n")
