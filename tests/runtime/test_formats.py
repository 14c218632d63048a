import csv
import gzip
import io
import json
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twruntime import Monitor, RulesetError, dumps
from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset
from twruntime.reading import duplicates
from twruntime.reading.layouts import Layout
from twruntime.reading.masking import _mask_words, mask
from twruntime.reading.rawlogs import LineParser
from twruntime.source import Reading
from twruntime.twrun import main
from twruntime.validation import validate

DOWN = Rule("down", Pattern(0, (Group((Member((Condition("message", ("link # down",)),)),)),)))
TABLE = "time,host,message\n2024-03-01 12:00,é,up\n\n,,\n2024-03-14 21:05,é,link eth0 down\n"
FIRING = {"row": 2, "time": "2024-03-14T21:05:00Z", "entity": "é", "rule": "down"}
SYSLOG = "Mar  1 12:00:00 é net: up\n\n<30>Mar 14 21:05:00 é net[7]: link eth0 down\n"
OBJECTS = '{"Time":1,"HOST":"é"}\n{"Time":"2024-03-14T21:05Z","HOST":"é"," message":%s}'


def ruleset(**reading):
    rules = Ruleset("time", ("message",), ("host",), rules=(DOWN,))
    return Reading(mask=("message",), **reading).recorded_in(rules)


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(log, *options, **reading):
        (tmp_path / "rules.twb").write_bytes(dumps(ruleset(**reading)))
        (tmp_path / "log").write_bytes(log if isinstance(log, bytes) else log.encode())
        status = main(["rules.twb", "log", "--every-firing", *options])
        out, err = capfd.readouterr()
        return status, [{key: json.loads(text)[key] for key in FIRING} for text in out.splitlines()], err

    return run


@pytest.mark.parametrize("reading", [{"year": 2024}, {"format": "syslog", "year": 2024}])
@pytest.mark.parametrize(
    "log",
    [
        *(TABLE.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        *(TABLE.replace(",", separator) for separator in ";\t|"),
        *(TABLE.replace("\n", end) for end in ("\r\n", "\r")),
        "sep=;\n" + TABLE.replace(",", ";"),
        "Alarms, by time\n\n" + TABLE.replace("host", " HOST "),
        TABLE.replace(",up", ',"u,""\n\np"'),
        TABLE.replace("2024-03-01", "1/3/2024").replace("2024-03-14", "14/3/2024"),
        gzip.compress(TABLE.replace("2024-03-01", "3/1/24").replace("2024-03-14", "3/14/24").encode(), mtime=0),
        lzma.compress(TABLE.encode()),
        OBJECTS % '"link 7 down"',
        SYSLOG,
        *(text.replace("é", "e\u0301") for text in (TABLE, SYSLOG, OBJECTS % '"link 7 down"')),
    ],
)
def test_every_way_of_saving_fires_alike(run, log, reading):
    assert run(log, **reading) == (0, [FIRING], "")


@pytest.mark.parametrize(
    ("log", "reading"),
    [
        ("é|1|up\né|1710450300|link 1 down", {"pattern": r"(?<host>.)\|(?P<time>\d+)\|(?<message>.*)"}),
        ("é|1|up\ne\u0301|1710450300|link 1 down", {"pattern": r"(?<host>é)\|(?P<time>\d+)\|(?<message>.*)"}),
        (OBJECTS % list(b"link 1 down"), {"format": "journald"}),
        (
            '<1>1 2024-03-01T12:00:00Z é - - - -\n<1>1 2024-03-14T21:05:00Z é a 1 - [x y="\\]\\""] link 1 down',
            {"format": "rfc5424"},
        ),
    ],
)
def test_raw_logs_are_read_as_the_ruleset_says(run, log, reading):
    assert run(log, **reading) == (0, [FIRING], "")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (TABLE.replace("message", "text"), "log:1: there is no column 'message'"),
        (TABLE.replace("2024-03-01", "1/3/2024"), "log:2: cannot tell day from month"),
        (gzip.compress(TABLE.encode(), mtime=0)[:30], "log: cannot read on"),
        ("2024-03-01 12:00:00 a up\n", "log: no header names the column 'time'; this looks like a raw log"),
        (TABLE.replace(",up", ',"up'), "log:2: a quote opens here"),
    ],
)
def test_an_unusable_file_is_an_error_with_its_place(run, log, message):
    status, _, err = run(log)
    assert status == 2
    assert message in err


