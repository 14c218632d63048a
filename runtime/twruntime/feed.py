"""From the lines of a log to alerts or firings. A line that cannot be used is reported, and the feed goes on."""

import time
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec import Struct

from twruntime.alerts import Alerts
from twruntime.errors import InputError, OutOfOrderError
from twruntime.jsonlines import decode_line
from twruntime.model import Ruleset
from twruntime.monitor import Monitor
from twruntime.records import RecordReader
from twruntime.times import format_time

_REPORTED_IN_FULL = 10
_SECONDS_BETWEEN_REPORTS = 60


class Notice(Struct, frozen=True, gc=False):
    """An alert or a firing, as it is written out."""

    row: int
    time: str
    entity: str
    rule: str


class Skips:
    """Counts skipped lines by cause. It reports the first few of each cause, and after those one a minute."""

    def __init__(self, report: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self.counts: Counter[str] = Counter()
        self._report = report
        self._clock = clock
        self._last_report: dict[str, float] = {}

    def add(self, cause: str, message: str) -> None:
        self.counts[cause] += 1
        count, now = self.counts[cause], self._clock()
        if count <= _REPORTED_IN_FULL or now - self._last_report[cause] >= _SECONDS_BETWEEN_REPORTS:
            self._last_report[cause] = now
            note = f" ({count:,} {cause} so far; at most one a minute is shown)" if count >= _REPORTED_IN_FULL else ""
            self._report(message + note)


class Feed:
    """Runs a ruleset over the lines of one source, which messages call `origin`."""

    def __init__(
        self, ruleset: Ruleset, origin: str, report: Callable[[str], None], every_firing: bool = False
    ) -> None:
        self._alerts = None if every_firing else Alerts(ruleset)
        self._monitor = Monitor(ruleset)
        self._reader = RecordReader(ruleset)
        self._origin = origin
        self._no_entity = f"the row has no entity ({', '.join(ruleset.entity)})"
        self._unseen_features = set(ruleset.tested_features())
        self._line = 0
        self.rows = 0
        self.skips = Skips(report)

    @property
    def events(self) -> int:
        """How many rows reached the rules."""
        return self.rows - self.skips.counts.total()

    def push(self, lines: Iterable[bytes]) -> list[Notice]:
        notices = []
        time_of, entity_of, values_of = self._reader.time, self._reader.entity, self._reader.values
        match, alerts, unseen = self._monitor.push_values, self._alerts, self._unseen_features
        for line in lines:
            self._line += 1
            try:
                record = decode_line(line)
                if record is None:
                    continue
                moment, entity = time_of(record), entity_of(record)
                if entity is None:
                    self._skip("without an entity", self._no_entity)
                    continue
                firings = match(entity, moment, values_of(record))
            except InputError as error:
                self._skip("out of order" if isinstance(error, OutOfOrderError) else "unreadable", str(error))
                continue
            self.rows += 1
            if unseen:
                unseen.difference_update(record)
            for firing in firings:
                if alerts is None or alerts.admit(entity, moment, firing.index):
                    notices.append(Notice(self.rows, format_time(moment), entity, firing.rule))
        return notices

    def summary(self) -> list[str]:
        """What the owner of the log should know at its end. A clean log has nothing."""
        messages = []
        if counts := self.skips.counts:
            causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.items())
            messages.append(f"{self._origin}: skipped {counts.total():,} of {self.rows:,} rows: {causes}")
        if self.events and self._unseen_features:
            names = ", ".join(map(repr, sorted(self._unseen_features)))
            messages.append(f"{self._origin}: the rules test {names}, which no event had")
        return messages

    def _skip(self, cause: str, reason: str) -> None:
        self.rows += 1
        self.skips.add(cause, f"{self._origin}:{self._line}: {reason}")
