"""Prometheus metrics. Nothing is imported and no port is opened unless they are asked for."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import msgspec

from twruntime.errors import TimeweaverError

if TYPE_CHECKING:
    from prometheus_client import Metric

_LOOPBACK = "127.0.0.1"


class Readings(msgspec.Struct, kw_only=True):
    """The monitor's figures at one moment."""

    events: int = 0
    rejects: Mapping[str, int] = {}
    """By cause."""
    late_events: int = 0
    firings: Mapping[str, int] = {}
    """By the name of the rule."""
    live_entities: int = 0
    held_events: int = 0
    evictions: int = 0
    clock_resets: int = 0
    last_event_age: float | None = None
    """In seconds; None before the first event."""
    checksum: str = ""
    reload_failures: int = 0
    sink_failures: int = 0
    backlog: int = 0
    expired: int = 0
    refused: int = 0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metrics",
        metavar="[HOST:]PORT",
        type=_address,
        help=f"serve Prometheus metrics, on {_LOOPBACK} unless a host is given (default: off)",
    )


def serve(arguments: argparse.Namespace, collect: Callable[[], Readings]) -> Callable[[], None] | None:
    """Start serving, if asked to, and return what stops it. Each scrape calls `collect` from another thread."""
    if arguments.metrics is None:
        return None
    from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
    from prometheus_client.registry import Collector

    class Monitor(Collector):
        def collect(self) -> Iterator["Metric"]:
            return _families(collect())

    registry = CollectorRegistry()
    registry.register(Monitor())
    ProcessCollector(registry=registry)
    host, port = arguments.metrics
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise TimeweaverError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None

    def stop() -> None:
        server.shutdown()
        server.server_close()

    return stop


def _address(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{text}" if ":" in text else f"//:{text}")
        if parts.port and not parts.path:
            return parts.hostname or _LOOPBACK, parts.port
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a port or HOST:PORT, such as 9464 or [::1]:9464")


def _families(now: Readings) -> Iterator["Metric"]:
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily

    for name, meaning, count in (
        ("events", "Events that reached the rules.", now.events),
        ("late_events", "Events that came too late to be matched.", now.late_events),
        ("evictions", "Entities dropped at the memory budget while a rule could still use them.", now.evictions),
        ("clock_resets", "Times that an entity started afresh because its clock jumped.", now.clock_resets),
        ("reload_failures", "Rulesets that could not be loaded.", now.reload_failures),
        ("sink_failures", "Failed attempts to deliver alerts.", now.sink_failures),
        ("expired_alerts", "Alerts not sent because their window had passed.", now.expired),
        ("refused_alerts", "Alerts that a sink refused for good.", now.refused),
    ):
        yield CounterMetricFamily(f"twrun_{name}", meaning, count)
    for name, meaning, label, counts in (
        ("rejects", "Lines that could not be used.", "cause", now.rejects),
        ("firings", "Firings, whether or not they became alerts.", "rule", now.firings),
    ):
        family = CounterMetricFamily(f"twrun_{name}", meaning, labels=[label])
        for value, count in dict(counts).items():
            family.add_metric([value], count)
        yield family
    for name, meaning, level in (
        ("live_entities", "Entities whose state is in memory.", now.live_entities),
        ("held_events", "Events that wait for stragglers.", now.held_events),
        ("last_event_age_seconds", "The age of the last event.", now.last_event_age),
        ("sink_backlog", "Alerts that wait for delivery, summed over the sinks.", now.backlog),
    ):
        yield GaugeMetricFamily(f"twrun_{name}", meaning, level)
    yield InfoMetricFamily("twrun_ruleset", "The ruleset that is running.", {"checksum": now.checksum})
