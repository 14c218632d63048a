"""`twrun` left running: real processes, signals and files."""

import gzip
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import twlearn
from twruntime import TimeweaverWarning, dumps, load
from twruntime.files import write_atomically
from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset
from twruntime.twrun import main

# As on an edge host. Checkpoints come sooner, so that short runs have many.
EDGE = (
    "import sys; sys.modules['numba'] = None; import twruntime.running.run; twruntime.running.run._TICK_SECONDS = 0.02;"
    "from twruntime.twrun import main; sys.exit(main())"
)
SAVED = "rules.twb", "--every-firing", "--state", "state", "--output", "out"
LIVE = "log", "--follow", "--lateness", "0"


def rule(name, *codes):
    return Rule(name, Pattern(60_000_000, tuple(Group((Member((Condition("code", (code,)),)),)) for code in codes)))


def write_rules(*rules):
    write_atomically("rules.twb", dumps(Ruleset("t", ("code",), ("host",), monitoring=5_000_000, rules=rules)))


def line(time, code="HOT", host="a"):
    return json.dumps({"t": time, "host": host, "code": code}) + "\n"


def add(text, path="log"):
    with open(path, "a") as file:
        file.write(text)


def written(key="row", path="out"):
    lines = Path(path).read_text().split("\n")[:-1] if os.path.exists(path) else []
    return [json.loads(text)[key] for text in lines]


def until(condition):
    deadline = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def said(text):
    until(lambda: text in Path("err").read_text())


def stop(process):
    process.terminate()
    assert process.wait(30) == 0


def copy_and_truncate(old, new):
    shutil.copy(old, new)
    os.truncate(old, 0)


