import json
import shlex
from contextlib import nullcontext
from pathlib import Path

import pytest

import twdsl
from twcli.main import main
from twruntime.source import Reading

LINES = {
    "syslog": "Mar  1 {clock} {host} net[{row}]: {message}",
    "rfc5424": "<34>1 2024-03-01T{clock}Z {host} net {row} - - {message}",
    "journald": '{{"__REALTIME_TIMESTAMP":"17000{row:03}00000000","_HOSTNAME":"{host}","MESSAGE":"{message}"}}',
    None: '{{"the time":"2024-03-01 {clock}","-host":"{host}","it\'s $HOME":"{message}"}}',
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_log(name, line):
    lines = (
        line.format(
            row=row,
            clock=f"{row // 60:02}:{row % 60:02}:00",
            host=f"h{row % 3}",
            message=f"link {row} {'up' if row % 25 else 'down'}",
        )
        for row in range(300)
    )
    Path(name).write_text("\n".join(lines))


def interrupt_the_search(stage, done):
    if stage == "searching":
        raise KeyboardInterrupt


@pytest.mark.parametrize("format", LINES)
def test_the_suggested_command_runs_as_printed(format, capsys, monkeypatch):
    monkeypatch.setattr("twcli.commands.learn.progress", lambda description: nullcontext(interrupt_the_search))
    write_log("my log (1)", LINES[format])
    Path("rules.tw").write_text("mine")
    assert main(["inspect", "my log (1)"]) == 0
    program, *arguments = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert (program, main(arguments)) == ("timeweaver", 0)
    ruleset = twdsl.load("rules2.tw")
    assert Reading.of(ruleset).format == format
    assert (ruleset.target[0].values, len(ruleset.entity)) == (("link # down",), 1)
    assert Path("rules.tw").read_text() == "mine"


def test_a_target_adds_ceilings_and_bursts(capsys):
    write_log("log", LINES["rfc5424"])
    command = ["inspect", "log", "--target", '<message="link # down">']
    assert main(command) == 0
    shown = capsys.readouterr().out
    assert "of the 12 targets" in shown
    assert "Bursts: 12 target rows" in shown
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["span"] == ["2024-03-01T00:00:00Z", "2024-03-01T04:59:00Z"]


@pytest.mark.parametrize(
    ("options", "time"),
    [
        ([], "2024-02-01T09:00:00Z"),
        (["--zone", "UTC"], "2024-02-01T10:00:00Z"),
        (["--date-order", "MDY"], "2024-01-02T09:00:00Z"),
    ],
)
def test_reading_options_override_the_ruleset(options, time, capsys):
    Path("r.tw").write_text(
        "time t features code\n@source(zone=Europe/Paris, date_order=dmy)\nmerge 0\nrule any = 0: <?>"
    )
    Path("a.csv").write_text("t,code\n01/02/2024 10:00,A\nsoon,A\n")
    assert main(["score", "r.tw", "a.csv", "--skip-bad-rows", *options]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == [f'1,{time},"",any']


@pytest.mark.parametrize(
    "start",
    [
        "2005-06-05-01.55.{:02}.697467",
        "2024-03-01 10:00:{:02},250",
        "[2024-03-01 10:00:{:02}]",
        "11178385{:02}",
        "INFO 2024-03-01T10:00:{:02}Z",
        "14 Mar 2024  10:00:{:02}",
        "3/14/2024 9:05:{:02} PM",
    ],
)
def test_the_pattern_offered_for_a_raw_log_reads_it(start, capsys):
    Path("raw.log").write_text("".join(f"{start.format(n)} node{n % 2} FATAL {'ab'[n % 3 > 0]}\n" for n in range(60)))
    assert main(["inspect", "raw.log"]) == 2
    option = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert main(["inspect", "raw.log", "--json", *option]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["time"], found["entity"], found["entities"]) == ("time", ["host"], 2)
