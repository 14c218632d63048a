"""Each page's `sh` and `python` blocks run, in order, in the folder that the demo writes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, ROOT, blocks

WITH_A_TEST_OF_THEIR_OWN = {"README.md", "tutorial.md", "recipes.md", "deployment.md", "spark.md"}
WITH_A_TEST_OF_THEIR_OWN |= {"benchmarks.md", "learning-results.md"}
SMALL_BENCHMARKS = {
    "benchmarks --data": "benchmarks --quick --data",
    "benchmarks.reading": "benchmarks.reading --megabytes 5 --repeats 1",
    "benchmarks.learning_speed": "benchmarks.learning_speed --events 20000 --repeats 1 --sizes 20000 40000",
    "benchmarks.edge": "benchmarks.edge --events 20000 --sec-events 5000 --probes 20 --repeats 1",
    "benchmarks.spark": "benchmarks.spark --events 20000 --part 10000 --rules 5",
    "churn 100000000": "churn 100000",
    "live 1000000": "live 10000",
}

needs_package_index = pytest.mark.skipif(os.environ.get("CI") != "true", reason="needs a package index; set CI=true")
needs_spark = pytest.mark.skipif(not (find_spec("pyspark") and shutil.which("java")), reason="needs PySpark and Java")


def examples(name):
    return [(language, code) for language, code in blocks(name) if language in ("sh", "python")]


def run(examples, folder, changes=None):
    """Returns what the blocks printed. A page's Python blocks are one program, run after its commands."""
    path = os.pathsep.join([str(folder / "mocks"), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment, output = os.environ | {"PATH": path}, ""
    for language, command in ("sh", ["bash", "-euo", "pipefail", "-c"]), ("python", [sys.executable, "-c"]):
        code = "\n".join(code for each, code in examples if each == language)
        for old, new in (changes or {}).items() if language == "sh" else ():
            assert old in code
            code = code.replace(old, new)
        done = subprocess.run([*command, code], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        output += done.stdout
    return output


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    run([("sh", "timeweaver demo")], folder)
    return folder / "timeweaver-demo"


@pytest.fixture
def folder(demo, tmp_path):
    """The demo's files, and the folders of the repository that pages name."""
    folder = shutil.copytree(demo, tmp_path / "work")
    for name in "rulesets", "deploy", "runtime", "benchmarks":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "build", "*.egg-info"))
    return folder


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name) and name not in WITH_A_TEST_OF_THEIR_OWN])
def test_page(name, folder):
    before = set(folder.iterdir())
    printed = run(examples(name), folder)
    assert printed or set(folder.iterdir()) > before or any("assert" in code for _, code in examples(name))


def test_readme(folder):
    _, *own_log = examples("README.md")
    assert json.loads(run(own_log, folder).splitlines()[-1])["entity"].startswith("new-")


@pytest.mark.skipif(not Path(sys.prefix, "installed.toml").exists(), reason="needs the environment that ./dev sets up")
def test_readme_first_commands(tmp_path):
    dev = f"VENV={sys.prefix} {ROOT}/dev"
    changes = {"./dev demo": f"{dev} demo", "./dev test": f"{dev} test tests/test_releases.py"}
    assert re.search(r"(?s)^Learned \d+ rules.* passed", run(examples("README.md")[:1], tmp_path, changes))


def test_tutorial(shared, tmp_path):
    with tarfile.open(shared / "data/huawei_alarms/18V_55N_Wireless.tar.gz") as archive:
        (tmp_path / "Alarm.csv").write_bytes(archive.extractfile("18V_55N_Wireless/Alarm.csv").read())
    printed = run(examples("tutorial.md"), tmp_path)
    assert "1 test passed" in printed
    assert '"entity":"28"' in printed
    assert "thrice" not in (tmp_path / "rules.html").read_text()
    assert '"rule":"r1"' in (tmp_path / "alerts.jsonl").read_text()


@needs_spark
def test_spark(folder):
    run(examples("spark.md"), folder)
    local = run([("sh", "timeweaver score rules.tw alarms.csv | cut -d, -f2-")], folder)
    assert sorted((folder / "firings.csv").read_text().splitlines()) == sorted(local.splitlines())
    assert "rule r1" in (folder / "spark.tw").read_text()


@needs_package_index
@pytest.mark.skipif(not all(map(shutil.which, ("amtool", "systemd-analyze"))), reason="needs amtool and systemd")
def test_deployment(folder, tmp_path):
    """A scratch folder stands in for /opt and /etc, and mocks for the service manager and the other host."""
    host = tmp_path / "host"
    changes = {"/opt/": f"{host}/opt/", "/etc/": f"{host}/etc/"}
    for made in host / "etc/systemd/system", host / "etc/logrotate.d", folder / "mocks":
        made.mkdir(parents=True)
    unit = folder / "deploy/twrun.service"
    unit.write_text(re.sub("/opt/|/etc/", lambda found: changes[found[0]], unit.read_text()))
    mocks = {"systemctl": "true", "journalctl": "true", "scp": 'cp "$1" "${2#HOST:}"', "ssh": 'shift; "$@"'}
    for program, script in mocks.items():
        (folder / "mocks" / program).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "mocks" / program).chmod(0o755)
    assert run(examples("deployment.md"), folder, changes).endswith("predictions\n")
    monitor = f"{host}/opt/timeweaver/bin/twrun {host}/etc/timeweaver/rules.twb unseen.jsonl"
    assert run([("sh", monitor)], folder) == run([("sh", "twrun rules.twb unseen.jsonl")], folder) != ""


@needs_package_index
@needs_spark
@pytest.mark.skipif(not shutil.which("sec"), reason="needs SEC")
def test_benchmarks_on_small_input(folder, shared):
    printed = run(examples("benchmarks.md"), folder, SMALL_BENCHMARKS | {"DATA_FOLDER": str(shared / "data")})
    assert "learned on bgl" in printed
    assert "Window functions" in printed


def test_learning_benchmark_on_one_task(folder, shared):
    changes = {"DATA_FOLDER": str(shared / "data"), "--tasks all": "--tasks hbm --splits 0.7"}
    assert "| hbm | 0." in run(examples("learning-results.md"), folder, changes)
