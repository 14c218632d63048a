"""The Python API has the habits of the commands."""

import inspect
import json
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import twdsl
import twlearn
import twruntime
from twcli.main import main
from twlearn.simulation import simulate

PROBLEM = {"time": "time", "entity": "switch", "features": "device,code", "target": "<code=FAILURE>"}
PROBLEM |= {"warning": "20s", "monitoring": "8h"}
OPTIONS = [word for name, value in PROBLEM.items() for word in (f"--{name}", value)]
RULES = """
time time entity host features message warning 1s monitoring 1h
@source(mask=message)
rule down = 0: <"link # down">
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def alarms(tmp_path_factory):
    path = tmp_path_factory.mktemp("api") / "alarms.csv"
    simulate(6, 12_000, 0).events.write_csv(path)
    return str(path)


@pytest.fixture(scope="module")
def learned(alarms):
    return twlearn.learn(alarms, **PROBLEM)


def test_every_function_takes_rules_then_events_and_a_reading():
    functions = [each for name in twlearn.__all__ if inspect.isfunction(each := getattr(twlearn, name))]
    assert len(functions) > 10
    for function in functions:
        names = list(inspect.signature(function).parameters)
        assert names[: names.index("events")] in ([], ["rules"], ["old", "new"]), function
        assert "reading" in names, function


@pytest.mark.parametrize("package", [twlearn, twdsl, twruntime])
def test_every_export_is_documented(package):
    exports = {name: getattr(package, name) for name in package.__all__}
    described = {name: each.__doc__ or "" for name, each in exports.items() if callable(each)}
    # A dataclass without a docstring gets its signature as one.
    assert [name for name, text in described.items() if not text or text.startswith(f"{name}(")] == []


def test_reading_overrides_only_what_it_names():
    Path("rules.tw").write_text(RULES)
    Path("log.csv").write_text("time,host,message\n2024-01-01 01:00,a,link 7 down\n")
    firings = twlearn.score("rules.tw", "log.csv", reading=twlearn.Reading(zone="Europe/Paris"))
    assert [(time.hour, rule) for time, rule in firings.select("time", "rule").rows()] == [(0, "down")]


@pytest.mark.parametrize("lateness", ["1m", 60, timedelta(minutes=1)])
def test_stream_takes_durations_as_learn_does_and_gives_what_twrun_writes(lateness):
    stream = twruntime.Stream(twdsl.compile_text(RULES), lateness=lateness)
    outcomes = [stream.push({"time": time, "host": "a", "message": "link 1 down"}) for time in (100, 100, 40, 39)]
    assert [outcome.late for outcome in outcomes] == [[], [], [], [0]]
    (notice,) = [notice for outcome in (*outcomes, stream.flush()) for notice in outcome.notices]
    assert (notice.row, notice.rule, notice.expected_until.timestamp()) == (3, "down", 3640)


def test_path_in_place_of_a_loaded_ruleset_says_how_to_load_it():
    with pytest.raises(TypeError, match=r"twruntime\.load"):
        twruntime.Monitor("rules.twb")


@pytest.mark.parametrize("edit", ["rule mine = 0: <code=X>\n", "# Agreed with the night shift.\n"])
def test_saving_keeps_a_copy_of_each_edited_file(learned, edit):
    for copy in "rules.tw.bak", "rules.tw.bak2":
        Path("rules.tw").write_text(edited := learned.text + edit + f"# {copy}\n")
        with pytest.warns(twruntime.TimeweaverWarning, match=f"kept as {copy}$"):
            learned.save("rules.tw")
        assert (Path(copy).read_text(), Path("rules.tw").read_text()) == (edited, learned.text)


def test_learning_again_leaves_no_copy_of_an_unedited_file(learned, alarms):
    learned.save("rules.tw")
    assert not twdsl.fmt("rules.tw")
    assert main(["learn", alarms, *OPTIONS, "--seed", "1", "-o", "rules.tw"]) == 0
    assert Path("rules.tw").read_text() != learned.text
    assert [path.name for path in Path().iterdir()] == ["rules.tw"]


def test_what_is_made_of_an_unedited_file_is_unedited_and_else_not(learned, alarms):
    for edit, copies in ("", []), ("# Mine.\n", ["small.tw.bak"]):
        Path("rules.tw").write_text(learned.text + edit)
        for pick in "1", "0":
            assert main(["simplify", "rules.tw", alarms, "-o", "small.tw", "--pick", pick]) == 0
        assert [path.name for path in Path().glob("*.bak*")] == copies


def test_text_is_not_saved_as_a_compiled_file(learned):
    with pytest.raises(twruntime.InputError, match=r"name a \.tw file"):
        learned.save("rules.twb")


def test_figures_hold_when_a_column_is_named_with_a_separate_accent(alarms):
    code = "co\u0301de"
    events = pl.read_csv(alarms).rename({"code": code})
    twlearn.learn(events, **PROBLEM | {"features": code, "target": f'<"{code}"=FAILURE>'}).save("rules.tw")
    assert not twdsl.check("rules.tw").problems


def test_one_value_and_a_list_of_it_are_no_difference():
    assert twlearn.diff(*map(twdsl.compile_text, (RULES, RULES.replace("=message", "=[message]")))).settings == []


def test_json_of_each_command_is_to_dict_of_its_function(learned, alarms, capsys):
    learned.save("rules.tw")
    rules, source = "rules.tw", {name: PROBLEM[name] for name in ("time", "entity", "features")}
    firings = twlearn.score(rules, alarms).filter(rule="r1")
    firings.select("time", switch="entity").write_csv("alerts.csv")
    row = firings["row"][0]
    for command, result in [
        (["learn", alarms, *OPTIONS, "-o", "a.tw"], learned),
        (["learn", alarms, "--from", rules, "-o", "b.tw"], twlearn.improve(rules, alarms)),
        (["simplify", rules, alarms], twlearn.simplify(rules, alarms)),
        (["explain", rules, alarms, "--missed"], twlearn.explain_missed(rules, alarms)),
        (["explain", rules, alarms, "--row", str(row)], twlearn.explain_row(rules, alarms, row)),
        (["diff", rules, "b.tw", alarms], None),
        (
            ["distill", alarms, "--alerts", "alerts.csv", *OPTIONS[:6], "-o", "c.tw"],
            twlearn.distill(alarms, "alerts.csv", **source),
        ),
    ]:
        assert main([*command, "--json"]) == 0
        expected = (result or twlearn.diff(rules, "b.tw", alarms)).to_dict()
        assert json.loads(capsys.readouterr().out) == json.loads(json.dumps(expected)), command
