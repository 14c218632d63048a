import argparse
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import twdsl
import twruntime
from twcli.commands import score
from twcli.display import say
from twcli.main import NAMES, command_parser, main
from twcli.progress import progress
from twruntime.arguments import duration


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.tw").write_text("time t features code rule any = 0: <?>")


@pytest.mark.parametrize("arguments", [["--help"], ["learn", "--help"], ["compile", "rules.tw", "-o", "rules.twb"]])
def test_light_commands_load_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "twcli", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "twcli.main" in imported
    assert not imported & {"numba", "numpy", "polars"}


@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        (["--version"], 0, r"timeweaver \d+\.\d+"),
        (["--help"], 0, r"(?s)demo.*learn.*compile.*evaluate.*score.*twrun"),
        ([], 2, "COMMAND"),
        (["score", "rules.tw"], 2, "EVENTS"),
        (["score", "--help"], 0, r"^usage: timeweaver score RULES EVENTS... \[options\]\n"),
        (["evalute"], 2, "did you mean evaluate"),
        (["run", "rules.twb"], 2, "twrun"),
        (["score", "rules.tw", "a.csv", "--zon=UTC"], 2, "no option --zon; did you mean --zone"),
        (["evaluate", "rules.tw", "a.csv", "--target", "<A>"], 2, "no option --target;"),
        (["evaluate", "rules.tw", "a.csv", "--targets", "<A>"], 2, "this takes a file"),
        (["compile", "rules.tw", "rules.twb"], 2, "too many arguments: rules.twb"),
    ],
)
def test_usage(arguments, status, shown, capsys):
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    assert caught.value.code == status
    assert re.search(shown, "".join(capsys.readouterr()))


@pytest.mark.parametrize("arguments", [["score", "missing.x", "a.csv"], ["score", "rules.tw", "missing.x"]])
def test_a_missing_file_is_one_line(arguments, capsys):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "missing.x" in err


def test_ctrl_c_ends_quietly(monkeypatch, capsys):
    def interrupted(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(score, "run", interrupted)
    assert main(["score", "rules.tw", "a.csv"]) == 130
    assert capsys.readouterr() == ("", "")


def test_a_reader_that_leaves_early_ends_the_command_quietly():
    Path("a.csv").write_text("t,code\n" + "1,A\n" * 50_000)
    command = [sys.executable, "-m", "twcli", "score", "rules.tw", "a.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert [line for line in process.stderr if not line.startswith(b"Compiling")] == []
        assert process.wait() == 141


@pytest.mark.parametrize("inputs", ["b.csv a.csv", "*.csv", "b.csv --targets a.csv", "b.csv --attributes a.csv"])
def test_an_output_may_not_replace_an_input(inputs, capsys):
    Path("a.csv").write_text("precious")
    assert main(["review", "rules.tw", *inputs.split(), "-o", "a.csv"]) == 2
    assert "also an input" in capsys.readouterr().err
    assert Path("a.csv").read_text() == "precious"


def test_an_output_is_named_after_the_ruleset_and_replaces_an_old_one():
    Path("rules.twb").write_text("old")
    assert main(["compile", "rules.tw"]) == 0
    assert twruntime.load("rules.twb") == twdsl.load("rules.tw")


def test_options_may_stand_between_files(capfd):
    Path("a.csv").write_text("t,code\n1,A\n")
    assert main(["score", "rules.tw", "a.csv", "--zone", "UTC", "a.csv"]) == 0
    assert capfd.readouterr().out.count(",any\n") == 2


@pytest.mark.parametrize("command", ["score", "evaluate", "review", "explain --row 1", "simplify"])
def test_swapped_files_are_named(command, capsys):
    Path("a.csv").write_text("t,code\n1,A\n")
    assert main([*command.split(), "a.csv", "rules.tw"]) == 2
    assert re.fullmatch(".*; RULES comes first.*\n", capsys.readouterr().err)


def test_check_takes_several_rulesets(capsys):
    Path("bad.tw").write_text("time t features code rule any = 0: <cod=A>")
    assert main(["check", "rules.tw", "bad.tw"]) == 1
    assert capsys.readouterr().err == "rules.tw: no problems\nbad.tw: 1 error, 0 warnings\n"


def test_an_option_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for name in NAMES:
        for action in command_parser(name)._actions:
            assert action.help, (name, action.dest)
            for option in action.option_strings:
                kinds[option].add(action.metavar)
    # `-o` shows the suffix of its file, and `--from` is where to start: at a time, or with a ruleset.
    assert {option for option, each in kinds.items() if len(each) > 1} == {"-o", "--output", "--from"}


def test_a_duration_argument():
    assert duration("1.5m") == 90_000_000
    with pytest.raises(argparse.ArgumentTypeError, match="such as 90s"):
        duration("soon")


def test_messages_spell_out_terminal_escapes(capsys):
    say("a\x1b[2J\x9b\rb\nc")
    assert capsys.readouterr().err == "a\\u001b[2J\\u009b\\u000db\nc\n"


def test_progress_off_a_terminal_is_a_line_per_stage(capsys):
    with progress("Learning") as report:
        for step in range(1_000):
            report("search" if step < 900 else "select", step / 1_000)
    assert capsys.readouterr() == ("", "Learning: search (0%)\nLearning: select (90%)\n")


def test_progress_on_a_terminal_takes_no_markup(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress("[/bold]") as report:
        report("search", 0.5)
    out, err = capsys.readouterr()
    assert out == ""
    assert "[/bold]: search" in err
    assert "50%" in err


@pytest.mark.parametrize(
    ("command", "output", "advice"),
    [
        ("compile rules.tw", "other.TW", "name a .twb file"),
        ("review rules.tw a.csv", "other.tw", "writes no ruleset"),
        ("review rules.tw a.csv", "other.twb", "writes no ruleset"),
        ("simplify rules.tw a.csv", "other.twb", "name a .tw file"),
        ("learn a.csv", "other.twb", "name a .tw file"),
        ("distill a.csv --alerts b.csv --time t --features code", "other.twb", "name a .tw file"),
    ],
)
def test_a_ruleset_is_not_replaced_by_another_kind_of_file(command, output, advice, capsys):
    Path(output).write_text("precious")
    assert main([*command.split(), "-o", output]) == 2
    assert advice in capsys.readouterr().err
    assert Path(output).read_text() == "precious"
