"""Network sinks: their arguments, and the outbox that hands alerts to each of them."""

import argparse
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from twruntime.errors import TimeweaverError

_POLL_SECONDS = 0.01


class Sink(msgspec.Struct):
    kind: str
    url: str
    token_file: str | None = None


class _AddSink(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, url: Any, _: object = None) -> None:
        given.sinks = [*given.sinks, Sink(self.const, url)]


class _AddToken(argparse.Action):
    """A token belongs to one sink, so that no other sees it."""

    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, path: Any, _: object = None) -> None:
        if not given.sinks or given.sinks[-1].token_file:
            parser.error("each --token-file comes after the --webhook or --alertmanager that it is for")
        given.sinks[-1].token_file = path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("network sinks", "Each may be repeated. In place of a URL, @FILE reads it there.")
    for kind, meaning in (("webhook", "POST each alert as JSON"), ("alertmanager", "send alerts to an Alertmanager")):
        group.add_argument(
            f"--{kind}", metavar="URL", dest="sinks", action=_AddSink, const=kind, default=[], help=meaning
        )
    group.add_argument("--token-file", metavar="FILE", action=_AddToken, help="the bearer token of the sink before it")


class Outbox:
    """Delivers alerts at least once to every sink. Each sink has its own backlog on disk and its own thread."""

    def __init__(
        self, sinks: Sequence[Sink], state_folder: str | os.PathLike[str] | None, report: Callable[[str], None]
    ) -> None:
        # Imported here, so that a monitor without sinks does not pay for HTTP, TLS and SQLite.
        import tempfile

        from twruntime.sinks.backlog import open_backlogs
        from twruntime.sinks.courier import Courier
        from twruntime.sinks.receivers import receivers_for

        receivers = receivers_for(sinks)
        self._temporary = state_folder is None
        self._folder = Path(tempfile.mkdtemp(prefix="twrun-")) if state_folder is None else Path(state_folder, "outbox")
        backlogs = open_backlogs(self._folder, [receiver.key for receiver in receivers], report)
        self._couriers = [Courier(*pair, report) for pair in zip(receivers, backlogs, strict=True)]
        self._undelivered: int | None = None

    @classmethod
    def open(
        cls, arguments: argparse.Namespace, state_folder: str | os.PathLike[str] | None, report: Callable[[str], None]
    ) -> Self | None:
        """None if the arguments name no sink. `report` is called from other threads too."""
        return cls(arguments.sinks, state_folder, report) if arguments.sinks else None

    @property
    def failures(self) -> int:
        return sum(courier.failures for courier in self._couriers)

    @property
    def backlog(self) -> int:
        return sum(courier.backlog.waiting for courier in self._couriers)

    @property
    def expired(self) -> int:
        return sum(courier.expired for courier in self._couriers)

    @property
    def refused(self) -> int:
        return sum(courier.refused for courier in self._couriers)

    def put(self, json_lines: bytes) -> None:
        """Queue what `Notices.encode` gave. It outlasts the process, and after `sync` a power cut."""
        if json_lines:
            for courier in self._couriers:
                courier.put(json_lines)

    def sync(self) -> None:
        if not self._temporary:
            for courier in self._couriers:
                courier.backlog.sync()

    def drain(self, patience: float, interrupted: Callable[[], bool] = lambda: False) -> None:
        """Wait until the backlog is empty, or has not shrunk for `patience` seconds."""
        least, since = self.backlog, time.monotonic()
        while self.backlog and time.monotonic() - since < patience and not interrupted():
            time.sleep(_POLL_SECONDS)
            if self.backlog < least:
                least, since = self.backlog, time.monotonic()

    def close(self, timeout: float) -> int:
        """Deliver for `timeout` seconds at most. Report what is undelivered or was refused, and return their number."""
        if self._undelivered is None:
            deadline = time.monotonic() + timeout
            for courier in self._couriers:
                courier.hurry()
            self.drain(timeout, lambda: time.monotonic() >= deadline)
            self._undelivered = self._stop()
        return self._undelivered

    def _stop(self) -> int:
        errors = []
        for courier in self._couriers:
            try:
                courier.stop(resumable=not self._temporary)
            except (TimeweaverError, OSError) as error:
                errors.append(error)
        if errors:
            raise errors[0]
        if self._temporary:
            with suppress(OSError):  # It stays if it holds alerts.
                self._folder.rmdir()
        return self.backlog + self.refused
