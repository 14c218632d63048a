"""Each way of installing gives a product that works away from the checkout."""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.environ.get("CI") != "true", reason="needs a package index; set CI=true to run")

ROOT = Path(__file__).resolve().parent.parent
RULES = "time time\nentity host\nfeatures code\nwarning 1s\nmonitoring 1h\nrule pair = 5s: <A> * <B>\n"
EVENTS = '{"time": 1, "host": "h", "code": "A"}\n{"time": 2, "host": "h", "code": "B"}\n'
VARIED_RULES = f"""{RULES}
rule next = 9s: <A> . <B>
rule burst = 20s: <C>{{2}} | <[A,D]>
rule uncleared = 30s: <A> * !<B> * <C> unless <D> within 4s
"""
BGL_PROBLEM = r"""
--pattern '^(?P<time>\S+) (?P<midplane>R\w\w-M\d)?\S* \S+ \S+ \S+ (?P<message>.*)' --mask message
--time time --entity midplane --features message --target '<message="Error: unable to mount filesystem">'
--warning 1m --monitoring 1d
"""
BGL_EDIT = """
rule panics = 1h: <"rts panic! - stopping execution">{2}
test twice for panics { 0s <"rts panic! - stopping execution">{2} fires }
"""
TWRUN_IF_COMPILED = """
import gc, sys, twruntime.twrun, twruntime.matching.warmup
twruntime.matching.warmup._WORTHWHILE_SECONDS = 0  # Otherwise only a long log makes it switch.
status = twruntime.twrun.main()
kernels = [each for each in gc.get_objects() if type(each) is sys.modules["numba.core.registry"].CPUDispatcher]
assert any(kernel.signatures and kernel.__module__.startswith("twruntime.") for kernel in kernels)
sys.exit(status)
"""


def run(*command, cwd, **variables):
    unset = {"PYTHONPATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"}
    environment = {name: value for name, value in os.environ.items() if name not in unset} | variables
    done = subprocess.run(command, cwd=cwd, env=environment, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, folder):
    """The `bin` folder of a new environment that holds the requirement."""
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/pip", "install", "--no-compile", requirement, cwd=folder)
    return folder / "venv/bin"


def assert_twrun_works(programs, folder, **variables):
    (folder / "events.jsonl").write_text(EVENTS)
    alerts = run(programs / "twrun", "rules.twb", "events.jsonl", cwd=folder, **variables)
    assert [(alert["row"], alert["rule"]) for alert in map(json.loads, alerts.splitlines())] == [(2, "pair")]


