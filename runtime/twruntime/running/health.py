"""What the owner of a run is told of it: warnings on the way, a summary at the end, and figures for the metrics."""

import time

from twruntime.running.feed import about_unseen, unseen_features
from twruntime.running.logs import Logs
from twruntime.running.rejects import Rejects
from twruntime.stream import Stream

_SECONDS_BETWEEN_WARNINGS = 60


class Health:
    """Any thread may read it."""

    def __init__(self, logs: Logs, stream: Stream, rejects: Rejects, checksum: str) -> None:
        self._logs, self.stream, self.rejects, self.checksum = logs, stream, rejects, checksum
        self.events = self.reload_failures = 0
        self._last_event: float | None = None
        self._warned_at, self._warned_of = -float("inf"), (stream.evicted, stream.clock_resets)

    @property
    def seconds_since_event(self) -> float | None:
        return None if self._last_event is None else time.monotonic() - self._last_event

    @property
    def failed(self) -> bool:
        """Whether the input as a whole did not suit the rules."""
        logs = self._logs
        if not (logs.rows and logs.ended) or logs.is_resumed:
            return False
        lacks_feature = bool(unseen_features(logs.feeds))
        return not self.events or lacks_feature or any(log.feed.had_ambiguous_date for log in logs.all)

    def count(self, events: int) -> None:
        self.events += events
        self._last_event = time.monotonic()

    def due_warnings(self, now: float) -> list[str]:
        messages = self._warnings() if now - self._warned_at >= _SECONDS_BETWEEN_WARNINGS else []
        if messages:
            self._warned_at = now
        return messages

    def summary(self) -> list[str]:
        """A clean log has none."""
        logs, messages = self._logs, self._warnings()
        if counts := self.rejects.counts:
            origin = f"{logs.all[0].origin}: " if len(logs.all) == 1 else ""
            causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.items())
            kept = f"; they are kept in {self.rejects.file.path}" if self.rejects.file else ""
            messages.append(f"{origin}skipped {counts.total():,} of {logs.rows:,} rows: {causes}{kept}")
        if unseen_features(logs.feeds):
            messages.append(about_unseen(logs.feeds, "no event had"))
        return messages

    def _warnings(self) -> list[str]:
        """About what has happened since the last call."""
        (evicted, resets), messages = self._warned_of, []
        self._warned_of = self.stream.evicted, self.stream.clock_resets
        if count := self.stream.evicted - evicted:
            messages.append(
                f"WARNING: the memory budget is used up, and {count:,} entities were dropped whose state a rule could "
                "still use; firings may be missed, so raise --memory"
            )
        if count := self.stream.clock_resets - resets:
            messages.append(f"an entity's clock jumped, so that its matches started afresh (times: {count:,})")
        return messages
