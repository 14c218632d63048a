"""From the lines of a log to alerts or firings. A line that cannot be used is reported, and the feed goes on."""

import time
from collections import Counter
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from twruntime.alerts import Alerts
from twruntime.attributes import Attributes
from twruntime.columns import KeyFinder
from twruntime.duplicates import Duplicates
from twruntime.durations import SECOND
from twruntime.errors import AmbiguousDateError, InputError, OutOfOrderError
from twruntime.figures import Figures, figures_of
from twruntime.layouts import Batches, Layout
from twruntime.lettercase import CaseWatch
from twruntime.model import Ruleset
from twruntime.monitor import Monitor
from twruntime.records import Record, RecordReader, no_such_column
from twruntime.source import Reading
from twruntime.times import date_order_of, format_time

_EVENTS_BEFORE_WARNING = 1_000
_REPORTED_IN_FULL = 10
_SECONDS_BETWEEN_REPORTS = 60


class Notice(Struct, frozen=True, gc=False):
    """A firing, as it is written out."""

    row: int
    time: str
    entity: str
    rule: str


class Alert(Notice, frozen=True, gc=False):
    """With its rule's figures from data that it was not fitted on, or None where there are none."""

    probability: float | None = None
    probability_low: float | None = None
    probability_high: float | None = None
    support: int | None = None
    lead_time_seconds: float | None = None


