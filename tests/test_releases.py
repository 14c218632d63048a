"""What users stored with a release opens whole in every later one. The files under releases/ are never edited."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import twdsl
import twruntime
from twcli.main import main
from twlearn.learning.saving import is_sealed
from twruntime.figures import figures_of
from twruntime.operating import alerting_rules

RELEASES = Path(__file__).with_name("releases")
ALERTS = [("north/a", "not_cleared"), ("north/c", "flapping"), ("north/d", "power"), ("north/e", "reset")]
"""Each needs a partial match from the state. So do two silences: b is muted by `unless`, and f has alerted already."""


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


def later_events(release):
    return [json.loads(line) for line in (release / "after.jsonl").read_text().splitlines()]


def test_text_and_compiled_rules_mean_the_same(release):
    assert twdsl.load(release / "rules.tw") == twruntime.load(release / "rules.twb")
    assert main(["test", str(release / "rules.tw")]) == 0


@pytest.mark.parametrize("text", sorted(RELEASES.glob("*/learned.tw")), ids=lambda path: path.parent.name)
def test_learned_rules_keep_their_figures_operating_point_and_seal(text):
    ruleset = twruntime.load(text.with_suffix(".twb"))
    assert twdsl.compile(text) == ruleset
    assert all(figures_of(ruleset, rule).on == "held_out" for rule in ruleset.rules)
    assert 0 < sum(alerting_rules(ruleset)) == int(ruleset.annotations["operating_point"]["rules"])
    assert is_sealed(text.read_text())


def test_monitor_state(release):
    monitor = twruntime.Monitor.restore(twruntime.load(release / "rules.twb"), (release / "monitor.state").read_bytes())
    firings = monitor.push_many(later_events(release))
    assert [(firing.entity, firing.rule) for firing in firings] == [*ALERTS, ("north/f", "reset")]


def test_stream_state(release):
    ruleset = twruntime.load(release / "rules.twb")
    stream = twruntime.Stream.restore(ruleset, (release / "stream.state").read_bytes())
    notices = [notice for event in later_events(release) for notice in stream.push(event).notices]
    notices += stream.flush().notices
    assert sorted((notice.entity, notice.rule) for notice in notices) == ALERTS


def test_twrun_state_folder(release, tmp_path):
    state = shutil.copytree(release / "twrun-state", tmp_path / "state")
    command = [sys.executable, "-m", "twruntime.twrun", release / "rules.twb", "--state", state]
    output = subprocess.run(command, input=(release / "after.jsonl").read_bytes(), capture_output=True, check=True)
    assert sorted((alert["entity"], alert["rule"]) for alert in map(json.loads, output.stdout.splitlines())) == ALERTS
