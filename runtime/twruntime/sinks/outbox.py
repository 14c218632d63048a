"""The outbox, which hands alerts to each network sink."""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from twruntime.errors import TimeweaverError
from twruntime.sinks.backlog import open_backlogs
from twruntime.sinks.courier import Courier
from twruntime.sinks.receivers import receivers_for
from twruntime.sinks.sink import Sink

_POLL_SECONDS = 0.01


class Outbox:
    """Delivers alerts at least once to every sink. Each sink has its own backlog on disk and its own thread.

    `report` is called from those threads too.
    """

    def __init__(
        self, sinks: Sequence[Sink], state_folder: str | os.PathLike[str] | None, report: Callable[[str], None]
    ) -> None:
        receivers = receivers_for(sinks)
        self._temporary = state_folder is None
        self._folder = Path(tempfile.mkdtemp(prefix="twrun-")) if state_folder is None else Path(state_folder, "outbox")
        backlogs = open_backlogs(self._folder, [receiver.key for receiver in receivers], report)
        self._couriers = [Courier(*pair, report) for pair in zip(receivers, backlogs, strict=True)]
        self._undelivered: int | None = None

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
