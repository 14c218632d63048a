import bz2
import gzip
import io
import lzma
import tarfile
import warnings
import zipfile
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from twlearn.reading import Input, archives, read_columns, read_events, read_times
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.model import Condition, Ruleset
from twruntime.reading.rawlogs import LineParser
from twruntime.reading.times import TimeReader
from twruntime.reading.values import value_text
from twruntime.source import Reading

TEXT = "t,host,code\n1970-01-01 00:00:01,é,007\n2,b,NA\n"
CSV = TEXT.encode()
ROWS = [(1, "é", "007"), (2, "b", "NA")]
PATTERN = r"^(?P<t>\d+) (?P<host>\S+)(?: (?P<code>.*))?"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="log"):
    Path(name).write_bytes(content)
    return name


def read(source, names=("code",), target=None, **reading):
    return read_events(source, Reading(**reading).recorded_in(Ruleset("t", names, ("host",), target)), names)


def texts(column):
    return [column.values[code] for code in column.codes]


def rows(events):
    return list(zip(events.times / 1e6, texts(events.entities), *map(texts, events.columns.values()), strict=True))


def zstd(content):
    with xopen(buffer := io.BytesIO(), "wb", threads=0, format="zst") as stream:
        stream.write(content)
    return buffer.getvalue()


def zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("b.csv", "t,host,code\n2,b,NA")
        archive.writestr("a.csv.gz", gzip.compress("t,host,code\n1,é,007".encode()))
        archive.writestr("README.md", "Notes")
    return buffer.getvalue()


def workbook():
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet().write(0, 0, "Notes")
        sheet = book.add_worksheet()
        for at, row in enumerate(
            [["Title"], ["T", "host", "code"], [datetime(1970, 1, 1, 0, 0, 1), "é", "007"], ROWS[1]]
        ):
            sheet.write_row(2 * at + 1, 1, row)
    return buffer.getvalue()


FORMS = [
    *(module.compress(CSV) for module in (gzip, lzma, bz2)),
    zstd(CSV),
    *(TEXT.replace(",", separator).encode() for separator in (";", "\t", "|")),
    *(TEXT.encode(encoding) for encoding in ("utf-16", "cp1252")),
    b'Alarms, "March\n\n' + CSV.replace(b"t,host", b"T, Host "),
    '{"t":1,"host":"é","code":"007"}\n{"t":2,"host":"b","Code":"NA"}'.encode(),
    zipped(),
    workbook(),
]


@pytest.mark.parametrize("content", FORMS, ids=range(len(FORMS)))
@pytest.mark.parametrize("reading", [{}, {"pattern": PATTERN}, {"format": "syslog"}, {"drop_duplicates": True}])
def test_saved_forms_read_alike(content, reading):
    assert rows(read(saved(content), **reading)) == ROWS


def test_a_name_does_not_make_a_file_packed():
    assert rows(read(saved(CSV, "log.gz"))) == ROWS


def test_refused_archives(monkeypatch):
    with tarfile.open("log.tgz", "w:gz") as archive:
        archive.add(saved(CSV))
    monkeypatch.setattr(archives, "FREE_BYTES", 2**16)
    bomb, cut = saved(bz2.compress(b"a" * 2**20), "bomb"), saved(gzip.compress(CSV)[:-9], "cut")
    for name, message in [
        ("log.tgz", "tar archive"),
        (bomb, "the limit"),
        (cut, "cut: cannot read on"),
        ("x*", "no file"),
    ]:
        with pytest.raises(InputError, match=message):
            read(name)


def test_files_with_different_columns_and_a_side_table():
    saved(b"t,host,part\n2,b,fan\n", "2.csv"), saved(b"t,host,code\n1,a,x\n", "1.csv")
    with pytest.warns(TimeweaverWarning, match="1 of 2 entities, such as 'b'"):
        events = read(Input("*.csv", saved(b"host,age\na,3\na,3\n")), ("code", "part", "age"))
    assert rows(events) == [(1, "a", "x", None, "3"), (2, "b", None, "fan", None)]
    assert events.reading.attributes == ("age",)
    with pytest.raises(InputError, match="--attributes"):
        read("*.csv", ("age",), attributes=("age",))
    with pytest.raises(InputError, match="log:3: the entity 'a' is listed twice"):
        read(Input("*.csv", saved(b"host,age\na,3\na,4\n")), ("age",))
    with pytest.raises(InputError, match=r"2\.csv: there is no column 'code'"):
        read("*.csv")


