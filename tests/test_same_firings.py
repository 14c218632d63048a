"""A ruleset that `learn` wrote makes `score` and `twrun` read a log in the same way, with no further options."""

import csv
import io
import json
import random
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

from twcli.main import main
from twruntime import twrun

NEW_YEAR = datetime(2023, 12, 31, 14, tzinfo=UTC)
CLOCKS_GO_FORWARD = datetime(2024, 3, 30, 15, tzinfo=UTC)
CLOCKS_GO_BACK = datetime(2024, 10, 26, 15, tzinfo=UTC)
PARIS = ZoneInfo("Europe/Paris")


class Event(NamedTuple):
    time: datetime
    host: str
    word: str
    number: int

    @property
    def message(self):
        return f"link {self.number} {self.word}"


def make_events(start):
    draw = random.Random(0)
    words = ["up"] * 6 + ["hôt", "hôt", "down"]
    return [
        Event(start + timedelta(minutes=7 * step), draw.choice("ab"), draw.choice(words), draw.randrange(99))
        for step in range(200)
    ]


def iso(event):
    return event.time.isoformat()


def row(time=iso, separator=","):
    return lambda event: separator.join([time(event), event.host, event.message])


def in_paris(spelling):
    return lambda event: event.time.astimezone(PARIS).strftime(spelling)


def journal(event):
    stamp = f"{event.time.timestamp():.0f}000000"
    return json.dumps({"__REALTIME_TIMESTAMP": stamp, "_HOSTNAME": event.host, "MESSAGE": event.message})


TABLE = ("--time", "time", "--entity", "host", "--mask", "message")
ZONED = (*TABLE, "--zone", "Europe/Paris")


class Log(NamedTuple):
    line: object = row()
    options: tuple = TABLE
    head: str = "time,host,message\n"
    start: datetime = NEW_YEAR
    encoding: str = "utf-8"
    newline: str = "\n"
    copies: int = 1
    side_table: tuple = ()


LOGS = {
    "csv": Log(),
    "semicolons, BOM, CRLF": Log(row(separator=";"), head="time;host;message\n", encoding="utf-8-sig", newline="\r\n"),
    "tabs in UTF-16": Log(row(separator="\t"), head="time\thost\tmessage\n", encoding="utf-16"),
    "pipes in cp1252": Log(row(separator="|"), head="time|host|message\n", encoding="cp1252"),
    "title and other case": Log(head="Alarms of the week\n\nTime, HOST ,Message\n"),
    "quoted": Log(lambda event: f'"{iso(event)}","{event.host}","link {event.number}\n{event.word}"'),
    "date order from the data": Log(row(lambda event: f"{event.time:%d/%m/%Y %H:%M}")),
    "time format": Log(row(lambda event: f"{event.time:%Hh%M %Y %j}"), (*TABLE, "--time-format", "%Hh%M %Y %j")),
    "time unit": Log(
        row(lambda event: f"{event.time.timestamp():.0f}000"),
        (*TABLE, "--time-unit", "ms"),
        start=datetime(1970, 1, 2, tzinfo=UTC),
    ),
    "clocks go forward": Log(row(in_paris("%Y-%m-%d %H:%M:%S")), ZONED, start=CLOCKS_GO_FORWARD),
    "clocks go back": Log(row(in_paris("%Y-%m-%d %H:%M:%S")), ZONED, start=CLOCKS_GO_BACK),
    "json lines": Log(
        lambda event: json.dumps({"time": iso(event), "host": event.host, "message": event.message}), head=""
    ),
    "syslog across New Year": Log(
        lambda event: f"{event.time:%b} {event.time.day:2} {event.time:%H:%M:%S} {event.host} net[1]: {event.message}",
        ("--format", "syslog", "--year", "2023"),
        head="",
    ),
    "rfc5424": Log(
        lambda event: f"<34>1 {iso(event)} {event.host} net 1 - - {event.message}", ("--format", "rfc5424"), ""
    ),
    "journald": Log(journal, ("--format", "journald"), ""),
    "pattern": Log(
        lambda event: f"[{iso(event)}] {event.host}/{event.number}: {event.message}",
        (*TABLE, "--pattern", r"^\[(?P<time>\S+)\] (?P<host>\w+)/\d+: (?P<message>.*)"),
        head="",
    ),
    "duplicates": Log(options=(*TABLE, "--drop-duplicates"), copies=2),
    "attributes": Log(side_table=("--attributes", "hosts.csv")),
}


def interrupt_the_search(stage, done):
    if stage == "searching":
        raise KeyboardInterrupt


@pytest.mark.parametrize("log", LOGS.values(), ids=LOGS)
def test_score_and_twrun_agree(log, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("twcli.commands.learn.progress", lambda description: nullcontext(interrupt_the_search))
    events = make_events(log.start)
    text = log.head + "".join(f"{log.line(event)}\n" * log.copies for event in events)
    Path("log").write_text(text, encoding=log.encoding, newline=log.newline)
    Path("hosts.csv").write_text("host,model\na,old\nb,new\n")
    features = "message,model" if log.side_table else "message"
    problem = "--features", features, "--target", '<MESSAGE="link # down">', "--warning", "1m", "--monitoring", "1h"
    assert main(["learn", "log", *log.options, *log.side_table, *problem, "-o", "rules.tw"]) == 0

    # The firings of this rule are known, whatever the search found.
    with open("rules.tw", "a", encoding="utf-8") as rules:
        rules.write(f'\nrule known = 0: <message="link # hôt"{", model=old" if log.side_table else ""}>\n')
        rules.write('rule timed = 30m: <message="link # up">{3}\n')
    assert main(["compile", "rules.tw", "-o", "rules.twb"]) == 0
    capsys.readouterr()
    assert main(["score", "rules.twb", "log", *log.side_table]) == 0
    scored = [{**each, "row": int(each["row"])} for each in csv.DictReader(io.StringIO(capsys.readouterr().out))]
    assert twrun.main(["rules.twb", "log", *log.side_table, "--every-firing", "--output", "firings"]) == 0
    lines = Path("firings").read_text(encoding="utf-8").splitlines()
    monitored = sorted(map(json.loads, lines), key=lambda each: each["row"])

    assert [{key: each[key] for key in ("row", "time", "entity", "rule")} for each in monitored] == scored
    assert [(each["row"], each["time"], each["entity"]) for each in scored if each["rule"] == "known"] == [
        (place * log.copies + 1, f"{event.time:%Y-%m-%dT%H:%M:%SZ}", event.host)
        for place, event in enumerate(events)
        if event.word == "hôt" and (event.host == "a" or not log.side_table)
    ]
