import io
import json
import select
import signal
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest
from msgspec.structs import replace

from twruntime import checksum, dumps, load
from twruntime.figures import fingerprint
from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset
from twruntime.reading.lines import MAX_LINE_BYTES, line_batches
from twruntime.running.rejects import Rejects
from twruntime.source import Reading
from twruntime.twrun import main

HOT = Rule("hot", Pattern(0, (Group((Member((Condition("code", ("HOT",)),)),)),)))
FIGURES = "probability", "probability_low", "probability_high", "support", "lead_time_seconds"
# As on an edge host, where numba is not installed.
EDGE = "import sys; sys.modules['numba'] = None; from twruntime.twrun import main; sys.exit(main())"


def line(time, host="a", code="HOT"):
    return json.dumps({"t": time, "host": host, "code": code}).encode() + b"\n"


@pytest.fixture
def rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "rules.twb"
    path.write_bytes(dumps(Ruleset("t", ("code",), ("host",), monitoring=60_000_000, rules=(HOT,))))
    return path


@pytest.fixture
def run(rules, capfd):
    def run(log, *options):
        rules.with_name("log").write_bytes(log)
        status = main(["rules.twb", *options, "log"])
        out, err = capfd.readouterr()
        return status, [json.loads(text) for text in out.splitlines()], err

    return run


@pytest.fixture
def live(rules):
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", EDGE, rules], stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdin.write(line(0))
        process.stdin.flush()
        try:
            assert select.select([process.stdout], [], [], 60)[0], "no alert came while the pipe was open"
            assert json.loads(process.stdout.readline())["row"] == 1
            yield process
        finally:
            process.kill()


def test_alerts_are_written_as_json_lines(run):
    status, [alert], err = run(line(0, code="OK") + b"\n" + line(1.5) + line(2))
    expected = {"row": 2, "time": "1970-01-01T00:00:01.500000Z", "entity": "a", "rule": "hot"} | dict.fromkeys(FIGURES)
    assert (status, err) == (0, "")
    assert expected.items() <= alert.items()


def test_every_firing_is_written_on_request(run):
    log = b"\xef\xbb\xbf" + line(1).replace(b"\n", b"\r\n") + line(2).rstrip()
    assert [firing["row"] for firing in run(log, "--every-firing")[1]] == [1, 2]


def test_bad_lines_are_reported_and_counted_as_rows(run):
    log = (
        line(5) + line(9) * 2 + b"\n{oops\n" + line("noon") + line(4) + line(6, host=None) + b"[1]\n\xff\n" + line(100)
    )
    status, alerts, err = run(log)
    assert (status, [alert["row"] for alert in alerts]) == (0, [1, 10])
    assert [text.split(": ")[1] for text in err.splitlines()] == [*(f"log:{n}" for n in (5, 6, 8, 9, 10, 7)), "log"]
    assert "skipped 6 of 10 rows: 4 unreadable, 1 without an entity, 1 late" in err


def test_a_log_without_a_usable_line_fails_without_flooding(run):
    status, alerts, err = run(line("noon") * 500)
    assert (status, alerts, len(err.splitlines())) == (2, [], 11)


def test_reports_resume_after_a_minute():
    reports = []
    rejects = Rejects(reports.append, None, iter([0] * 12 + [59, 60, 61]).__next__)
    for number in range(1, 16):
        rejects.add("unreadable", "log", 1, b"", str(number))
    assert [int(report.split()[1]) for report in reports] == [*range(1, 11), 14]


def test_a_feature_that_no_event_had_is_named(run):
    status, _, err = run(b'{"t": 1, "host": "a", "kode": "HOT"}')
    assert status == 2
    assert "the rules test 'code', which no event had" in err


def test_an_endless_line_is_refused_in_bounded_memory(run):
    log = b"x" * (2 * MAX_LINE_BYTES) + b"\n" + line(1)
    assert len(next(line_batches(io.BytesIO(log)))[0]) < 1.1 * MAX_LINE_BYTES
    _, alerts, err = run(log)
    assert alerts[0]["row"] == 2
    assert "log:1: the line is longer than the limit" in err


def test_output_is_appended_and_never_to_an_input(run, rules):
    for _ in range(2):
        assert run(line(1), "-o", "alerts") == (0, [], "")
    assert len(rules.with_name("alerts").read_bytes().splitlines()) == 2
    for name in ("log", "rules.twb"):
        assert run(line(1), "--output", name) == (
            2,
            [],
            f"twrun: {name}: the output is also an input; name another file\n",
        )