@pytest.mark.parametrize(
    "content",
    [
        b"t,host,code\n1,a,x\nnoon,a,x\n3,a,x",
        b"t,host,code\n1,a,x\n2,a,x,y\n3,a,x",
        b"\n1 a x\n?\n3 a x",
        b'\n{"t":1,"host":"a","code":"x"}\n{\n{"t":3,"host":"a"}',
    ],
)
def test_bad_rows(content):
    with pytest.raises(InputError, match=r"log:3: .*--skip-bad-rows"):
        read(saved(content), pattern=PATTERN)
    with pytest.warns(TimeweaverWarning, match="skipped 1 of 3 rows that cannot be read; the first is at log:3"):
        assert read(Input("log", skip_bad_rows=True), pattern=PATTERN).rows.tolist() == [1, 3]


def test_duplicates_are_equal_in_every_cell():
    with pytest.warns(TimeweaverWarning, match="1 of 3 rows that are duplicates"):
        assert read(saved(b"t,host,code,id\n1,a,x,1\n1,a,x,1\n1,a,x,2\n"), drop_duplicates=True).rows.tolist() == [1, 3]


def test_another_letter_case_is_named():
    with pytest.warns(TimeweaverWarning, match=r"'NA' \(1 row\) is not 'na'"):
        read(saved(CSV), target=(Condition("code", ("na",)),))


def test_a_look_alike_character_is_named():
    with pytest.warns(TimeweaverWarning, match="only in spelling.*is not 'a b'"):
        read(saved("t,host,code\n1,a,a\u00a0b".encode()), target=(Condition("code", ("a b",)),))


def test_date_order():
    unclear, clear = saved(b"t,host\n2/1/1970,a\n", "a"), saved(b"t,host\n13/1/1970,a\n", "b")
    events = read([unclear, clear], ())
    assert (events.reading.date_order, events.times[0]) == ("dmy", 86_400e6)
    with pytest.raises(InputError, match=r"a:2: .*--date-order"):
        read(Input(unclear, skip_bad_rows=True), ())
    with pytest.warns(TimeweaverWarning, match="date order dmy"):
        assert read(clear, (), date_order="mdy").times[0] == 12 * 86_400e6


@pytest.mark.parametrize(
    "content",
    [
        b",t,host,code\n0,1,a,x\n1,2,a,x\n",
        b"t,host,code\n1,a,x\n2,a,x,stray\n3,a,x\n",
        b"Made,today,\nt,host,code\n1,a,x\n2,a,x\n",
        b"t;host;code\n1;a;w,x,y,z\n2;a;x\n",
        b"t,host,code\n1,a,\n2,a,\n",
        b"t,host,code\n2024-03-01T12:00:00,a,link down\n",
    ],
)
@pytest.mark.filterwarnings("ignore:skipped")
def test_the_header_is_found_with_no_name_to_look_for(content):
    assert list(read_columns(Input(saved(content), skip_bad_rows=True), Reading()))[-3:] == ["t", "host", "code"]


def test_columns_before_their_roles_are_known():
    columns = read_columns(saved(b"Title\nt;note\n5;link 7 down\n"), Reading(mask=("note",)))
    assert {name: texts(column) for name, column in columns.items()} == {"t": ["5"], "note": ["link # down"]}
    assert read_times(columns["t"], Reading(time_unit="ms")).tolist() == [5_000]


@given(
    st.lists(
        st.datetimes(datetime(2023, 10, 29), datetime(2023, 10, 29, 4)) | st.datetimes(datetime(1970, 1, 1)), max_size=6
    ),
    st.sampled_from(["%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d-%H.%M.%S.%f", "%d/%m/%Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S-05:30"]),
    st.sampled_from([None, "Europe/Berlin"]),
    st.booleans(),
)
def test_times_agree_with_the_runtime(moments, spelling, zone, explicit):
    reading = Reading(zone=zone, date_order="dmy", time_format=spelling if explicit else None)
    cells = [moment.strftime(spelling) for moment in moments]
    # Which pass of a repeated hour a row is in depends on the order, and has its own tests.
    frame = pl.DataFrame({"t": cells}, schema={"t": pl.String})
    with warnings.catch_warnings(action="ignore"):
        times = read_events(frame, reading.recorded_in(Ruleset("t", ()))).times.tolist()
    assert all(time in TimeReader(reading).instants(cell) for time, cell in zip(times, cells, strict=True))


@given(st.lists(st.text("a1 \t\u00a0é", max_size=6), max_size=5))
def test_patterns_agree_with_the_runtime(tails):
    lines, reading = [f"1 a{tail}\r\n" for tail in ["", *tails]], Reading(pattern=PATTERN)
    for name, column in read_columns(saved("".join(lines).encode()), reading).items():
        assert texts(column) == [value_text(LineParser(reading)(line)[name]) for line in lines]
