"""The thread that takes one sink's alerts from its backlog to the network."""

import random
import threading
import time
from collections.abc import Callable, Sequence

from twruntime.errors import TimeweaverError
from twruntime.sinks.backlog import Backlog, Entry
from twruntime.sinks.receivers import Webhook, decode_notice, identity
from twruntime.sinks.sink import SinkError

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 10
_SECONDS_BETWEEN_REPORTS = 60
_REFUSED = {400, 409, 413, 422}
"""These judge the alert. Others, such as 401 and 404, judge the set-up, which someone can mend."""
_BUSY = {408, 429, 502, 503, 504}
_TRIES_AT_THE_FRONT = 3


class Courier:
    def __init__(self, receiver: Webhook, backlog: Backlog, report: Callable[[str], None]) -> None:
        self.backlog = backlog
        self.failures = self.expired = self.refused = 0
        self._receiver, self._report = receiver, report
        self._reported: dict[str, float] = {}
        self._failures_in_a_row = 0
        self._failure_was_reported = False
        self._suspects = 0
        """How many alerts are to go one by one, since a request that held them all was turned down."""
        self._resend_at = time.monotonic()
        self._resent_up_to = 0
        self._work, self._hurry = threading.Event(), threading.Event()
        self._stopped = False
        # A daemon, so that a request which hangs cannot keep the process from ending.
        threading.Thread(target=self._run, name=receiver.name, daemon=True).start()

    def put(self, json_lines: bytes) -> None:
        now = time.time()
        self.backlog.add((_end_of_window(line, now), line) for line in json_lines.splitlines())
        self._work.set()

    def hurry(self) -> None:
        """Cut short the pause after a failure."""
        self._hurry.set()

    def stop(self, resumable: bool) -> None:
        """Say what was not delivered, and where it is."""
        self._stopped = True
        self._work.set()
        self._hurry.set()
        name, backlog = self._receiver.name, self.backlog
        kept = backlog.path if resumable else backlog.path.with_suffix(".undelivered.jsonl")
        if backlog.waiting and not resumable:
            backlog.export(kept)
        backlog.close()
        if not resumable:
            backlog.path.unlink()
        if self.expired:
            self._report(f"{name}: {self.expired:,} alerts were not sent, as their window had passed")
        if self.refused:
            self._report(f"{name}: {self.refused:,} alerts were refused; they are in {backlog.refused_path}")
        if backlog.waiting:
            fate = "the next run with this --state sends them" if resumable else f"they are in {kept}"
            self._report(f"{name}: {backlog.waiting:,} alerts are undelivered; {fate}")

    def _run(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            self._work.clear()
            if self._stopped:
                break
            try:
                # Both get a turn, so that neither a long backlog nor a long list of firing alerts starves the other.
                if not any([self._send_waiting(), self._resend_firing()]):
                    self._receiver.endpoint.hang_up()
                    self._work.wait(self._resend_at - time.monotonic() if self._receiver.resend_seconds else None)
                pause = _FIRST_PAUSE_SECONDS
            except Exception as error:  # Whatever went wrong, the alerts behind it still need this thread.
                self._receiver.endpoint.hang_up()
                self._note_failure(error)
                # The jitter keeps many monitors from all coming back at once.
                self._hurry.wait(pause * random.uniform(0.5, 1))
                self._hurry.clear()
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        self._receiver.endpoint.hang_up()

    def _drop_expired(self) -> bool:
        if ended := self.backlog.ended(time.time()):
            self.expired += len(ended)
            self.backlog.remove(ended)
            self._report_seldom(
                "expired",
                f"{self._receiver.name}: alerts whose window has passed are not sent, such as one for an event at "
                f"{decode_notice(ended[0].line).time:%F %T} UTC; if that is local time in a live log, give --zone",
            )
        return bool(ended)

    def _send_waiting(self) -> bool:
        entries = self.backlog.oldest(1 if self._suspects else self._receiver.batch_size)
        if not entries:
            return False
        if self._drop_expired():  # Only now, as an alert may be added at any moment.
            return True
        status = self._post(entries)
        if 200 <= status < 300:
            lasting = entries if self._receiver.resend_seconds else []
            self.backlog.remove(entries, [(ends, line, identity(line)) for _, ends, line in lasting if ends])
        elif len(entries) > 1:
            # Alertmanager keeps the valid alerts of a request that it answers with 400, and does not say which.
            self._suspects = len(entries)
            return True
        elif status in _REFUSED:
            self.failures += 1
            self.refused += 1
            self.backlog.set_aside(entries[0])
            self._report_seldom("refused", f"{self._answered(status)}; the alert is in {self.backlog.refused_path}")
        else:
            if self._failures_in_a_row + 1 >= _TRIES_AT_THE_FRONT:  # The alert itself may be the cause.
                self.backlog.move_to_back(entries[0])
            raise SinkError(self._answered(status))
        self._suspects = max(0, self._suspects - 1)
        return True

    def _resend_firing(self) -> bool:
        if self._receiver.resend_seconds is None or time.monotonic() < self._resend_at:
            return False
        if not self._resent_up_to:
            self.backlog.forget_firing(time.time())
        entries = self.backlog.firing(self._resent_up_to, self._receiver.batch_size)
        if not entries:
            self._resent_up_to, self._resend_at = 0, time.monotonic() + self._receiver.resend_seconds
            return False
        status = self._post(entries)
        self._resent_up_to = entries[-1].id
        if not 200 <= status < 300:
            raise SinkError(self._answered(status))
        return True

    def _post(self, entries: Sequence[Entry]) -> int:
        status = self._receiver.post(entries)
        if status in _BUSY:
            raise SinkError(self._answered(status))
        if 200 <= status < 300 and self._failures_in_a_row:
            if self._failure_was_reported:
                self._report(f"{self._receiver.name}: delivering again")
            self._failures_in_a_row, self._failure_was_reported = 0, False
            self._resend_at = time.monotonic()  # It may have restarted.
        return status

    def _answered(self, status: int) -> str:
        hint = ", a redirect, which is not followed" if 300 <= status < 400 else ""
        return f"{self._receiver.name}: the answer was HTTP {status}{hint}"

    def _note_failure(self, error: Exception) -> None:
        if self._stopped:
            return
        self.failures += 1
        self._failures_in_a_row += 1
        cause = str(error) if isinstance(error, TimeweaverError) else f"{self._receiver.name}: {type(error).__name__}"
        self._failure_was_reported |= self._report_seldom("failed", f"{cause}; retrying, {self.backlog.waiting:,} wait")

    def _report_seldom(self, topic: str, message: str) -> bool:
        now = time.monotonic()
        due = topic not in self._reported or now - self._reported[topic] >= _SECONDS_BETWEEN_REPORTS
        if due:
            self._reported[topic] = now
            self._report(message)
        return due


def _end_of_window(line: bytes, now: float) -> float | None:
    notice = decode_notice(line)
    if notice.expected_until is None:
        return None
    # An event stamped years ahead must not make an alert that lasts for years.
    return min(notice.expected_until.timestamp(), now + (notice.expected_until - notice.time).total_seconds())
