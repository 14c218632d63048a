import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import twdsl
import twruntime
from twcli.main import main

TIDY = "time t\nfeatures code, level\n#\tA\u00a0comment\u2028here.\nrule hot = 1m: <code=HOT>{2}\n"
UNTIDY = TIDY.replace(" = 1m: ", "=1m:")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tidy.tw").write_bytes(TIDY.encode())
    Path("untidy.tw").write_bytes(UNTIDY.encode())


def test_fmt_touches_only_what_it_can_improve(capsys):
    Path("broken.tw").write_text("rule  a = <")
    inode = Path("tidy.tw").stat().st_ino
    assert main(["fmt", "broken.tw", "missing.tw", "tidy.tw", "untidy.tw"]) == 2
    assert Path("untidy.tw").read_bytes() == TIDY.encode()
    assert Path("broken.tw").read_text() == "rule  a = <"
    assert Path("tidy.tw").stat().st_ino == inode
    said = capsys.readouterr().err
    assert "broken.tw:1:11" in said and "missing.tw: cannot read" in said and said.endswith("Formatted untidy.tw\n")


def test_fmt_check_writes_nothing_and_accepts_crlf():
    Path("crlf.tw").write_bytes(TIDY.replace("\n", "\r\n").encode())
    assert main(["fmt", "--check", "tidy.tw", "crlf.tw"]) == 0
    assert main(["fmt", "--check", "tidy.tw", "untidy.tw"]) == 1
    assert Path("untidy.tw").read_bytes() == UNTIDY.encode()


def test_a_compiled_file_is_shown_and_checked_but_not_formatted(capsysbinary):
    main(["compile", "tidy.tw", "-o", "a.twb", "--top", "1"])
    assert main(["show", "a.twb"]) == 0
    Path("shown.tw").write_bytes(capsysbinary.readouterr().out)
    main(["compile", "shown.tw", "-o", "b.twb"])
    assert main(["check", "a.twb"]) == 0
    assert main(["fmt", "a.twb"]) == 2
    assert b"timeweaver show" in capsysbinary.readouterr().err
    assert Path("a.twb").read_bytes() == Path("b.twb").read_bytes()


def test_show_says_when_no_text_gives_the_same_bytes(capsys):
    ruleset = twdsl.load("tidy.tw")
    rule = msgspec.structs.replace(ruleset.rules[0], comments=("x\nrule b = 1: <?,?>",))
    Path("a.twb").write_bytes(twruntime.dumps(msgspec.structs.replace(ruleset, rules=(rule,))))
    assert main(["show", "a.twb"]) == 0
    out, err = capsys.readouterr()
    assert len(twdsl.parse(out).rules) == 1 and "not compile to the same bytes" in err


def test_check_tells_errors_from_warnings(capsys):
    Path("a.tw").write_bytes(f"{TIDY}rule b = 1m: <cod=X>\nrule c = 1m: <code=HOT>{{3}}\n".encode())
    assert main(["check", "a.tw"]) == 1
    out, err = capsys.readouterr()
    assert "a.tw:5:15: error[unknown-feature]" in out and "a.tw:6:6: warning[subsumed-rule]" in out
    assert err == "a.tw: 1 error, 1 warning\n"
    assert main(["check", "tidy.tw", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == []
    assert main(["check", "missing.tw"]) == 2


def test_events_show_unseen_values_and_idle_rules(capsys):
    Path("events.csv").write_text("t,code,level\n1700000000,HOT,MJ\n1700000001,HOT,MJ\n1700000002,Link_Down,MN\n")
    Path("a.tw").write_bytes(f"{TIDY}rule b = 1m: <LINK_DWON,?>\nrule c = 1m: <code=[MJ,HOT], level=MJ>\n".encode())
    assert main(["check", "a.tw", "events.csv", "--json"]) == 1
    problems = json.loads(capsys.readouterr().out)
    places = [(each["name"], each["line"], each["column"]) for each in problems]
    assert places == [("never-fired", 5, 6), ("unseen-value", 5, 15), ("unseen-value", 6, 21)]
    assert [each["help"] for each in problems[1:]] == ["write `Link_Down` (1x)", "test `level`, which has this value"]
    Path("b.tw").write_text("time t features code rule all = 0: <?>")
    assert main(["check", "b.tw", "events.csv"]) == 0


def test_the_commands_import_nothing_heavy():
    Path("a.tw").write_bytes(f"@owner\n{TIDY}".encode())
    program = (
        "import sys; from twcli.main import main\n"
        "assert [main([command, 'a.tw']) for command in ('check', 'fmt', 'show')] == [0, 0, 0]\n"
        "assert not (heavy := {'numba', 'numpy', 'polars', 'pygls'} & set(sys.modules)), heavy"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_learned_ruleset_is_clean_and_its_compiled_file_comes_back(capsysbinary):
    assert main(["demo"]) == 0
    assert main(["check", "timeweaver-demo/rules.tw", "timeweaver-demo/alarms.csv"]) == 0
    assert main(["fmt", "--check", "timeweaver-demo/rules.tw"]) == 0
    capsysbinary.readouterr()
    main(["show", "timeweaver-demo/rules.twb"])
    shown = twdsl.compile_text(capsysbinary.readouterr().out.decode())
    assert twruntime.dumps(shown) == Path("timeweaver-demo/rules.twb").read_bytes()
