"""Prometheus metrics. Importing this takes time, so only a run that serves them does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from prometheus_client.registry import Collector

from twruntime.errors import TimeweaverError
from twruntime.running.health import Health
from twruntime.running.rejects import LATE, NO_ENTITY, UNREADABLE

if TYPE_CHECKING:
    from twruntime.sinks.outbox import Outbox


@contextmanager
def serving(host: str, port: int, health: Health, outbox: "Outbox | None") -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_Figures(health, outbox))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise TimeweaverError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()


class _Figures(Collector):
    def __init__(self, health: Health, outbox: "Outbox | None") -> None:
        self._health, self._outbox = health, outbox

    def collect(self) -> Iterator[Metric]:
        health, outbox = self._health, self._outbox
        stream, rejects = health.stream, health.rejects.counts
        failures, expired, refused = (outbox.failures, outbox.expired, outbox.refused) if outbox else (0, 0, 0)
        for name, meaning, count in (
            ("events", "Events that reached the rules.", health.events),
            ("late_events", "Events that came too late to be matched.", rejects[LATE]),
            ("evictions", "Entities dropped at the memory budget while a rule could still use them.", stream.evicted),
            ("clock_resets", "Times that an entity started afresh because its clock jumped.", stream.clock_resets),
            (
                "overtaken_events",
                "Events followed by one more than the lateness older, which still fitted.",
                stream.overtaken,
            ),
            ("reload_failures", "Rulesets that could not be loaded.", health.reload_failures),
            ("sink_failures", "Failed attempts to deliver alerts.", failures),
            ("expired_alerts", "Alerts not sent because their window had passed.", expired),
            ("refused_alerts", "Alerts that a sink refused for good.", refused),
        ):
            yield CounterMetricFamily(f"twrun_{name}", meaning, count)
        # Each series starts at 0, or `increase` would miss its first step.
        by_cause = [(cause, rejects[cause]) for cause in (UNREADABLE, NO_ENTITY)]
        by_rule = list(zip((rule.name for rule in stream.ruleset.rules), stream.firings_per_rule, strict=False))
        for name, meaning, label, counts in (
            ("rejects", "Lines that could not be used.", "cause", by_cause),
            ("firings", "Firings, whether or not they became alerts.", "rule", by_rule),
        ):
            family = CounterMetricFamily(f"twrun_{name}", meaning, labels=[label])
            for value, count in counts:
                family.add_metric([value], count)
            yield family
        for name, meaning, level in (
            ("live_entities", "Entities whose state is in memory.", stream.live_entities),
            ("held_events", "Events that wait for stragglers.", stream.held_events),
            ("last_event_age_seconds", "The time since an event was last read.", health.seconds_since_event),
            ("sink_backlog", "Alerts that wait for delivery, summed over the sinks.", outbox.backlog if outbox else 0),
        ):
            yield GaugeMetricFamily(f"twrun_{name}", meaning, level)
        yield InfoMetricFamily("twrun_ruleset", "The ruleset that is running.", {"checksum": health.checksum})
