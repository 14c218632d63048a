import json
import re
import shlex
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
    monkeypatch.setattr("twcli.commands.learn.progress", lambda description: nullcontext(interrupt_the_search))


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
def test_the_suggested_command_runs_as_printed(format, capsys):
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


def follow(files, capsys, options=()):
    """Do what `inspect` says until it has no more advice, and return its `learn` commands, which have all exited 0."""
    status = main(["inspect", *files, *options])
    shown = "".join(capsys.readouterr())
    if "unpack it with `tar -xf`" in shown:
        subprocess.run(["tar", "-xf", *files], check=True)
        return follow([str(path) for path in Path().glob("*/*.csv")], capsys)
    if side := re.search(r"give (--attributes .*)", shown):
        option = shlex.split(side[1])
        return follow([file for file in files if file not in option], capsys, [*options, *option])
    commands = [shlex.split(line) for line in re.findall(r"^  timeweaver (learn .*)", shown, re.MULTILINE)]
    assert len(commands) == (status == 0), shown
    for command in commands:
        assert main(command) == 0, capsys.readouterr().err
        capsys.readouterr()
    if offer := re.search(r"(?:^  |try )(--(?:pattern|entity) .*)", shown, re.MULTILINE):
        commands += follow(files, capsys, shlex.split(offer[1]))
    return commands


def option_of(command, flag):
    return command[command.index(flag) + 1]


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 60, 3_600, 10**5, 10**7]), *[st.sampled_from("ab")] * 2), max_size=12),
    st.sampled_from([[], ["--target", "<code=a>"], ["--targets", "few.csv"]]),
)
def test_the_command_runs_however_few_the_targets(capsys, rows, target):
    lines = [f"{time},{host},{code}" for time, host, code in [(0, "a", "a"), (60, "a", "b"), *rows]]
    Path("few.csv").write_text("\n".join(["time,host,code", *lines]))
    assert follow(["few.csv"], capsys, ["--entity", "host", *target])


def test_targets_that_cannot_be_held_out_are_all_learned_from(capsys):
    Path("a.csv").write_text("time,code\n0,ok\n60,ok\n120,FAIL\n")
    [command] = follow(["a.csv"], capsys)
    assert option_of(command, "--holdout") == "0"


def test_a_file_without_times_is_offered_as_attributes(capsys):
    write_log("events.csv", "2024-03-01 {clock},{host},{message}")
    Path("events.csv").write_text("time,host,message\n" + Path("events.csv").read_text())
    Path("my hosts.csv").write_text("host,model\nh0,a\nh1,a\nh2,b\n")
    [command] = follow(["events.csv", "my hosts.csv"], capsys)
    assert (option_of(command, "--attributes"), option_of(command, "--features")) == ("my hosts.csv", "message,model")


def test_entities_with_few_events_get_a_coarser_pattern(capsys):
    lines = (f"{1_700_000_000 + 60 * n} eu-h{n % 3}-node{n // 9} {'up' if n % 25 else 'down'}\n" for n in range(300))
    Path("raw.log").write_text("".join(lines))
    _, coarser = follow(["raw.log"], capsys)
    found = re.match(option_of(coarser, "--pattern"), "2024-03-01T10:00:00 eu-h1-node7 link 7 up")
    assert (found["host"], found["message"]) == ("eu-h1", "link 7 up")


PUBLISHED = [
    "azure_pdm/*.csv",
    "bgl_fatal/Best*.xz",
    "bgl_fatal/Undet*.xz",
    "bgl_fatal/*.xz",
    "cern_psb_alarms/*.zip",
    "hbm_errors/*.csv",
    "huawei_alarms/18V*.tar.gz",
    "huawei_alarms/24V*.tar.gz",
    "huawei_alarms/25V*.tar.gz",
    "lanl_failures/*.xz",
]


@pytest.mark.parametrize("files", PUBLISHED)
def test_following_inspect_leads_to_a_command_that_runs(files, shared, capsys):
    commands = follow(sorted(map(str, (shared / "data").glob(files))), capsys)
    assert commands
    assert not any("--holdout" in command for command in commands)
