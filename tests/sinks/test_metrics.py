import argparse
import http.client
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from twruntime.errors import TimeweaverError
from twruntime.running import metrics
from twruntime.twb import checksum


def parse(*arguments):
    parser = argparse.ArgumentParser()
    metrics.add_arguments(parser)
    return parser.parse_args(arguments)


def scrape(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    except ConnectionError:
        return {}
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_off_unless_asked_for():
    assert metrics.serve(parse(), metrics.Readings) is None


@pytest.mark.parametrize(("text", "host"), [("94", "127.0.0.1"), (":94", "127.0.0.1"), ("[::1]:94", "::1")])
def test_loopback_unless_a_host_is_given(text, host):
    assert parse("--metrics", text).metrics == (host, 94)


@pytest.mark.parametrize("text", ["", "host", "0", "65536", "http://localhost:94", "94/metrics"])
def test_bad_address(text, capsys):
    with pytest.raises(SystemExit):
        parse("--metrics", text)
    assert "is not a port or HOST:PORT" in capsys.readouterr().err


def test_scrape_gives_the_current_readings(free_port):
    readings = metrics.Readings(events=5, rejects={"unreadable": 2}, firings={'a "b"\n': 3})
    stop = metrics.serve(parse("--metrics", str(free_port)), lambda: readings)
    first = scrape(free_port)
    readings.last_event_age = 1.5
    assert scrape(free_port)["twrun_last_event_age_seconds",] == 1.5
    stop()
    assert ("twrun_last_event_age_seconds",) not in first
    assert first["twrun_events_total",] == 5
    assert first["twrun_rejects_total", "unreadable"] == 2
    assert first["twrun_firings_total", 'a "b"\n'] == 3


def test_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(TimeweaverError, match="cannot serve metrics"):
        metrics.serve(parse("--metrics", str(taken.getsockname()[1])), metrics.Readings)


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
