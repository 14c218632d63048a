import csv
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twlearn.reading import read_events
from twruntime import InputError
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.source import Reading

RULESET = Ruleset("t", ("c",))


@given(st.lists(st.text('a,"\n', max_size=6), max_size=12), st.integers(1, 30), st.sampled_from(["\n", "\r\n"]))
def test_block_size_does_not_change_what_is_read(tmp_path_factory, cells, size, line_end):
    path = tmp_path_factory.mktemp("blocks") / "log.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator=line_end).writerows([["Alarms"], ["t", "c"], *enumerate(cells)])
    with patch("twlearn.reading.delimited._BLOCK_BYTES", size):
        column = read_events(path, RULESET, ["c"]).columns["c"]
    assert [column.values[code] for code in column.codes] == [cell.strip() or None for cell in cells]


def test_spreadsheet_day_numbers_are_never_guessed(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("t,c\n45352.5,a\n45353.0000115741,b\n")
    with pytest.raises(InputError, match="--time-unit excel"):
        read_events(path, RULESET)
    days = read_events(path, Reading(time_unit="excel", zone="Europe/Paris").recorded_in(RULESET))
    assert list(map(format_time, days.times)) == ["2024-03-01T11:00:00Z", "2024-03-01T23:00:01Z"]
    assert read_events(path, Reading(time_unit="s").recorded_in(RULESET)).times[0] == 45_352_500_000