def test_duplicates_keep_their_row_numbers(run):
    log = "time,host,message,n\n" + "".join(f"1,a,link 1 down,{n}\n" for n in (1, 2, 1, 3))
    assert [firing["row"] for firing in run(log, drop_duplicates=True)[1]] == [1, 2, 4]


def test_a_copy_is_found_while_its_entity_is_idle(monkeypatch):
    monkeypatch.setattr(duplicates, "LATEST_ROWS", 5)
    finder = duplicates.Duplicates(log := bytearray())
    assert not finder.repeats({"n": "idle"}, "a", 0)
    assert not any(finder.repeats({"n": n}, "b", n * 60_000_000) for n in range(1_000))
    assert duplicates.Duplicates(log).repeats({"n": "idle"}, "a", 0)
    assert len(log) < 300


def test_attributes_come_from_a_side_table(run, tmp_path):
    (tmp_path / "side").write_text("Host;message\na;link 1 down\n")
    status, firings, _ = run("time,host\n1,b\n2,a\n", "--attributes", "side", attributes=("message",))
    assert (status, [firing["row"] for firing in firings]) == (0, [2])


@pytest.mark.parametrize("value", ["Link # down", "link # down.", "\uff4cink # down"])
def test_a_value_that_nearly_matches_is_named_once(run, value):
    assert run("time,host,message\n" + f"1,a,{value}\n" * 3)[2].count(repr(value)) == 1


@pytest.mark.parametrize("lines", [[b"title", b"time;host"], [b'{"time": 1}'], [b"Mar  1 12:00:00 a b: c"]])
def test_no_more_is_read_than_tells_the_format(lines):
    layout = Layout("log", ("time", "host"), Reading())
    for line in lines:
        layout.take([line])
    assert layout.take([b"later"]) == (len(lines) + 1, [b"later"])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(*[st.text('a,"\n ').map("x{}".format)] * 2)))
def test_rows_are_split_as_by_the_csv_module(rows):
    text = io.StringIO()
    csv.writer(text).writerows([("a", "b"), *rows])
    records = Layout("log", ("a", "b"), Reading()).records(iter([text.getvalue().encode().split(b"\n")]))
    assert [(record["a"], record["b"]) for _, record in records] == rows


def test_syslog_has_named_columns():
    assert LineParser(Reading(format="syslog"))("<30>2024-03-14T21:05:00+01:00 a sshd[7]: b: c") == {
        **{"time": "2024-03-14T21:05:00+01:00", "host": "a", "program": "sshd", "pid": "7", "message": "b: c"},
        **{"facility": "daemon", "severity": "info"},
    }


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("Mar  1 12:00:00 2019 a sshd: b", ("Mar  1 12:00:00 2019", "a", "sshd", "b")),
        ("Mar  1 12:00:00 2019 sshd[1]: b c", ("Mar  1 12:00:00", "2019", "sshd", "b c")),
        ("Mar  1 12:00:00 2019 sshd: b c", ("Mar  1 12:00:00", "2019", "sshd", "b c")),
        ("Mar  1 12:00:00 a sshd[1]:b", ("Mar  1 12:00:00", "a", "sshd", "b")),
        ("Mar  1 12:00:00 a last message repeated", ("Mar  1 12:00:00", "a", None, "last message repeated")),
    ],
)
def test_syslog_as_devices_write_it(line, cells):
    record = LineParser(Reading(format="syslog"))(line)
    assert (record["time"], record["host"], record["program"], record["message"]) == cells


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("afz019#/\\:.@- =,"))
def test_masking_twice_or_from_memory_changes_nothing(text):
    assert mask(mask(text)) == mask(text) == _mask_words(text)


def test_a_monitor_applies_masks_and_time_settings():
    monitor = Monitor(ruleset(zone="Europe/Paris"), compiled=False)
    [firing] = monitor.push({"time": "1 Jan 1970 01:00", "Host": "a", "message": "link 0xff down"})
    assert firing.microseconds == 0


@pytest.mark.parametrize(
    "reading",
    [{"zone": "Mars"}, {"zone": "../x"}, {"pattern": "("}, {"pattern": "a"}, {"time_format": "%d %Q"}, {"year": 0}],
)
def test_unusable_settings_are_refused(reading):
    with pytest.raises(RulesetError):
        validate(ruleset(**reading))
