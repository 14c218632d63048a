import json
import sys
from xml.etree import ElementTree

import pytest

from twcli.main import main
from twlearn.simulation import simulate

LEARN = "--time time --entity switch --features code --target <code=FAILURE> --warning 20s --monitoring 8h --merge 0"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    events, rules = simulate(switches=4, alarms=8_000, causes=["ordered"])
    events.write_csv("events.csv")
    (tmp_path / "rules.tw").write_text(rules)
    return tmp_path


def record(files, start, end):
    path = files / "rules.tw"
    path.write_text(path.read_text().replace("merge 0\n", f'merge 0\n@learned(from="{start}", until="{end}")\n'))


def as_json(capsys, command):
    assert main([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_table_and_plot_of_rules_without_a_record(files, capsys):
    assert main(["compare", "rules.tw", "events.csv", "--quick", "--plot", "plot.svg"]) == 0
    out, err = capsys.readouterr()
    assert "Timeweaver (1 rule)" in out.splitlines()[3]
    assert "may have seen" in err
    assert "count thresholds" in "".join(ElementTree.parse("plot.svg").getroot().itertext())


@pytest.mark.parametrize(
    ("start", "end", "note"),
    [
        ("2024-01-01T00:00:00Z", "2024-04-01T00:00:00Z", "measured all on the data since 2024-04-01"),
        ("2024-01-01T00:00:00Z", "2025-01-01T00:00:00Z", "may have seen"),
        ("2023-01-01T00:00:00Z", "2023-06-01T00:00:00Z", "No target lies in the span"),
    ],
)
def test_the_recorded_span_decides_the_split(files, capsys, start, end, note):
    record(files, start, end)
    assert note in as_json(capsys, "compare rules.tw events.csv --quick")["notes"][0]


@pytest.mark.parametrize("by", ["time", "entity"])
def test_learning_first_equals_comparing_the_learned_file(files, capsys, by):
    options = f"events.csv {LEARN} --holdout-by {by}"
    assert main(f"learn {options} -o learned.tw".split()) == 0
    capsys.readouterr()
    first, second = (as_json(capsys, f"compare {rest} --quick") for rest in (options, "learned.tw events.csv"))
    assert [each["curve"] for each in first["contenders"]] == [each["curve"] for each in second["contenders"]]
    assert "may have seen" not in "".join(second["notes"])


def test_goes_on_without_lightgbm(files, capsys):
    result = as_json(capsys, "compare rules.tw events.csv")
    assert "pip install lightgbm" in result["notes"][-1]
    assert [each["name"] for each in result["contenders"]][:3] == ["Timeweaver", "the paper's GA", "count thresholds"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rules.tw", "name the files of events"),
        ("events.csv --features code", "--warning, --monitoring, --target or --targets"),
        ("rules.tw events.csv --warning 1m", "leave out warning"),
        ("rules.tw events.csv --holdout 0", "needs held-out data"),
        ("rules.tw events.csv --plot plot.png", "ends in .svg"),
        ("rules.tw events.csv --plot rules.tw", "ends in .svg"),
    ],
)
def test_bad_usage(files, capsys, command, message):
    assert main(["compare", *command.split()]) == 2
    assert message in capsys.readouterr().err
