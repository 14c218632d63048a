from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twruntime.errors import AmbiguousDateError, InputError
from twruntime.instants import format_time
from twruntime.reading.spellings import date_order_of
from twruntime.reading.times import TimeReader
from twruntime.source import Reading


def read(*cells, **settings):
    reader = TimeReader(Reading(**settings), now=datetime(2025, 2, 1, tzinfo=UTC))
    return [format_time(reader(cell)) for cell in cells]


@pytest.mark.parametrize(
    "text",
    [
        *("3/14/2024 9:05 PM", "14.03.2024 21:05", "2024/03/14 21:05", "14 Mar 2024 21:05", "14-Mar-24 21:05"),
        *("14/Mar/2024:22:05:00 +0100", "Thu, 14 Mar 2024 16:05:00 EST", "March 14, 2024 at 9:05 pm"),
        *("2024-03-14 21:05:00,000 UTC", "2024-03-14-21.05.00.000000", "2024-03-14 21.05", "2024-03-14 09:05:00 PM"),
        *("Thu Mar 14 21:05:00 UTC 2024", "Mar 14 21:05:00", "2024-03-14 22:05:00 +0100 CET"),
    ],
)
def test_regional_spellings(text):
    assert read(text) == ["2024-03-14T21:05:00Z"]


@pytest.mark.parametrize("settings", [{"time_format": "%Y%m%d"}, {"time_unit": "ms"}, {"date_order": "dmy"}])
def test_settings_leave_iso_readable(settings):
    assert read("2024-03-01T12:00:00Z", **settings) == ["2024-03-01T12:00:00Z"]


def test_a_unit_or_format_overrides_magnitude():
    assert read(1500, "1500.5", time_unit="ms") == ["1970-01-01T00:00:01.500000Z", "1970-01-01T00:00:01.500500Z"]
    assert read(20240301, time_format="%Y%m%d") == ["2024-03-01T00:00:00Z"]
    with pytest.raises(InputError, match="does not fit"):
        read(20241399, time_format="%Y%m%d")


def test_day_and_month_are_never_guessed():
    with pytest.raises(AmbiguousDateError, match="--date-order"):
        read("1/2/2024")
    with pytest.raises(InputError, match="does not fit"):
        read("3/14/2024", date_order="dmy")
    with pytest.raises(InputError, match="day first"):
        date_order_of(["3/14/2024", "14/3/2024"])


def test_a_log_stays_in_order_through_a_repeated_hour():
    cells = [f"2024-10-27 {clock}" for clock in ("02:10", "02:50:05", "02:50", "02:20", "02:55", "03:00")]
    times = read(*cells, zone="Europe/Paris")
    assert [time[11:16] for time in times] == ["00:10", "00:50", "00:50", "01:20", "01:55", "02:00"]
    reader = TimeReader(Reading(zone="Europe/Paris"))
    assert [reader.fixed(cell) is None for cell in cells] == [True] * 5 + [False]


def test_a_slow_clock_does_not_start_the_second_hour():
    reader = TimeReader(Reading(zone="Europe/Paris"))
    rows = [("a", "02:10"), ("b", "02:08"), ("a", "02:58"), ("b", "02:01"), ("a", "02:30"), ("a", "03:10")]
    times = [format_time(reader.of_entity(f"2024-10-27 {clock}", entity))[11:16] for entity, clock in rows]
    assert times == ["00:10", "00:08", "00:58", "01:01", "01:30", "02:10"]


@given(
    st.lists(
        st.tuples(st.sampled_from(["1:59:", "02:30:", "02:31:"]), st.sampled_from(["00", "07", "59", "60", "5Z"]))
    ),
    st.sampled_from(["Oct 27 ", "2024-10-27T", "31/03/2024 "]),
)
def test_a_remembered_minute_reads_as_a_new_one(clocks, day):
    def outcome(reader, text):
        try:
            return reader.instants(text)
        except InputError as error:
            return str(error)

    reading = Reading(zone="Europe/Paris", year=2024)
    reader = TimeReader(reading)
    for minute, second in clocks:
        assert outcome(reader, day + minute + second) == outcome(TimeReader(reading), day + minute + second)


def test_a_skipped_hour_has_the_offset_before_it():
    assert read("2024-03-31 02:30", zone="Europe/Paris") == ["2024-03-31T01:30:00Z"]


def test_a_missing_year_rolls_over():
    times = read("Dec 31 23:59:58", "Jan  1 00:00:01", "Dec 31 23:59:59", "Jan  1 00:00:02", "Sep  1 00:00:00")
    assert [time[:4] for time in times] == ["2024", "2025", "2024", "2025", "2025"]
