import json
import threading

import pytest

from twruntime.errors import TimeweaverError


def test_each_alert_is_posted_as_written(hook, open_outbox, alerts, messages, tmp_path):
    outbox, lines = open_outbox("--webhook", hook.start().url + "/in?x=1", state=None), alerts("a", 'b"\n\u2028', "c")
    outbox.put(lines)
    assert outbox.close(30) == 0
    assert hook.taken == [json.loads(line) for line in lines.splitlines()]
    assert {path for path, _ in hook.requests} == {"/in?x=1"}
    assert len(hook.clients) == 1
    assert messages == list(tmp_path.iterdir()) == []


def test_sinks_that_are_down_or_slow_hold_up_nothing(new_hook, open_outbox, alerts, eventually):
    down, slow, well = new_hook(), new_hook().start(), new_hook().start()
    release = threading.Event()
    slow.answer = lambda _: release.wait() and 200
    outbox = open_outbox("--webhook", down.url, "--webhook", slow.url, "--webhook", well.url)
    for entity in "abc":
        outbox.put(alerts(entity))
        outbox.sync()
    eventually(lambda: outbox.backlog == 6 and outbox.failures)
    assert well.entities == list("abc")
    release.set()
    down.start()
    assert outbox.close(30) == 0
    assert down.entities == slow.entities == list("abc")


def test_backlog_outlasts_a_restart_and_follows_a_corrected_url(new_hook, open_outbox, alerts, messages):
    wrong, right = new_hook(), new_hook().start()
    for entity, waiting in (("a", 1), ("b", 2)):
        outbox = open_outbox("--webhook", wrong.url)
        outbox.put(alerts(entity))
        assert outbox.close(0) == waiting
    assert "webhook 1: 2 alerts are undelivered; the next run with this --state sends them" in messages
    assert open_outbox("--webhook", right.url).close(30) == 0
    assert right.entities == ["a", "b"]


def test_without_state_the_undelivered_are_left_in_a_named_file(hook, open_outbox, alerts, messages, tmp_path):
    outbox, lines = open_outbox("--webhook", hook.url, state=None), alerts("a", "b")
    outbox.put(lines)
    assert outbox.close(0.05) == 2
    (kept,) = tmp_path.glob("twrun-*/*")
    assert kept.read_bytes() == lines
    assert f"webhook 1: 2 alerts are undelivered; they are in {kept}" in messages


def test_predictions_that_expire_in_the_backlog_page_nobody(hook, open_outbox, alerts, messages, eventually):
    outbox = open_outbox("--webhook", hook.url)
    outbox.put(alerts("history", age=7200) + alerts("just", age=3599.8) + alerts("fresh"))
    eventually(lambda: outbox.expired == 2)
    hook.start()
    assert outbox.close(30) == 0
    assert hook.entities == ["fresh"]
    assert "webhook 1: 2 alerts were not sent, as their window had passed" in messages
    assert any("give --zone" in message for message in messages)


@pytest.mark.parametrize("status", [400, 413, 422])
def test_refused_alert_is_set_aside(hook, open_outbox, alerts, messages, tmp_path, status):
    hook.start().answer = lambda alert: status if alert["entity"] == "bad" else 200
    outbox = open_outbox("--webhook", hook.url)
    outbox.put(alerts("a", "bad", "c"))
    assert outbox.close(30) == 1
    (kept,) = tmp_path.glob("outbox/*.refused.jsonl")
    assert (hook.entities, json.loads(kept.read_bytes())["entity"]) == (["a", "c"], "bad")
    assert str(kept) in messages[-1]


def test_alert_that_always_fails_lets_others_pass(hook, open_outbox, alerts, eventually):
    hook.start().answer = lambda alert: 500 if alert["entity"] == "bad" else 200
    outbox = open_outbox("--webhook", hook.url)
    outbox.put(alerts("bad", "b", "c"))
    eventually(lambda: outbox.backlog == 1)
    assert hook.entities == ["b", "c"]


@pytest.mark.parametrize("status", [307, 401, 404, 429, 503])
def test_other_answers_are_retried_at_the_same_address(hook, open_outbox, alerts, status):
    statuses = [200, status]
    hook.start().answer = lambda _: statuses.pop()
    outbox = open_outbox("--webhook", hook.url)
    outbox.put(alerts("a"))
    assert (outbox.close(30), outbox.failures, hook.entities) == (0, 1, ["a"])
    first, second = ((path, headers["Idempotency-Key"]) for path, headers in hook.requests)
    assert first == second


def test_damaged_backlog_is_an_error_and_is_left_alone(hook, open_outbox, tmp_path):
    open_outbox("--webhook", hook.url).close(0)
    (path,) = tmp_path.glob("outbox/*")
    path.write_bytes(b"damaged" * 1000)
    with pytest.raises(TimeweaverError, match="the backlog of alerts cannot be used"):
        open_outbox("--webhook", hook.url)
    assert path.read_bytes() == b"damaged" * 1000


def test_twrun_delivers_after_being_killed_with_a_backlog(hook, twrun, eventually, tmp_path):
    entities, output = [f"h{number}" for number in range(50)], tmp_path / "out.jsonl"
    process = twrun("--state", "state", "--webhook", hook.url, "--follow", "--lateness", "0", entities=entities)
    eventually(lambda: output.exists() and output.read_bytes().count(b"\n") == len(entities))
    process.kill()
    process.wait()
    assert twrun("--state", "state", "--webhook", hook.start().url).wait(60) == 0
    assert set(hook.entities) == set(entities)


def test_twrun_fails_when_an_alert_was_refused(hook, twrun):
    hook.start().answer = lambda _: 400
    process = twrun("--state", "state", "--webhook", hook.url, entities=["a"])
    assert "1 alerts were refused" in process.communicate(timeout=60)[1]
    assert process.returncode == 2


def test_replayed_history_pages_nobody(hook, open_outbox, alerts):
    outbox = open_outbox("--webhook", hook.start().url)
    for _ in range(200):
        outbox.put(alerts("old", age=7200))
    assert (outbox.close(30), outbox.expired, hook.taken) == (0, 200, [])
