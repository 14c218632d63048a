"""Years, repeated hours and settings give the right times in `score`, `twrun` and a restored monitor alike."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import twdsl
import twlearn
from twruntime import InputError, Monitor, Stream, TimeweaverWarning, dumps, twrun
from twruntime.instants import format_time
from twruntime.source import Reading

RULES = "time t entity host features code target <F> warning 1s monitoring 1h {} rule a = 0: <A>"
NOW = datetime.now(UTC).replace(microsecond=0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("twruntime.stream.has_numba", lambda: False)


def rules(source=None):
    return twdsl.compile_text(RULES.format(f"@source({source})" if source else ""))


def log(name, *rows):
    """Each row is a time, and maybe a code."""
    Path(name).write_text("host,t,code\n" + "".join(f"h,{row}{'' if ',' in row else ',A'}\n" for row in rows))
    return name


def paris(*clocks):
    return [f"2024-10-27 {clock}" for clock in clocks]


def without_year(*moments):
    return [f"{moment:%b %d %T}" for moment in moments if (moment.month, moment.day) != (2, 29)]


def monitored(ruleset, *arguments):
    Path("r.twb").write_bytes(dumps(ruleset))
    Path("out").unlink(missing_ok=True)
    assert twrun.main(["r.twb", *arguments, "--every-firing", "-o", "out"]) == 0
    firings = sorted(map(json.loads, Path("out").read_text().splitlines()), key=lambda it: it["row"])
    return [it["time"] for it in firings if it["rule"] == "a"]


def times(ruleset, *paths):
    """Those of the rows with the code A, on which `score` and `twrun` must agree."""
    scored = twlearn.score(ruleset, list(paths)).filter(rule="a")["time"].dt.epoch("us")
    assert monitored(ruleset, *paths) == list(map(format_time, scored))
    return list(map(format_time, scored))


def test_the_year_given_to_learn_dates_the_training_log_and_no_other():
    start = NOW.replace(year=2013, day=min(NOW.day, 28)) - timedelta(days=20)
    moments = [start + timedelta(hours=9 * step) for step in range(80)]
    rows = [f"{it:%b %d %T},A\nh,{it + timedelta(minutes=5):%b %d %T},F" for it in moments]
    problem = {"time": "t", "entity": "host", "features": "code", "target": "<F>", "warning": "1s", "monitoring": "1h"}

    def interrupt(stage, done):
        if stage == "searching":
            raise KeyboardInterrupt

    twlearn.learn(log("old", *rows), **problem, reading=Reading(year=start.year), progress=interrupt).save("r.tw")
    ruleset = twdsl.compile_text(Path("r.tw").read_text() + "\nrule a = 0: <A>\n")
    assert times(ruleset, "old") == [f"{it:%FT%TZ}" for it in moments]
    assert times(ruleset, log("live", f"{NOW:%b %d %T}")) == [f"{NOW:%FT%TZ}"]
    assert Monitor(ruleset).push({"t": f"{NOW:%b %d %T}", "host": "h", "code": "A"})[0].time == NOW
    assert monitored(ruleset, "old", "--year", "2009")[0].startswith("2009")


@pytest.mark.parametrize("order", [("m.1", "m.0"), ("m.0", "m.1")])
def test_rotated_files_cross_new_year(order):
    log("m.1", "Dec 30 00:00:00", "Dec 31 00:00:00"), log("m.0", "Jan  1 00:00:00")
    found = times(rules(f"year={2022 if order[0] == 'm.1' else 2023}"), *order)
    assert sorted(time[:10] for time in found) == ["2022-12-30", "2022-12-31", "2023-01-01"]


def test_a_file_added_to_a_saved_run_goes_on_in_its_year():
    monitored(rules("year=2022"), log("m.1", "Dec 31 00:00:00"), "--state", "state")
    assert monitored(rules("year=2022"), "m.1", log("m.0", "Jan  1 00:00:00"), "--state", "state") == [
        "2023-01-01T00:00:00Z"
    ]


@pytest.mark.parametrize("days", [(-20, 17), (-20, 100, 220, 340, 341)], ids=["ahead", "a year long"])
@pytest.mark.parametrize("files", [1, 2])
def test_a_log_does_not_end_in_the_future(days, files):
    rows = without_year(*(NOW + timedelta(days=day) for day in days))
    paths = [log("one", *rows)] if files == 1 else [log("one", *rows[:-1]), log("two", rows[-1])]
    found = [datetime.fromisoformat(time) for time in times(rules(), *paths)]
    assert found == sorted(found)
    assert NOW - timedelta(days=366) < found[-1] < NOW


@pytest.mark.parametrize("in_chunks", [False, True])
def test_moments_and_targets_without_a_year_take_that_of_the_events(monkeypatch, in_chunks):
    monkeypatch.setattr("twlearn.reading.chunks._LEAST_BYTES", 0 if in_chunks else 2**20)
    ruleset = rules("year=2022")
    log("log", "Dec 10 00:00:00", "Dec 10 00:10:00,F", "Jan  6 00:00:00", "Jan  6 00:10:00,F", "Jan  7 00:00:00,X")

    def measured(*targets, **period):
        return twlearn.evaluate(ruleset, "log", *targets, **period).to_dict()

    assert measured(from_="Jan  5 00:00:00") == measured(from_="2023-01-05") != measured()
    assert measured(until="Jan  5 00:00:00") == measured(until="2023-01-05")
    assert measured(from_="Dec  1 00:00:00", until="Feb  1 00:00:00") == measured(from_="2022-12-01")
    assert measured(log("bare", "Jan  6 00:10:00")) == measured(log("dated", "2023-01-06 00:10:00"))
    at = [twlearn.explain_missed(ruleset, "log", at=time).to_dict() for time in ("Jan  6 00:10", "2023-01-06 00:10")]
    assert at[0] == at[1]


def test_a_log_rotated_in_a_repeated_hour():
    ruleset, first = rules('zone="Europe/Paris"'), log("1", *paris("01:50", "02:58"))
    assert times(ruleset, first, log("2", *paris("02:01", "03:00")))[2] == "2024-10-27T01:01:00Z"
    assert times(ruleset, first, log("other", *paris("01:00,X\ng,2024-10-27 02:01,A")))[2] == "2024-10-27T00:01:00Z"


@pytest.mark.filterwarnings("ignore:skipped 1 of")
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (("02:10", "02:50,X", "02:10", "02:10", "02:12"), ["00:10", "01:10", "01:12"]),
        (("02:09,X", "02:10", "02:09,X", "02:11"), ["00:10", "00:11"]),
    ],
)
def test_duplicates_in_a_repeated_hour(rows, expected):
    found = times(rules('zone="Europe/Paris", drop_duplicates=true'), log("log", *paris(*rows)))
    assert [time[11:16] for time in found] == expected


def test_a_restart_in_a_repeated_hour():
    ruleset = rules('zone="Europe/Paris"')
    monitored(ruleset, log("log", *paris("02:30")), "--state", "state")
    assert monitored(ruleset, log("log", *paris("02:30", "02:27")), "--state", "state") == ["2024-10-27T01:27:00Z"]


@pytest.mark.parametrize(
    ("source", "cells", "expected"),
    [
        ("year=2022", ["Dec 31 23:00:00", "Jan  1 01:00:00", "Jan  1 02:00:00"], "2023-01-01T02:00:00Z"),
        ('zone="Europe/Paris"', paris("02:30", "02:27", "02:31"), "2024-10-27T01:31:00Z"),
    ],
)
def test_a_restore_or_reload_keeps_the_clocks(source, cells, expected):
    ruleset, options = rules(source), {"lateness": 0, "every_firing": True}
    monitor, restored, reloaded = Monitor(ruleset), Stream(ruleset, **options), Stream(ruleset, **options)
    for cell in cells:
        monitor = Monitor.restore(ruleset, monitor.snapshot())
        restored = Stream.restore(ruleset, restored.snapshot(), **options)
        reloaded.reload(ruleset)
        event = {"t": cell, "host": "h", "code": "A"}
        fired = monitor.push(event) + restored.push(event).notices + reloaded.push(event).notices
    assert [it.time for it in fired] == [datetime.fromisoformat(expected)] * 3


@pytest.mark.parametrize(
    ("recorded", "given", "expected"),
    [
        ("time_unit=ms", Reading(date_order="dmy"), Reading(time_unit="ms", date_order="dmy")),
        ("date_order=dmy", Reading(time_unit="ms"), Reading(time_unit="ms", date_order="dmy")),
        ("time_unit=ms, date_order=dmy", Reading(time_format="%d%m%y"), Reading(time_format="%d%m%y")),
        ('time_format="%d%m%y"', Reading(date_order="dmy"), Reading(date_order="dmy")),
    ],
)
def test_a_setting_displaces_only_its_rivals(recorded, given, expected):
    assert Reading.of(given.applied_to(rules(recorded))) == expected


@pytest.mark.parametrize("typed", ["\xe0", "a\u0300"])
@pytest.mark.parametrize("saved", ["\xe0", "a\u0300"])
def test_a_time_format_fits_in_any_unicode_form(typed, saved):
    ruleset = Reading(time_format=f"%d.%m.%Y {typed} %H:%M").applied_to(rules())
    assert times(ruleset, log("log", f"01.02.2024 {saved} 10:00")) == ["2024-02-01T10:00:00Z"]


@pytest.mark.parametrize("cell", ["10.0", "1E+01"])
def test_another_spelling_of_a_number_is_named(capfd, cell):
    ruleset = twdsl.compile_text(RULES.format("").replace("<A>", '<code="10">'))
    with pytest.warns(TimeweaverWarning, match=r"only in spelling.* is not '10'"):
        assert times(ruleset, log("log", f"1,{cell}")) == []
    assert f"code {cell!r} does not match the rules' '10'" in capfd.readouterr().err


@pytest.mark.parametrize("kind", [Monitor, Stream])
def test_a_line_is_no_event(kind):
    with pytest.raises(InputError, match="a mapping from columns to values, not str"):
        kind(rules()).push("1,h,A")


def test_a_budget_may_be_text():
    assert Stream(rules(), memory="1G").memory == 2**30
    with pytest.raises(InputError, match="'much' is not a size"):
        Stream(rules(), memory="much")
