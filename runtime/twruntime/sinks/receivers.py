"""How alerts are posted to a webhook and to Alertmanager.

Any part of a URL may be a secret, and an answer may quote it. So messages name a sink by its kind and number, and
hold neither the text of an answer nor that of an exception which could quote the request.
"""

import base64
import hashlib
import http.client
import re
import ssl
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from string import punctuation
from urllib.parse import quote, unquote_to_bytes, urlsplit

import msgspec

from twruntime.errors import TimeweaverError
from twruntime.notices import Notice
from twruntime.sinks.backlog import Entry
from twruntime.sinks.outbox import Sink

_TIMEOUT_SECONDS = 30
_ANSWER_BYTES = 2**16
_ALERTS_PATH = "/api/v2/alerts"
_CONNECTIONS: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}

decode_notice = msgspec.json.Decoder(Notice).decode


class SinkError(TimeweaverError):
    """A sink is wrongly given or cannot be reached."""


class Webhook:
    """Gets one alert in each request, as the JSON object that is written to the output."""

    batch_size = 1
    resend_seconds: float | None = None

    def __init__(self, sink: Sink, name: str) -> None:
        self.name, self._token_file = name, sink.token_file
        url = self._secret_in(sink.url[1:]) if sink.url.startswith("@") else sink.url
        try:
            parts = urlsplit(url)
            connection = _CONNECTIONS[parts.scheme]
            host = (parts.hostname or "").encode("idna").decode()
            if not host:
                raise ValueError
            self._connection = connection(host, parts.port or connection.default_port, timeout=_TIMEOUT_SECONDS)
            self._target = quote(self._path(parts.path) + (f"?{parts.query}" if parts.query else ""), punctuation)
        except (KeyError, ValueError, http.client.InvalidURL):
            raise SinkError(f"{name}: write the URL as http://HOST[:PORT][/PATH] or https://...") from None
        self._login = None
        if parts.username is not None:
            if sink.token_file:
                raise SinkError(f"{name}: give a user in the URL or a --token-file, not both")
            self._login = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()
        self._authorization()
        # A password is left out, as a weak one could be found from the digest.
        address = f"{parts.scheme}://{host}:{self._connection.port}{self._target}"
        self.key = f"{sink.kind}-{hashlib.sha256(address.encode()).hexdigest()[:12]}"

    def post(self, entries: Sequence[Entry]) -> int:
        """The status of the answer. A redirect is not followed."""
        body = self._body(entries)
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "twrun",
            "Idempotency-Key": f'"{hashlib.sha256(body).hexdigest()[:32]}"',
            **self._authorization(),
        }
        try:
            self._connection.request("POST", self._target, body, headers)
            with self._connection.getresponse() as answer:
                answer.read(_ANSWER_BYTES)
                if not answer.isclosed():
                    self.hang_up()
                return answer.status
        except (OSError, http.client.HTTPException) as error:
            self.hang_up()
            cause = error.reason if isinstance(error, ssl.SSLError) else getattr(error, "strerror", None)
            raise SinkError(f"{self.name}: {cause or type(error).__name__}") from None

    def hang_up(self) -> None:
        """The next request opens a new connection."""
        self._connection.close()

    def _path(self, given: str) -> str:
        return given or "/"

    def _body(self, entries: Sequence[Entry]) -> bytes:
        return entries[0].line

    def _authorization(self) -> dict[str, str]:
        if self._token_file:  # Read each time, so that it can be replaced while the monitor runs.
            return {"Authorization": f"Bearer {self._secret_in(self._token_file)}"}
        return {"Authorization": f"Basic {self._login}"} if self._login else {}

    def _secret_in(self, path: str) -> str:
        try:
            secret = Path(path).read_text("utf-8-sig", "replace").strip()
        except OSError as error:
            raise SinkError(f"{self.name}: {path}: {error.strerror}") from None
        if not re.fullmatch("[!-~]+", secret):
            raise SinkError(f"{self.name}: {path} should hold one line of ASCII without spaces")
        return secret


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