def assert_product_works(programs, folder, **variables):
    (folder / "rules.tw").write_text(RULES)
    run(programs / "timeweaver", "compile", "rules.tw", "-o", "rules.twb", cwd=folder, **variables)
    assert_twrun_works(programs, folder, **variables)
    firings = run(programs / "timeweaver", "score", "rules.twb", "events.jsonl", cwd=folder, **variables)
    assert [line.split(",")[::3] for line in firings.splitlines()] == [["row", "rule"], ["2", "pair"]]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A new repository of the working tree's files, so that builds neither use nor leave anything in the checkout."""
    folder = tmp_path_factory.mktemp("source") / "timeweaver"
    leftovers = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text().splitlines()]
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", *leftovers))
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Copy", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def from_wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # `build` makes the wheel from the source distribution, which tests that too.
    run(sys.executable, "-m", "build", "--outdir", folder, source, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    return install(wheel, folder)


def test_wheel_works(from_wheel, tmp_path):
    assert_product_works(from_wheel, tmp_path)


def test_wheel_claims_no_name_that_a_host_program_may_own(from_wheel, tmp_path):
    program = "import importlib.metadata as m; print(*{f.parts[0] for f in m.files('timeweaver-rules')})"
    names = run(from_wheel / "python", "-c", program, cwd=tmp_path).split()
    assert {name for name in names if "." not in name} == {"twruntime", "twdsl", "twlearn", "twcli"}


@contextmanager
def nothing_writable(programs, folder):
    """Makes an install read-only, and gives a HOME that is no folder."""
    # Permissions do not stop root, but a file where a folder is wanted stops everyone.
    for package in programs.parent.glob("lib/*/site-packages/tw*/**/__init__.py"):
        (package.parent / "__pycache__").touch()
    (folder / "home").touch()
    run("chmod", "-R", "a-w", programs.parent, cwd=folder)
    try:
        yield str(folder / "home")
    finally:
        run("chmod", "-R", "u+w", programs.parent, cwd=folder)


def test_git_install_works_where_no_cache_can_be_written(source, tmp_path):
    programs = install(f"git+{source.as_uri()}", tmp_path)
    with nothing_writable(programs, tmp_path) as home:
        assert_product_works(programs, tmp_path, HOME=home)


@pytest.fixture
def full_firings(tmp_path):
    """Writes rules and simulated events, and gives their firings by the full product."""
    import polars as pl

    import twdsl
    import twlearn
    import twruntime

    choose = random.Random(0).choice
    events = [{"time": second, "host": choose("xyz"), "code": choose("ABCD")} for second in range(20_000)]
    ruleset = twdsl.compile_text(VARIED_RULES)
    (tmp_path / "varied.twb").write_bytes(twruntime.dumps(ruleset))
    (tmp_path / "varied.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    firings = sorted(twlearn.score(ruleset, pl.DataFrame(events)).select("row", "entity", "rule").rows())
    assert {rule for _, _, rule in firings} == {rule.name for rule in ruleset.rules}
    return firings


def firings_of(*command, cwd, **variables):
    lines = run(*command, "varied.twb", "varied.jsonl", "--every-firing", cwd=cwd, **variables).splitlines()
    return sorted((firing["row"], firing["entity"], firing["rule"]) for firing in map(json.loads, lines))


@pytest.fixture(scope="module")
def edge(source, tmp_path_factory):
    return install(source / "runtime", tmp_path_factory.mktemp("edge"))


def test_raw_log_becomes_edited_and_tested_rules_that_alert_on_the_edge(from_wheel, edge, shared, tmp_path):
    def timeweaver(command):
        return run(from_wheel / "timeweaver", *shlex.split(command), cwd=tmp_path)

    shutil.copy(shared / "data/bgl_fatal/Best.full-loc.xz", tmp_path / "log.xz")
    timeweaver(f"learn log.xz {BGL_PROBLEM} -o rules.tw")
    timeweaver("review rules.tw log.xz")
    with (tmp_path / "rules.tw").open("a") as rules:
        rules.write(BGL_EDIT)
    assert "1 test passed" in timeweaver("test rules.tw")
    timeweaver("compile rules.tw")
    alerts = [json.loads(line) for line in run(edge / "twrun", "rules.twb", "log.xz", cwd=tmp_path).splitlines()]
    assert len(alerts) == json.loads(timeweaver("evaluate rules.tw log.xz --json"))["alerts"]["count"]
    assert "panics" in {alert["rule"] for alert in alerts}


def test_runtime_installs_alone_and_fires_as_the_full_product(edge, full_firings, tmp_path):
    installed = {package["name"] for package in json.loads(run(edge / "pip", "list", "--format=json", cwd=tmp_path))}
    assert "timeweaver-runtime" in installed
    assert not installed & {"lark", "polars", "numba", "numpy"}
    assert firings_of(edge / "twrun", cwd=tmp_path) == full_firings
    run(edge / "python", "-c", "import prometheus_client, twruntime.sinks.courier", cwd=tmp_path)


def test_jit_extra_compiles_the_kernel_where_no_cache_can_be_written(source, full_firings, tmp_path):
    programs = install(f"{source / 'runtime'}[jit]", tmp_path)
    with nothing_writable(programs, tmp_path) as home:
        assert firings_of(programs / "python", "-c", TWRUN_IF_COMPILED, cwd=tmp_path, HOME=home) == full_firings
