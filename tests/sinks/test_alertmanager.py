"""Against the real server, with the configuration that the deployment page gives."""

import http.client
import json
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from twruntime.notices import Notices
from twruntime.sinks import receivers
from twruntime.twb import checksum

PROGRAM = shutil.which("prometheus-alertmanager")
CONFIGURATION = Path(__file__).resolve().parents[2] / "deploy/alertmanager.yml"

pytestmark = pytest.mark.skipif(PROGRAM is None, reason="needs Debian's prometheus-alertmanager on PATH")


class Server:
    def __init__(self, folder, port, pager, eventually):
        self.url, self._port, self._eventually = f"http://127.0.0.1:{port}", port, eventually
        configuration = folder / "alertmanager.yml"
        configuration.write_text(CONFIGURATION.read_text().replace("http://127.0.0.1:5001", pager.url))
        self._command = [PROGRAM, f"--config.file={configuration}", f"--storage.path={folder / 'alertmanager'}"]
        self._command += [f"--web.listen-address=127.0.0.1:{port}", "--cluster.listen-address="]

    def start(self):
        self._process = subprocess.Popen(self._command)
        self._eventually(lambda: self._process.poll() is not None or self.alerts() is not None)
        assert self._process.poll() is None

    def stop(self):
        self._process.kill()
        self._process.wait()

    def alerts(self):
        connection = http.client.HTTPConnection("127.0.0.1", self._port)
        try:
            connection.request("GET", "/api/v2/alerts")
            return json.load(connection.getresponse())
        except ConnectionError:
            return None
        finally:
            connection.close()

    def entities(self):
        return sorted(alert["labels"].get("entity", "") for alert in self.alerts())


@pytest.fixture
def server(tmp_path, free_port, hook, eventually):
    server = Server(tmp_path, free_port, hook.start(), eventually)
    try:
        server.start()
        yield server
    finally:
        server.stop()


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def test_alert_from_twrun_pages(server, hook, twrun, ruleset, eventually):
    assert twrun("--alertmanager", server.url, entities=["s1"]).wait(60) == 0
    (alert,) = server.alerts()
    assert alert["labels"] == {"alertname": "pair", "entity": "s1", "source": "timeweaver"}
    assert alert["annotations"]["ruleset"] == checksum(ruleset)
    assert seconds(alert["endsAt"]) - seconds(alert["startsAt"]) == pytest.approx(3600, abs=0.01)
    assert seconds(alert["annotations"]["expected_from"]) - seconds(alert["startsAt"]) == pytest.approx(20, abs=0.01)
    (page,) = eventually(lambda: hook.taken)
    assert (page["receiver"], page["groupLabels"]) == ("predictions", {"alertname": "pair", "entity": "s1"})


def test_firing_alerts_return_after_both_sides_are_killed(server, twrun, eventually):
    arguments = "--alertmanager", server.url, "--state", "state", "--follow", "--lateness", "0"
    process = twrun(*arguments, entities=["s1"])
    eventually(server.entities)
    process.kill()
    process.wait()
    server.stop()
    twrun(*arguments, entities=["s2"])
    server.start()
    eventually(lambda: server.entities() == ["s1", "s2"])


def test_firing_alerts_are_resent_to_a_restarted_server(server, open_outbox, alerts, eventually, monkeypatch):
    monkeypatch.setattr(receivers.Alertmanager, "resend_seconds", 0.2)
    entities = [f"h{number:03}" for number in range(70)]
    outbox = open_outbox("--alertmanager", server.url + "/api/v2/alerts")
    outbox.put(alerts(*entities))
    eventually(lambda: not outbox.backlog)
    server.stop()
    server.start()
    eventually(lambda: server.entities() == entities)


def test_firing_alerts_are_resent_by_the_next_run(server, open_outbox, alerts, eventually):
    outbox = open_outbox("--alertmanager", server.url)
    outbox.put(alerts("a", "a", "b"))
    assert outbox.close(30) == 0
    server.stop()
    server.start()
    open_outbox("--alertmanager", server.url)
    eventually(lambda: server.entities() == ["a", "b"])


def test_only_the_invalid_alert_of_a_request_is_set_aside(server, open_outbox, alerts, monkeypatch, tmp_path):
    labels = receivers._labels
    # The server accepts all that twrun makes, so an alert is spoiled with an empty label name.
    monkeypatch.setattr(receivers, "_labels", lambda notice: {"": "x"} if notice.entity == "bad" else labels(notice))
    outbox = open_outbox("--alertmanager", server.url)
    outbox.put(alerts("a", "bad", "c"))
    assert outbox.close(30) == 1
    assert server.entities() == ["a", "c"]
    assert json.loads(next(tmp_path.glob("outbox/*.refused.jsonl")).read_bytes())["entity"] == "bad"


def test_odd_entities_and_clocks(server, open_outbox, alerts):
    outbox = open_outbox("--alertmanager", server.url)
    outbox.put(alerts("", 'é"{{ x }}\n') + alerts("ahead", age=-1e9) + alerts("behind", age=1e9))
    assert (outbox.close(30), outbox.expired) == (0, 1)
    assert server.entities() == ["", "ahead", 'é"{{ x }}\n']
    assert max(seconds(alert["endsAt"]) for alert in server.alerts()) <= time.time() + 3600


def test_a_prediction_soon_after_another_has_ended_pages_too(server, hook, open_outbox, ruleset, eventually):
    outbox, notices = (
        open_outbox("--alertmanager", server.url),
        Notices(replace(ruleset, warning=0, monitoring=2 * 10**6)),
    )
    for count in (1, 2):
        outbox.put(notices.encode([(count, "a", time.time_ns() // 1000, 0)]))
        eventually(lambda: len(hook.taken) == count)  # noqa: B023
        if count == 1:
            eventually(lambda: not server.alerts())
            time.sleep(2.5)
    assert [page["alerts"][0]["annotations"]["row"] for page in hook.taken] == ["1", "2"]