def _alert_maker(figures: Figures | None) -> Callable[[int, str, str, str], Notice]:
    if figures is None or figures.on == "training":
        return Alert
    lead = None if figures.lead is None else figures.lead / SECOND
    carried = figures.probability, figures.low, figures.high, figures.support, lead
    return lambda row, time, entity, rule: Alert(row, time, entity, rule, *carried)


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
        self,
        ruleset: Ruleset,
        origin: str,
        report: Callable[[str], None],
        every_firing: bool = False,
        attributes: Attributes | None = None,
    ) -> None:
        self._alerts = None if every_firing else Alerts(ruleset)
        if self._alerts and not any(self._alerts.alerting):
            report("no rule will alert, as none is within the operating point; `timeweaver compile --top N` sets it")
        self._makers = [Notice if every_firing else _alert_maker(figures_of(ruleset, rule)) for rule in ruleset.rules]
        self._monitor = Monitor(ruleset)
        self._ruleset, self._origin, self._report, self._attributes = ruleset, origin, report, attributes
        self._reading = Reading.of(ruleset)
        self._reader = RecordReader(ruleset)
        self._duplicates = Duplicates() if self._reading.drop_duplicates else None
        self._case = CaseWatch(ruleset)
        features = [name for name in ruleset.tested_features() if not (attributes and name in attributes.columns)]
        self._wanted = tuple(dict.fromkeys((ruleset.time, *ruleset.entity, *features)))
        self._keys = KeyFinder(self._wanted)
        self._unseen_features = set(features)
        self._reread: Callable[[], Batches] | None = None
        self._had_ambiguous_date = False
        self._dropped = 0
        self._line = 0
        self.rows = 0
        self.skips = Skips(report)

    @property
    def events(self) -> int:
        """How many rows reached the rules."""
        return self.rows - self.skips.counts.total() - self._dropped

    @property
    def failed(self) -> bool:
        """Whether the source as a whole did not suit the rules."""
        return bool(self.rows) and (not self.events or bool(self._unseen_features) or self._had_ambiguous_date)

    def run(self, batches: Batches, reread: Callable[[], Batches] | None = None) -> Iterator[list[Notice]]:
        """Yield the notices of each batch. `reread` gives the lines anew, where the source is a file."""
        layout = Layout(batches, self._origin, self._wanted, self._reading)
        self._line, self._reread = layout.header_lines, reread
        # A live stream may take long to bring more events.
        warn_at: int | None = _EVENTS_BEFORE_WARNING if reread else 1
        for lines in layout.batches:
            yield self._push(lines, layout)
            if warn_at and self.events >= warn_at and self._unseen_features:
                self._report(self._about_unseen("no event has had so far"))
                warn_at = None
        try:
            layout.finish()
        except InputError as error:
            self._skip("unreadable", layout, str(error))

    def _push(self, lines: list[bytes], layout: Layout) -> list[Notice]:
        notices = []
        time_of, entity_of, values_of = self._reader.time, self._reader.entity, self._reader.values
        match, alerts, unseen = self._monitor.push_values, self._alerts, self._unseen_features
        decode, duplicates, attributes, checked = layout.decode, self._duplicates, self._attributes, self._case.checked
        for line in lines:
            self._line += 1
            try:
                record = decode(line)
                if record is None:
                    continue
                try:
                    moment = time_of(record)
                except AmbiguousDateError:
                    self._settle_date_order()
                    time_of = self._reader.time
                    moment = time_of(record)
                entity = entity_of(record)
                if entity is None:
                    self._skip("without an entity", layout, self._why_no_entity(record))
                    continue
                if duplicates and duplicates.repeats(entity, moment, record):
                    self.rows += 1
                    self._dropped += 1
                    continue
                if attributes:
                    record.update(attributes.of(entity))
                values = values_of(record)
                firings = match(entity, moment, values)
            except InputError as error:
                if isinstance(error, AmbiguousDateError):
                    if self._reread:
                        raise AmbiguousDateError(f"{layout.place(self._line)}: {error}") from None
                    self._had_ambiguous_date = True
                self._skip("out of order" if isinstance(error, OutOfOrderError) else "unreadable", layout, str(error))
                continue
            self.rows += 1
            if unseen:
                unseen.difference_update([name for name in unseen if self._keys.find(name, record)])
            if hash(values) not in checked:
                for message in self._case.check(values):
                    self._report(f"{layout.place(self._line)}: {message}")
            for firing in firings:
                if alerts is None or alerts.admit(entity, moment, firing.index):
                    notices.append(self._makers[firing.index](self.rows, format_time(moment), entity, firing.rule))
        return notices

    def summary(self) -> list[str]:
        """What the owner of the log should know at its end. A clean log has nothing."""
        messages = []
        if counts := self.skips.counts:
            causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.items())
            messages.append(f"{self._origin}: skipped {counts.total():,} of {self.rows:,} rows: {causes}")
        if self.events and self._unseen_features:
            messages.append(self._about_unseen("no event had"))
        return messages

    def _settle_date_order(self) -> None:
        """Take the order that the whole file proves, as batch reading does."""
        if self._reread is None:
            return
        rows = Layout(self._reread(), self._origin, self._wanted, self._reading).records()
        time = self._ruleset.time
        cells = (row.get(self._keys.find(time, row) or time) for _, row in rows if isinstance(row, dict))
        try:
            order = date_order_of(cells)
        except InputError as error:
            raise AmbiguousDateError(str(error)) from None
        self._reader = RecordReader(self._ruleset, replace(self._reading, date_order=order))

    def _about_unseen(self, what: str) -> str:
        names = ", ".join(map(repr, sorted(self._unseen_features)))
        is_attribute = not self._unseen_features.isdisjoint(self._reading.attributes)
        hint = "; give the side table with --attributes" if is_attribute else ""
        return f"{self._origin}: the rules test {names}, which {what}{hint}"

    def _why_no_entity(self, record: Record) -> str:
        reason = f"the row has no entity ({', '.join(self._ruleset.entity)})"
        absent = [name for name in self._ruleset.entity if self._keys.find(name, record) is None]
        return f"{reason}: {no_such_column(absent[0], record)}" if absent and not self.events else reason

    def _skip(self, cause: str, layout: Layout, reason: str) -> None:
        self.rows += 1
        self.skips.add(cause, f"{layout.place(self._line)}: {reason}")
