"""What a webhook and Alertmanager are sent."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from twruntime.notices import Notice
from twruntime.sinks.backlog import Entry
from twruntime.sinks.endpoint import Endpoint
from twruntime.sinks.sink import Sink, SinkError

_ALERTS_PATH = "/api/v2/alerts"

decode_notice = msgspec.json.Decoder(Notice).decode


class Webhook:
    """Gets one alert in each request, as the JSON object that is written to the output."""

    batch_size = 1
    resend_seconds: float | None = None

    def __init__(self, sink: Sink, name: str) -> None:
        self.name, self.endpoint = name, Endpoint(sink, name, self._path)
        self.key = f"{sink.kind}-{self.endpoint.digest}"

    def post(self, entries: Sequence[Entry]) -> int:
        """The status of the answer."""
        body = self._body(entries)
        key = f'"{hashlib.sha256(body).hexdigest()[:32]}"'
        return self.endpoint.post(body, {"Content-Type": "application/json", "Idempotency-Key": key})

    def _path(self, given: str) -> str:
        return given or "/"

    def _body(self, entries: Sequence[Entry]) -> bytes:
        return entries[0].line


class Alertmanager(Webhook):
    """Keeps alerts in memory only, so they are sent again for as long as they last."""

    batch_size = 64
    resend_seconds = 30

    def _path(self, given: str) -> str:
        return given.rstrip("/").removesuffix(_ALERTS_PATH) + _ALERTS_PATH

    def _body(self, entries: Sequence[Entry]) -> bytes:
        return msgspec.json.encode([_postable(entry) for entry in entries])


def receivers_for(sinks: Sequence[Sink]) -> list[Webhook]:
    numbers: Counter[str] = Counter()
    receivers: dict[str, Webhook] = {}
    for sink in sinks:
        numbers[sink.kind] += 1
        receiver = (Webhook if sink.kind == "webhook" else Alertmanager)(sink, f"{sink.kind} {numbers[sink.kind]}")
        if receiver.key in receivers:
            raise SinkError(f"{receiver.name} has the same URL as {receivers[receiver.key].name}")
        receivers[receiver.key] = receiver
    return list(receivers.values())


def identity(line: bytes) -> bytes:
    """Alertmanager takes alerts with the same labels for one."""
    return msgspec.json.encode(_labels(decode_notice(line)))


def _labels(notice: Notice) -> dict[str, str]:
    return {"alertname": notice.rule, "entity": notice.entity, "source": "timeweaver"}


def _postable(entry: Entry) -> dict[str, object]:
    notice = decode_notice(entry.line)
    fields = msgspec.to_builtins(notice)
    notes = {name: str(value) for name, value in fields.items() if value is not None and name not in ("entity", "rule")}
    notes["summary"] = f"{notice.rule} fired" + (f" on {notice.entity}" if notice.entity else "")
    alert: dict[str, object] = {"labels": _labels(notice), "annotations": notes}
    alert["startsAt"] = min(notice.time, datetime.now(UTC))
    if entry.ends is not None:
        alert["endsAt"] = datetime.fromtimestamp(entry.ends, UTC)
        notes["summary"] += f"; the target is expected by {notes['expected_until']}"
    return alert
