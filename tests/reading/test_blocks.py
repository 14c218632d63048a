import csv
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from twlearn.reading import read_events
from twruntime.model import Ruleset

RULESET = Ruleset("t", ("c",))


@given(st.lists(st.text('a,"\n', max_size=6), max_size=12), st.integers(1, 30), st.sampled_from(["\n", "\r\n"]))
def test_block_size_does_not_change_what_is_read(tmp_path_factory, cells, size, line_end):
    path = tmp_path_factory.mktemp("blocks") / "log.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator=line_end).writerows([["Alarms"], ["t", "c"], *enumerate(cells)])
    with patch("twlearn.reading.delimited._BLOCK_BYTES", size):
        column = read_events(path, RULESET, ["c"]).columns["c"]
    assert [column.values[code] for code in column.codes] == [cell.strip() or None for cell in cells]


def test_a_padded_quote_is_a_quote_however_late(tmp_path):
    (tmp_path / "log").write_text("t,c\n" + "1,a\n" * 20_000 + '2,  "b"\n')
    with patch("twlearn.reading.delimited._BLOCK_BYTES", 2**15):
        assert read_events(tmp_path / "log", RULESET, ["c"]).columns["c"].counts() == {"a": 20_000, "b": 1}
