"""Times whose meaning depends on other rows: repeated hours, missing years and day numbers."""

import random
import warnings
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from twlearn.reading import read_events
from twruntime import InputError, TimeweaverWarning
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.reading.records import RecordReader
from twruntime.source import Reading

RULESET = Ruleset("t", ("code",), ("host",))
PARIS = Reading(zone="Europe/Paris").recorded_in(RULESET)


def night(*hosts_and_minutes):
    """Rows with their true times. The clocks go back at minute 60."""
    start = datetime(2024, 10, 27, tzinfo=UTC)
    moments = [(host, start + timedelta(minutes=minute)) for host, minute in hosts_and_minutes]
    return pl.DataFrame(
        {"host": host, "t": f"{it.astimezone(ZoneInfo('Europe/Paris')):%F %T}", "true": int(it.timestamp()) * 10**6}
        for host, it in moments
    )


@pytest.mark.parametrize("order", [["true"], ["host", "true"]])
@pytest.mark.parametrize("newest_first", [False, True])
def test_a_repeated_hour_is_placed_in_any_sorted_table(order, newest_first):
    rows = night(*((host, minute + at) for at, host in enumerate("abc") for minute in range(-50, 200, 20)))
    rows = rows.sort(order, descending=newest_first)
    assert read_events(rows, PARIS).times.tolist() == rows["true"].to_list()
    if not newest_first:
        assert list(map(RecordReader(PARIS).time, rows.iter_rows(named=True))) == rows["true"].to_list()


def test_entities_with_rows_only_in_that_hour():
    rows = night(*((host, minute) for host in "ab" for minute in (10, 50, 70, 110)))
    assert read_events(rows, PARIS).times.tolist() == rows["true"].to_list()


def test_a_quiet_entity_is_placed_by_the_others_across_files(tmp_path):
    rows = night(("a", -5), ("a", 50), ("a", 65), ("b", 70), ("c", 90), ("a", 130))
    rows[:3].write_csv(tmp_path / "1"), rows[3:].write_csv(tmp_path / "2")
    assert read_events(tmp_path / "*", PARIS).times.tolist() == rows["true"].to_list()


def test_rows_that_do_not_tell_are_counted():
    rows = night(("a", 50), ("a", 70), ("a", 130), ("b", 20), ("b", 130))
    with pytest.warns(TimeweaverWarning, match="row 4: the times of 1 of the rows came twice"):
        assert read_events(rows, PARIS).times.tolist() == rows["true"].to_list()


@pytest.mark.parametrize(
    "files",
    [
        [["2023-12-20", "2023-12-31"], ["2024-01-01", "2024-01-09"]],
        [["2023-01-03", "2023-01-09"], ["2022-12-27", "2023-01-03"]],
        [["2023-01-05", "2023-11-20"], ["2023-01-02", "2023-11-21"]],
        [["2023-09-01", "2024-01-02"], ["2023-09-02", "2024-01-01"]],
    ],
    ids=["following", "rotated", "two hosts", "two hosts over New Year"],
)
def test_a_file_without_years_is_placed_next_to_the_one_before(tmp_path, files):
    for number, days in enumerate(files):
        lines = (f"{datetime.fromisoformat(day):%b %d %T} h a: b\n" for day in days)
        (tmp_path / str(number)).write_text("".join(lines))
    events = read_events(tmp_path / "*", Reading(year=2023).recorded_in(Ruleset("time", ("message",))))
    assert [format_time(time)[:10] for time in events.times] == [day for days in files for day in days]


def table(times):
    return pl.DataFrame({"t": list(times), "host": "a"})


@pytest.mark.parametrize("decimals", [5, 10])
def test_day_numbers_are_never_guessed(decimals):
    days = table(f"{45352 + second / 86_400:.{decimals}f}" for second in (43_200, 75_900, 75_970, 119_400))
    with pytest.raises(InputError, match="--time-unit excel"):
        read_events(days, RULESET)
    in_paris = Reading(time_unit="excel", zone="Europe/Paris").recorded_in(RULESET)
    assert format_time(read_events(days, in_paris).times[0]) == "2024-03-01T11:00:00Z"
    assert read_events(days, Reading(time_unit="s").recorded_in(RULESET)).times[0] == 45_352_500_000


@pytest.mark.parametrize("odd", ["46011.6759375", "46011.123457", "0", "2026-01-01T00:00:00"])
def test_one_odd_row_does_not_make_day_numbers_seconds(odd):
    days = [f"{46001 + second / 86_400:.10f}" for second in (3209, 5168, 5228, 6368)]
    with pytest.raises(InputError, match="--time-unit excel"):
        read_events(table([*days, odd]), RULESET)


@pytest.mark.parametrize("decimals", [0, 1, 2, 3, 6, 12])
def test_seconds_of_that_size_are_seconds(decimals):
    draw = random.Random(0)
    seconds = [round(draw.uniform(40_000, 50_000), decimals) for _ in range(10)]
    with warnings.catch_warnings(action="error"):
        assert read_events(table(seconds), RULESET).times / 1e6 == pytest.approx(seconds, abs=1e-6)
