import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from twlearn.reading import read_events
from twruntime.errors import InputError, TimeweaverWarning
from twruntime.model import Ruleset

RULESET = Ruleset("t", ("code",), ("host",))
FRAME = pl.DataFrame({"t": [2, 1], "host": ["a", "b"], "code": [17, None]})
ROWS = [(1, 2, "a", "17"), (2, 1, "b", None)]
CSV = b"t,host,code\n2,a,17\n1,b,\n"
JSON = b'{"t":2,"host":"a","code":17.0}\n{"t":"1","host":"b"}\n'


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="log"):
    Path(name).write_bytes(content)
    return name


def rows(source):
    events = read_events(source, RULESET, ["code"])
    texts = ([column.values[code] for code in column.codes] for column in (events.entities, events.columns["code"]))
    return list(zip(events.rows_at(np.arange(len(events))), events.times / 1e6, *texts, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        JSON,
        b"\xef\xbb\xbf" + CSV.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf\n" + JSON.replace(b"\n", b"\r\n"),
        CSV.replace(b"\n", b"\r"),
        JSON.replace(b"\n", b"\r"),
        b"\n,,\n" + CSV.replace(b"\n", b"\n\n  \n,,\n"),
        b"t,host,code\n2,a,17,\n 1 , b\n",
        b't,host,code,note\n2,a,17,5" disk\n1,b,,3" disk\n',
        b'x,x,t,host,code\n"two\nlines",,2,a,17\n,,1,b,',
    ],
)
def test_ordinary_variants_read_alike(content):
    assert rows(saved(content, "log[1].txt")) == ROWS


def test_parquet():
    FRAME.write_parquet("log[1]")
    assert rows(Path("log[1]")) == ROWS


def test_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, CSV)
    os.close(writer)
    assert rows(f"/dev/fd/{reader}") == ROWS
    os.close(reader)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.to_arrow(),
        FRAME.to_arrow().to_reader(),
        FRAME.to_pandas(),
        FRAME.to_pandas().convert_dtypes(),
        FRAME.to_pandas(use_pyarrow_extension_array=True),
        FRAME.to_pandas().astype("category"),
        FRAME.to_pandas().astype(object),
        FRAME.to_pandas().set_index("t"),
        FRAME.to_pandas().assign(t=pd.to_datetime([2, 1], unit="s", utc=True).tz_convert("Asia/Tokyo")),
        FRAME.to_pandas().assign(t=[pd.Timestamp(2, unit="s"), "1"], code=[" 17", pd.NA]),
    ],
)
def test_frames(frame):
    assert rows(frame) == ROWS


def test_pandas_without_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from twlearn.reading import read_events
from twruntime.model import Ruleset
frame = pd.DataFrame({"t": pd.to_datetime([1, 2], unit="s"), "host": ["a", "b"], "code": ["x", None]})
events = read_events(frame, Ruleset("t", ("code",), ("host",)), ["code"])
print(events.times.tolist(), events.entities.counts(), events.columns["code"].counts())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "[1000000, 2000000] {'a': 1, 'b': 1} {'x': 1}\n"


def test_rows_count_across_files_and_include_the_skipped():
    files = [
        saved(CSV + b"\n3,,9\n", "a"),
        saved(b"", "b"),
        saved(b"t,host,code\n", "c"),
        saved(b'{"t":4,"host":"b","code":null}'),
    ]
    with pytest.warns(
        TimeweaverWarning, match=r"skipped 1 of 4 rows that have no entity \(host\); the first is at a:5"
    ):
        assert rows(files) == [*ROWS, (4, 4, "b", None)]


@pytest.mark.parametrize("end", [b"\n", b"\r"])
def test_a_stray_byte_in_a_log_changes_no_other_line(end):
    log = saved(end.join(["Mar  1 12:00:00 é a: b".encode(), b"Mar  1 12:00:01 x a: \xff", b""]))
    assert read_events(log, Ruleset("time", ("message",), ("host",))).entities.counts() == {"x": 1, "é": 1}


@pytest.mark.parametrize(("asked", "written"), [("é", "e\u0301"), ("e\u0301", "é")])
def test_names_and_values_have_one_unicode_form(asked, written):
    frame = pl.DataFrame({"t": [1, 2], written: ["é", "e\u0301"]})
    frame.write_csv("csv")
    frame.write_ndjson("json")
    for source in (frame, frame.to_pandas().astype("category"), "csv", "json"):
        assert read_events(source, Ruleset("t", (asked,)), [asked]).columns[asked].counts() == {"é": 2}


def test_a_targets_file_needs_no_features():
    events = read_events(saved(b"t\n5\n"), Ruleset("t", ("code",)), columns=())
    assert (events.times.tolist(), events.entities.values, events.columns) == ([5_000_000], [""], {})


@pytest.mark.parametrize("name", ["^a.*$", "*", 'say "a"'])
def test_a_column_name_is_only_a_name(name):
    frame = pl.DataFrame({"t": [1], name: ["x"], "ab": ["y"]})
    frame.write_csv("csv")
    frame.write_ndjson("json")
    for source in (frame, frame.lazy(), "csv", "json"):
        assert read_events(source, Ruleset("t", (name,)), [name]).columns[name].counts() == {"x": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'\nt,host,code\n1,a,"x\ny"\n\nnoon,a,x\n', "log:6: cannot read the time 'noon'"),
        (CSV + b",a,x\n", "log:4: the time is missing"),
        (CSV + b"3,a,x,y\n", "log:4: the row has 4 cells and the header 3"),
        (b"t,note,host,code,more\n1,x,y,a,17,z\n", "log:2: the row has 6 cells"),
        (CSV + b'3,a,"x\n4,a,y\n', "log:4: the row is not valid CSV"),
        (CSV + b'3,a,"x\n4,a,y\n5,a,"z"', "log:4: the row is not valid CSV"),
        (
            b"t,hosts,code\n",
            "log:1: there is no column 'host' (did you mean 'hosts'?); the columns are 't', 'hosts', 'code'",
        ),
        (b"t,host,code,code\n", "log:1: 2 columns are called 'code'"),
        (JSON + b'\n{"host":"a"}\n', "log:4: the time is missing"),
        (JSON + b'{"t":true,"host":"a"}\n', "log:3: cannot read the time 'true'"),
        (JSON + b'{"t":3,\n', "log:3: the line is not a JSON object"),
        (JSON.replace(b"code", b"cod"), "log: there is no column 'code' (did you mean 'cod'?)"),
        (b"2024-03-01 12:00:00 a up\n", "log: no header names the column 't'; this looks like a raw log"),
        (b"// Alarms\n" + JSON, "log:1: the line is not a JSON object"),
        (JSON + b'{"t":3,"host":"\xe9"}\n', "log:3: the line is not UTF-8"),
        (b'[\n {"t": 1}]', "log: this is one JSON array"),
        (b"\x7fELF\2\1\0\0", "log: this is not text"),
        (b"PAR1\0\0", "log: cannot read this Parquet file"),
    ],
)
def test_bad_input_is_named_with_its_place(content, message):
    with pytest.raises(InputError) as raised:
        rows(saved(content))
    assert str(raised.value).startswith(message)


def test_bad_sources():
    with pytest.raises(InputError, match="nowhere: No such file"):
        rows("nowhere")
    with pytest.raises(InputError, match="the data frame, row 2: the time is missing"):
        rows(FRAME.with_columns(t=pl.col("code")))