def test_alerts_need_a_monitoring_time_but_firings_do_not(run, rules):
    rules.write_bytes(dumps(Ruleset("t", ("code",), ("host",), rules=(HOT,))))
    status, _, err = run(line(1))
    assert status == 2
    assert "monitoring time" in err
    assert len(run(line(1), "--every-firing")[1]) == 1


def test_a_damaged_ruleset_is_refused(run, rules):
    rules.write_bytes(rules.read_bytes()[:-5])
    status, _, err = run(line(1))
    assert status == 2
    assert "rules.twb" in err


def test_a_missing_log_is_named(rules, capfd):
    assert main(["rules.twb", "nowhere"]) == 2
    assert "nowhere: No such file" in capfd.readouterr().err


def test_ctrl_c_ends_quietly(live):
    live.send_signal(signal.SIGINT)
    assert (live.wait(60), live.stderr.read()) == (130, b"")


def test_a_closed_pipe_ends_quietly(live):
    live.stdout.close()
    live.stdin.write(line(1000))
    live.stdin.flush()
    assert (live.wait(60), live.stderr.read()) == (0, b"")


def test_version(capfd):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capfd.readouterr().out == f"twrun {version('timeweaver-rules')}\n"


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["log", "rules.twb"], "the rules come before the events: `twrun rules.twb log`"),
        (["my rules.tw", "log"], "`timeweaver compile 'my rules.tw' -o 'my rules.twb'`"),
        (["rules.twb", "log.zip"], "log.zip: twrun reads lines of text, and this is a zip archive"),
        (["rules.twb", "log", "--state", "log"], "the state needs a folder"),
        (["log"], "not a compiled ruleset"),
        (["rules.twb", "*.csv", "--follow"], "*.csv: no file matches"),
        (["rules.twb", "log", "-o", "nowhere/out"], "there is no folder nowhere"),
        (["rules.twb", "log", "--zone", "Paris"], "there is no time zone 'Paris'"),
    ],
)
def test_slips_on_the_command_line_get_a_hint(rules, capfd, arguments, hint):
    rules.with_name("log").write_bytes(line(1))
    with zipfile.ZipFile("log.zip", "w") as archive:
        archive.write("log")
    rules.with_name("my rules.tw").write_text("time t")
    assert main(arguments) == 2
    assert hint in capfd.readouterr().err


def test_options_override_the_recorded_reading(run, rules):
    rules.write_bytes(dumps(Reading(time_unit="ms").recorded_in(load(rules))))
    options = "--pattern", r"(?P<t>.*) on (?P<host>\w+): (?P<code>\w+)", "--time-format", "%d|%m|%Y %H"
    _, [alert], _ = run(b"02|01|2024 12 on a: HOT\n", *options, "--zone", "Europe/Paris")
    assert (alert["time"], alert["ruleset"]) == ("2024-01-02T11:00:00Z", checksum(load(rules)))


def test_an_override_that_voids_figures_says_so(run, rules):
    ruleset = load(rules)
    measured = {"on": "later", "support": "7", "fingerprint": fingerprint(ruleset, HOT)}
    rules.write_bytes(dumps(replace(ruleset, rules=(replace(HOT, annotations={"measured": measured}),))))
    _, [alert], err = run(line(1), "--zone", "UTC")
    assert (alert["support"], err) == (7, "")
    _, [alert], err = run(line(1), "--drop-duplicates")
    assert alert["support"] is None
    assert "the figures of 1 of the rules are left out" in err


def test_an_empty_mask_is_refused(rules, capfd):
    with pytest.raises(SystemExit):
        main(["rules.twb", "--mask", ""])
    assert "only in its @source" in capfd.readouterr().err


def test_a_replay_comes_out_in_order_of_time(run, monkeypatch):
    log = line(0, "quiet") + b"".join(line(100 * moment, "busy") for moment in range(1, 30))
    assert [alert["row"] for alert in run(log)[1]] == list(range(1, 31))
    monkeypatch.setattr("twruntime.running.sorting.MOST_SORTED", 4)
    rows = [alert["row"] for alert in run(log)[1]]
    assert rows[0] == 2 and sorted(rows) == list(range(1, 31))
