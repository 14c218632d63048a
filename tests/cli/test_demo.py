import contextlib
import io
import json
import os
import re
import subprocess

import pytest

import twdsl
import twlearn
import twruntime
from twcli.main import main


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The output and folder of a demo run beside an earlier one, with the commands not on the PATH."""
    parent = tmp_path_factory.mktemp("demo")
    (parent / "timeweaver-demo").mkdir()
    (parent / "timeweaver-demo/rules.tw").write_text("edited")
    (parent / "timeweaver-demo-2").write_text("a file")
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as output:
        patch.chdir(parent)
        patch.setenv("PATH", str(parent))
        assert main(["demo"]) == 0
    return output.getvalue(), parent / "timeweaver-demo-3"


def test_files_go_into_a_new_folder(demo):
    _, folder = demo
    names = {"alarms.csv", "planted.tw", "review.html", "rules.tw", "rules.twb", "unseen.jsonl"}
    assert set(os.listdir(folder)) == names
    assert os.listdir(folder.with_name("timeweaver-demo")) == ["rules.tw"]
    assert (folder.with_name("timeweaver-demo") / "rules.tw").read_text() == "edited"
    assert twruntime.load(folder / "rules.twb") == twdsl.load(folder / "rules.tw")


def test_replayed_switches_were_not_learned_from(demo):
    _, folder = demo
    seen = {line.split(",")[1] for line in (folder / "alarms.csv").read_text().splitlines()[1:]}
    unseen = {json.loads(line)["switch"] for line in (folder / "unseen.jsonl").read_text().splitlines()}
    assert (len(seen), len(unseen), seen & unseen) == (55, 25, set())


def test_printed_figures_are_those_of_the_files_and_beat_guessing(demo):
    output, folder = demo
    ruleset = twruntime.load(folder / "rules.twb")
    evaluation = twlearn.evaluate(ruleset, folder / "unseen.jsonl")
    assert "110,000 simulated alarms" in output
    for rule, figures in zip(ruleset.rules, evaluation.rules, strict=True):
        assert (f"{rule.name} = {twdsl.pattern_text(rule.pattern, ruleset.features)}\n" in output) == figures.alerting
    alerts = evaluation.alerts.measures
    assert re.search(rf"the rules that alert +{alerts.recall:.3f} +{alerts.reduced_precision:.3f}\n", output)
    assert f"raised {evaluation.alerts.measures.predictions:,} alerts" in output
    assert evaluation.area > 2 * max(naive.reduced_precision for naive in evaluation.naive_predictors.values())


def test_the_review_is_of_the_compiled_rules_on_unseen_data(demo):
    _, folder = demo
    page = (folder / "review.html").read_text(encoding="utf-8")
    assert twruntime.checksum(twruntime.load(folder / "rules.twb")) in page
    assert "none of which the rules were learned from" in page


def test_suggested_commands_work_as_printed(demo):
    output, folder = demo
    commands = output.partition("try:\n")[2]
    done = subprocess.run(["sh", "-ec", commands], cwd=folder.parent, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert '"new-sw' in done.stdout
    assert twdsl.load(folder / "earlier.tw").warning == 3_600_000_000
