from pathlib import Path

import pytest

import twdsl
import twruntime
from twcli.main import main

RULES = "time t\nfeatures code\nrule hot = 1m: <code=HOT>{2}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.tw").write_text(RULES)


def test_the_compiled_file_means_the_same_as_its_source(capsys):
    assert main(["compile", "rules.tw", "-o", "rules.twb"]) == 0
    assert twruntime.load("rules.twb") == twdsl.load("rules.tw")
    assert capsys.readouterr() == ("", "Wrote 1 rule to rules.twb\nWill alert: hot\n")


def test_an_error_has_its_place_and_leaves_the_old_output(capsys):
    Path("rules.tw").write_text(RULES.replace("{2}", "{0}"))
    Path("rules.twb").write_text("old")
    assert main(["compile", "rules.tw", "-o", "rules.twb"]) == 2
    assert capsys.readouterr().err.startswith("rules.tw:3:")
    assert Path("rules.twb").read_text() == "old"


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("rules.tw", "also an input"),
        ("./rules.tw", "also an input"),
        ("link.twb", "also an input"),
        (".", "is a folder"),
        ("missing/rules.twb", "there is no folder missing"),
    ],
)
def test_a_bad_output_path_is_refused(output, message, capsys):
    Path("link.twb").symlink_to("rules.tw")
    assert main(["compile", "rules.tw", "-o", output]) == 2
    assert message in capsys.readouterr().err
    assert Path("rules.tw").read_text() == RULES


@pytest.mark.parametrize(
    "pattern", ['<code="eth0 down">', "<code=A>{2} unless <code=A> within 1h", "<host=a> * <host=b>"]
)
def test_a_rule_that_cannot_fire_is_named(pattern, capsys):
    head = 'time t  entity host  features code, host\n@source(mask=[code])\nrule good = 1m: <code="# down">\n'
    Path("rules.tw").write_text(f"{head}rule bad = 1m: {pattern}\n")
    assert main(["compile", "rules.tw", "-o", "rules.twb"]) == 0
    assert "warning: bad cannot fire as written" in capsys.readouterr().err