def random_log(seed, count):
    draw = random.Random(seed)
    events = (
        line(at // 10 + draw.randrange(2), draw.choice(["HOT", "A", "B", *"xyz"]), f"h{draw.randrange(20)}")
        for at in range(count)
    )
    return "".join(text if draw.random() > 0.001 or not at else "{oops\n" for at, text in enumerate(events))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("twruntime.stream.has_numba", lambda: False)
    write_rules(rule("hot", "HOT"), rule("pair", "A", "B"))


@pytest.fixture
def start():
    processes = []

    def start(*arguments, **options):
        with open("err", "a") as err:
            processes.append(subprocess.Popen([sys.executable, "-c", EDGE, *arguments], stderr=err, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def test_files_that_overlap_in_time_fire_as_score_does():
    add(random_log(1, 4000) + line(4_000_000_000, host="h1") + line(401, "B", "h1"), "one")
    add("t,host,code\n\n" + "".join(f"{at // 20},h{at % 7},{'AB'[at % 3 == 0]}\n" for at in range(9000)), "two")
    Path("three").write_bytes(gzip.compress(random_log(2, 3000).encode()))
    assert main([*SAVED, "one", "two", "three"]) == 0
    with pytest.warns(TimeweaverWarning):
        scored = twlearn.score(load("rules.twb"), twlearn.reading.Input(["one", "two", "three"], skip_bad_rows=True))
    assert sorted(zip(written(), written("rule"), strict=True)) == sorted(scored.select("row", "rule").rows())


def by_entity(seed, count):
    events = [text for text in random_log(seed, count).splitlines(keepends=True) if "host" in text]
    return "".join(sorted(events, key=lambda text: json.loads(text)["host"]))


@pytest.mark.parametrize("options", [SAVED, ("rules.twb", "--every-firing", "--output", "out")], ids=len)
def test_files_that_are_out_of_order_fire_as_score_does(monkeypatch, capfd, options):
    monkeypatch.setattr("twruntime.running.merging.MOST_WAITING", 100)
    add(by_entity(1, 6000), "one")
    add("".join(reversed(by_entity(2, 4000).splitlines(keepends=True))), "two")
    add("".join(line(at // 2000 * 200, "AB"[at % 2], f"h{at % 7}") for at in range(6000)) + line(0, "A", "h1"), "three")
    assert main([*options, "one", "two", "three"]) == 0
    scored = twlearn.score(load("rules.twb"), ["one", "two", "three"])
    assert sorted(zip(written(), written("rule"), strict=True)) == sorted(scored.select("row", "rule").rows())
    assert capfd.readouterr().err == ""


def test_files_whose_order_would_take_too_much_memory_are_refused_at_once(capfd):
    add("".join(line(at // 3000) for at in range(9000)), "sorted")
    add(by_entity(1, 9000), "unsorted")
    assert main([*SAVED, "--memory", "1M", "sorted", "unsorted"]) == 2
    assert "unsorted is not in time order" in (message := capfd.readouterr().err)
    assert written() == []
    assert main([*SAVED, "--memory", message.partition("--memory ")[2].partition(",")[0], "sorted", "unsorted"]) == 0
    assert main(["rules.twb", "--memory", "1M", "sorted", "sorted"]) == 0


def test_a_feature_is_missed_only_if_no_file_has_it(capfd):
    add(line(1), "full")
    add("t,host\n" + "2,a\n" * 2000, "bare")
    assert (main(["rules.twb", "full", "bare"]), capfd.readouterr().err) == (0, "")
    assert main(["rules.twb", "bare", "bare"]) == 2
    assert capfd.readouterr().err == "twrun: the rules test 'code', which no event had\n"


def test_followed_files_warn_of_a_feature_that_none_has(start):
    add("t,host\n2,a\n")
    process = start("rules.twb", "other", *LIVE)
    said("twrun: the rules test 'code', which no event has had so far")
    stop(process)


@pytest.mark.parametrize("files", [["log"], ["log", "other"]], ids=len)
def test_random_kills_leave_what_an_undisturbed_run_does(start, files):
    for seed, name in enumerate(files):
        add(random_log(seed, 80_000 // len(files)), name)
    options = ["rules.twb", *files, *["--every-firing"] * (len(files) == 1)]
    began = time.monotonic()
    assert start(*options, "--state", "calm", "--output", "expected").wait(60) == 0
    whole_run, draw, kills = time.monotonic() - began, random.Random(0), 0
    add("not ours\n", "out")
    for _ in range(14):
        size = os.path.getsize("out")
        process = start(*options, "--state", "state", "--output", "out")
        if kills % 4:
            until(lambda: os.path.getsize("out") > size or process.poll() is not None)  # noqa: B023
            time.sleep(draw.uniform(0, whole_run / 25))
        else:
            time.sleep(draw.uniform(0, whole_run / 4))
        process.kill()
        kills += process.wait() == -signal.SIGKILL
    assert start(*options, "--state", "state", "--output", "out").wait(60) == 0
    assert kills >= 5
    assert Path("out").read_text() == "not ours\n" + Path("expected").read_text()
    assert Path("state/rejects.jsonl").read_text() == Path("calm/rejects.jsonl").read_text() != ""


def test_a_rerun_takes_only_new_lines():
    add(line(1) + line(2, "A") + line(3)[:9])
    for _ in range(2):
        assert (main([*SAVED, "log"]), written()) == (0, [1])
    add(line(3)[9:] + line(4, "B").rstrip())
    assert (main([*SAVED, "log"]), written()) == (0, [1, 3, 4])
    add("\n" + line(9) + line(1, "x"))
    assert (main([*SAVED, "log"]), written()) == (0, [1, 3, 4, 5])
    assert json.loads(Path("state/rejects.jsonl").read_text()).items() >= {"line": 6, "cause": "late"}.items()


@pytest.mark.parametrize("rotate", [os.rename, copy_and_truncate])
def test_following_survives_rotation_also_while_stopped(start, rotate):
    process = start(*SAVED, *LIVE)
    said("no such file yet")
    add("t,host,code\n1,a,HOT\n2,a,H")
    until(lambda: written() == [1])
    add("OT\n")
    rotate("log", "log.1")
    add("code,t,host\nHOT,3,a\nA,4,a\n")
    until(lambda: written() == [1, 2, 3])
    stop(process)
    add("HOT,5,a\n")
    rotate("log", "log.2")
    time.sleep(0.02)
    add("HOT,6,a\n")
    rotate("log", "log.1")
    add(line(7, "B"))
    process = start(*SAVED, *LIVE)
    until(lambda: len(written()) == 6)
    stop(process)
    assert (written(), written("rule")[-1]) == ([1, 2, 3, 5, 6, 7], "pair")


def test_an_output_rotated_after_a_kill_repeats_nothing(start):
    add(line(1))
    assert main([*SAVED, "log"]) == 0
    add(line(2) + line(3))
    # A limit on the size of files stands in for a full disk, and cuts the output within a line.
    add("x" * 9_999 + "\n", "out")
    limit = os.path.getsize("out") + 400
    process = start(*SAVED, "log", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert process.wait(30) == 2
    said("out: File too large")
    os.rename("out", "out.1")
    assert main([*SAVED, "log"]) == 0
    lines = (Path("out.1").read_text() + Path("out").read_text()).splitlines()
    assert [json.loads(text)["row"] for text in lines if text != "x" * 9_999] == [1, 2, 3]
    assert len(lines) == 4


@pytest.mark.parametrize("is_saved", [True, False])
def test_sigterm_keeps_held_events_if_there_is_a_state(start, is_saved):
    add(line(1, "B") + "bad\n")
    options = *(SAVED if is_saved else ("rules.twb", "--output", "out")), "log", "--lateness", "1h"
    add(line(0, "A") + "worse\n")
    process = start(*options, "--follow")
    said("log:4")
    stop(process)
    assert written() == ([] if is_saved else [1])
    if is_saved:
        assert (main(list(options)), written()) == (0, [1])


def test_the_wall_clock_releases_events_of_a_quiet_pipe(start):
    process = start(*SAVED, "--lateness", "200ms", stdin=subprocess.PIPE, text=True)
    process.stdin.write(line(1.1, "B") + line(1, "A"))
    process.stdin.flush()
    until(lambda: written() == [1])
    stop(process)


def test_rules_are_reloaded_and_a_bad_file_is_not(start, capfd):
    add(line(1, "A") + line(2))
    process = start(*SAVED, *LIVE)
    until(lambda: written() == [2])
    assert main([*SAVED, "log"]) == 2
    assert "another twrun is using this state folder" in capfd.readouterr().err
    process.send_signal(signal.SIGHUP)
    said("reloaded; rules: 2")
    write_atomically("rules.twb", b"damaged")
    said("the old rules keep running")
    add(line(3))
    until(lambda: written() == [2, 3])
    write_rules(rule("renamed", "A", "B"))
    said("reloaded; rules: 1")
    add(line(4) + line(5, "B"))
    until(lambda: written("rule") == ["hot", "hot", "renamed"])
    stop(process)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda: os.truncate("state/checkpoint", 40), "the state is damaged"),
        (lambda: os.remove("state/checkpoint"), "the state is damaged"),
        (lambda: os.truncate("state/journal-1", 40), "the state is damaged"),
        (lambda: Path("log").write_text(line(7) + line(8)), "not the input that the state was saved for"),
    ],
)
def test_unusable_state_is_refused_and_left_alone(capfd, harm, message):
    add(line(1))
    assert main([*SAVED, "log"]) == 0
    harm()
    before = {path: path.read_bytes() for path in Path("state").iterdir()}
    assert (main([*SAVED, "log"]), written()) == (2, [1])
    assert message in capfd.readouterr().err
    assert {path: path.read_bytes() for path in Path("state").iterdir()} == before


def test_the_reject_file_is_bounded(monkeypatch):
    monkeypatch.setattr("twruntime.running.rejects.MOST_FILE_BYTES", 2000)
    add(line(1) + "bad\n" * 200)
    assert main([*SAVED, "log"]) == 0
    assert [path.stat().st_size <= 2000 for path in Path("state").glob("rejects*")] == [True, True]
    assert written("line", "state/rejects.jsonl")[-1] == 201


def test_dropping_usable_state_is_reported(capfd):
    add("".join(line(1, "A", f"h{number}") for number in range(10_000)))
    assert main(["rules.twb", "log", "--memory", "256K"]) == 0
    assert "WARNING: the memory budget is used up" in capfd.readouterr().err


def test_one_of_several_tables_may_lack_a_feature():
    add("t,host\n1,a\n2,a\n", "one")
    add(line(1), "two")
    assert (main([*SAVED, "one", "two"]), written()) == (0, [3])
    assert main(["rules.twb", "one", "one"]) == 2


def test_a_log_packed_while_stopped_is_finished(start):
    add(line(1))
    assert main([*SAVED, "log"]) == 0
    Path("log.1.gz").write_bytes(gzip.compress((line(1) + line(2)).encode()))
    os.remove("log")
    add(line(3))
    process = start(*SAVED, *LIVE)
    until(lambda: written() == [1, 2, 3])
    stop(process)


def test_state_that_cannot_be_saved_is_an_error_and_loses_nothing(start):
    add("".join(line(1, "A", f"h{number}") for number in range(2000)) + line(2, "B", "h0"))
    process = start(*SAVED, "log", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)))
    assert process.wait(30) == 2
    said("cannot save the state")
    assert (main([*SAVED, "log"]), written()) == (0, [2001])


def test_a_glob_may_find_new_files_in_a_later_run():
    add(line(1), "b.log")
    assert main([*SAVED, "*.log"]) == 0
    add(line(2, host="b"), "a.log")
    add(line(3), "b.log")
    assert (main([*SAVED, "*.log"]), written("entity")) == (0, ["a", "b", "a"])


@pytest.mark.parametrize("rotate", [os.rename, copy_and_truncate])
@pytest.mark.parametrize(
    ("name", "rotated", "seen"),
    [
        ("app.log", "app.log.{}", 0),
        ("app.log", "app.{}.log", 1),
        ("pod/0.log", "pod/0.log.2024030{}-120000", 1),
    ],
    ids=["while empty", "extension kept", "behind a link"],
)
def test_two_rotations_while_stopped_lose_nothing(start, rotate, name, rotated, seen):
    os.mkdir("pod")
    if name != "app.log":
        os.symlink(name, "app.log")
    add(line(1) * seen, name)
    assert main([*SAVED, "app.log"]) == 0
    for moment in (2, 3):
        time.sleep(0.02)
        add(line(moment), name)
        rotate(name, rotated.format(4 - moment))
    add(line(4), name)
    process = start(*SAVED, "app.log", *LIVE[1:])
    until(lambda: len(written()) == seen + 3)
    stop(process)
    assert [text[-2] for text in written("time")] == [*"1" * seen, *"234"]


def test_what_a_pipe_gave_outlasts_kills_before_any_checkpoint():
    never_saving = EDGE.replace("0.02", "600")
    for text, rows in (("t,host,code\n1,a,A\n2,a,HOT\n3,a,HO", [2]), ("code,t,host\nHOT,4,a\n", [2, 3])):
        command = [sys.executable, "-c", never_saving, *SAVED, "--lateness", "0"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
            try:
                process.stdin.write(text)
                process.stdin.flush()
                until(lambda: written() == rows)  # noqa: B023
            finally:
                process.kill()
    subprocess.run(command, input=line(5, "B"), text=True, check=True)
    assert (written(), written("rule")) == ([2, 3, 4], ["hot", "hot", "pair"])
    assert written("text", "state/rejects.jsonl") == ["3,a,HO"]
    assert not list(Path("state").glob("pipe*"))


@pytest.mark.parametrize(
    ("before", "after", "entities", "rejected"),
    [
        ("host,t,code\nh,1,HOT\nweb-", "h,2,HOT\ng,3,HOT\n", ["h", "g"], ["web-h,2,HOT"]),
        ("host,t,code\nh,1,HOT\nweb-", "t,host,code\n3,g,HOT\n", ["h", "g"], ["web-"]),
        (line(1) + line(2, host="b")[:9], line(2, host="b")[9:] + line(3, host="g"), ["a", "b", "g"], []),
        (line(1) + '{"t": 2', line(3, host="g"), ["a", "g"], ['{"t": 2']),
    ],
    ids=["rest of a row", "new header", "rest of an object", "new object"],
)
def test_the_rest_of_a_cut_line_in_a_named_pipe_is_no_event_of_its_own(start, before, after, entities, rejected):
    os.mkfifo("log")
    with open("log", "r+b", buffering=0) as writer:
        for text, last in (before, entities[:1]), (after, entities[-1:]):
            writer.write(text.encode())
            process = start(*SAVED, *LIVE)
            until(lambda: written("entity")[-1:] == last)  # noqa: B023
            stop(process)
    assert (written("entity"), written("text", "state/rejects.jsonl")) == (entities, rejected)


def test_random_kills_lose_nothing_that_was_taken_from_a_pipe(start):
    draw = random.Random(0)
    for turn in range(6):
        process = start(*SAVED, "--lateness", "0", stdin=subprocess.PIPE, text=True)
        for moment in range(3 * turn, 3 * turn + 3):
            process.stdin.write(line(moment, "A", f"h{moment}") + line(moment, "B", f"h{moment - 1}") + line(moment))
            process.stdin.flush()
            until(lambda: written("rule").count("hot") > moment)  # noqa: B023
            time.sleep(draw.uniform(0, 0.02))
        process.kill()
        process.wait()
    assert written() == [row for row in range(3, 55) if row % 3 != 1]


def test_piped_input_that_ended_a_run_does_not_end_the_next():
    command = [sys.executable, "-c", EDGE, *SAVED]
    assert subprocess.run(command, input=b"t,host,kode\n1,a,HOT\n").returncode == 2
    assert (subprocess.run(command, input=b"t,host,code\n1,a,HOT\n").returncode, written()) == (0, [1])
