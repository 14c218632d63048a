import http.client
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from twruntime.running.options import new_parser
from twruntime.twb import checksum


def parse(*arguments):
    return new_parser().parse_args(["rules.twb", *arguments])


def scrape(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    except ConnectionError:
        return {}
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_off_unless_asked_for():
    assert parse().metrics is None


@pytest.mark.parametrize(("text", "host"), [("94", "127.0.0.1"), (":94", "127.0.0.1"), ("[::1]:94", "::1")])
def test_loopback_unless_a_host_is_given(text, host):
    assert parse("--metrics", text).metrics == (host, 94)


@pytest.mark.parametrize("text", ["", "host", "0", "65536", "http://localhost:94", "94/metrics"])
def test_bad_address(text, capsys):
    with pytest.raises(SystemExit):
        parse("--metrics", text)
    assert "is not a port or HOST:PORT" in capsys.readouterr().err


def test_port_in_use(twrun):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        process = twrun("--metrics", str(taken.getsockname()[1]))
        assert "cannot serve metrics" in process.communicate(timeout=60)[1]
    assert process.returncode == 2


def test_counters_start_at_zero_and_follow_the_log(twrun, free_port, eventually, tmp_path):
    twrun("--follow", f"--metrics={free_port}")
    first = eventually(lambda: scrape(free_port))
    assert first["twrun_rejects_total", "unreadable"] == first["twrun_firings_total", "pair"] == 0
    assert ("twrun_last_event_age_seconds",) not in first
    (tmp_path / "log.jsonl").write_text('{"time": 1, "host": "a", "code": "A"}\n{oops\n')
    eventually(lambda: scrape(free_port)["twrun_events_total",] == 1)
    assert scrape(free_port)["twrun_rejects_total", "unreadable"] == 1
    assert 0 <= scrape(free_port)["twrun_last_event_age_seconds",] < 60


def test_twrun_serves_its_figures(twrun, hook, free_port, ruleset, eventually):
    twrun("--follow", "--lateness", "0", "--state=s", f"--metrics={free_port}", "--webhook", hook.url, entities="ab")
    expected = {
        ("twrun_events_total",): 4,
        ("twrun_firings_total", "pair"): 2,
        ("twrun_live_entities",): 2,
        ("twrun_sink_backlog",): 2,
        ("twrun_ruleset_info", checksum(ruleset)): 1,
    }
    eventually(lambda: scrape(free_port).get(("twrun_sink_failures_total",)))
    eventually(lambda: expected.items() <= scrape(free_port).items())
