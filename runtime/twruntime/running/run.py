"""The run loop: read, match, write and save, until the input ends or a signal comes."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from msgspec import Struct

from twruntime.durations import SECOND, format_duration
from twruntime.errors import InputError, TimeweaverError
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.notices import Notices
from twruntime.operating import alerting_rules
from twruntime.running.feed import Batch
from twruntime.running.metrics import Readings
from twruntime.running.output import Output
from twruntime.running.rejects import LATE, RejectFile, Rejects
from twruntime.running.rulefile import RuleFile
from twruntime.running.signals import Signals
from twruntime.running.sources import Position, Sources
from twruntime.running.state import Progress, StateFolder
from twruntime.sinks.outbox import Outbox
from twruntime.stream import Stream
from twruntime.twb import dumps, loads

_TICK_SECONDS = 0.25
_SECONDS_BETWEEN_WARNINGS = 60
# How often a followed file is looked at: the first where firings are wanted at once, the second if they wait anyway.
_SHORTEST_POLL, _LONGEST_POLL = 0.002, 0.05


class Settings(Struct, frozen=True, kw_only=True):
    files: list[str]
    output: str
    follow: bool
    lateness: int
    memory: int
    every_firing: bool


class Run:
    """Takes up the work where the state `folder` has it. What it opens is closed by `stack`."""

    def __init__(
        self,
        settings: Settings,
        rules: RuleFile,
        folder: StateFolder | None,
        report: Callable[[str], None],
        stack: ExitStack,
    ) -> None:
        self._settings, self._rules, self._folder, self._report = settings, rules, folder, report
        self.outbox: Outbox | None = None
        self._events = self._reload_failures = 0
        self._last_event: float | None = None
        self._is_unsaved = False
        self._warned_at, self._warned_of = -float("inf"), (0, 0)

        ruleset, checksum = rules.load()
        saved = folder.load() if folder else None
        progress = saved.progress if saved else Progress(Position(), None, None, True)
        self._rejects = Rejects(report)
        if folder:
            # What a pipe gave will not come again, so its rejects stay.
            will_repeat = all(source.mark for source in progress.position.sources)
            self._rejects.file = RejectFile(folder.path, progress.rejects if will_repeat else None)
            stack.callback(self._rejects.file.close)
        position, attributes = progress.position if folder else None, rules.attributes(ruleset)
        earlier = loads(saved.ruleset) if saved else ruleset
        for source in progress.position.sources:
            source.waiting.change_features(earlier.tested_features(), ruleset.tested_features())
        self._sources = Sources(settings.files, settings.follow, ruleset, attributes, self._rejects, position)
        stack.callback(self._sources.close)

        lateness, memory, every_firing = settings.lateness, settings.memory, settings.every_firing
        if saved:
            self._stream = Stream.restore(
                ruleset, saved.snapshots, lateness=lateness, memory=memory, every_firing=every_firing
            )
        else:
            self._stream = Stream(ruleset, lateness=lateness, memory=memory, every_firing=every_firing)
        self._warned_of = self._stream.evicted, self._stream.clock_resets
        self._use(ruleset, checksum)
        self._output = Output(settings.output, rows_repeat=len(settings.files) == 1)
        stack.callback(self._output.close)
        if progress.output:
            self._output.resume(progress.output, was_killed=not progress.is_final)

    @property
    def failed(self) -> bool:
        """Whether the input as a whole did not suit the rules."""
        sources = self._sources
        if not (sources.rows and sources.ended) or sources.is_resumed:
            return False
        feeds = [source.feed for source in sources.all]
        return not self._events or self._lacks_feature() or any(feed.had_ambiguous_date for feed in feeds)

    def run(self, signals: Signals) -> None:
        # Nothing is written before there is a checkpoint from which to tell it.
        self._save(whole=True, wait=True)
        try:
            self._loop(signals)
        except InputError:
            if not self._folder:
                self._flush()
            raise
        if self._sources.ended or not self._folder:
            self._flush()
        self._save(wait=True, is_final=True)

    def summary(self) -> list[str]:
        """What the owner of the log should know at its end. A clean log has nothing."""
        sources, messages = self._sources, self._warnings()
        if counts := self._rejects.counts:
            origin = f"{sources.all[0].origin}: " if len(sources.all) == 1 else ""
            causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.items())
            kept = f"; they are kept in {self._folder.path / 'rejects.jsonl'}" if self._folder else ""
            messages.append(f"{origin}skipped {counts.total():,} of {sources.rows:,} rows: {causes}{kept}")
        feeds = (source.feed for source in sources.all)
        return messages + [feed.about_unseen("no event had") for feed in feeds if feed.events and feed.unseen_features]

    def readings(self) -> Readings:
        """Safe to call from another thread."""
        stream, outbox, counts = self._stream, self.outbox, dict(self._rejects.counts)
        return Readings(
            events=self._events,
            late_events=counts.pop(LATE, 0),
            rejects=counts,
            firings=dict(zip((rule.name for rule in stream.ruleset.rules), stream.firings_per_rule, strict=False)),
            live_entities=stream.live_entities,
            held_events=stream.held_events,
            evictions=stream.evicted,
            clock_resets=stream.clock_resets,
            last_event_age=None if self._last_event is None else time.monotonic() - self._last_event,
            checksum=self._notices.checksum,
            reload_failures=self._reload_failures,
            sink_failures=outbox.failures if outbox else 0,
            backlog=outbox.backlog if outbox else 0,
            expired=outbox.expired if outbox else 0,
            refused=outbox.refused if outbox else 0,
        )

    def _loop(self, signals: Signals) -> None:
        sources, stream = self._sources, self._stream
        poll = min(max(self._settings.lateness / SECOND / 10, _SHORTEST_POLL), _LONGEST_POLL)
        longest_wait = poll if sources.follows else _TICK_SECONDS
        next_tick = time.monotonic() + _TICK_SECONDS
        while not signals.stop:
            if signals.reload:
                signals.reload = False
                self._reload()
            batch, is_idle = sources.read()
            self._is_unsaved |= not is_idle
            self._push(batch)
            if sources.ended:
                return
            now = time.monotonic()
            # Only a live input is ever idle, and only then does the wall clock count.
            if is_idle and (due := stream.next_release()) is not None and due <= now:
                self._write(stream.release_idle(now).notices)
                self._is_unsaved = True
            if now >= next_tick:
                next_tick = now + _TICK_SECONDS
                self._tick(now)
            if is_idle:
                due = stream.next_release()
                signals.wait(sources.pipes, min(longest_wait, min(next_tick, due or next_tick) - now))

    def _push(self, batch: Batch | None) -> None:
        if batch is None or not batch.times:
            return
        outcome = self._stream.push_batch(batch.rows, batch.entities, batch.times, batch.columns)
        self._write(outcome.notices)
        self._events += len(batch.times) - len(outcome.late)
        self._last_event, self._is_unsaved = time.monotonic(), True
        for place in outcome.late:
            reason = (
                f"the event of {batch.entities[place]!r} at {format_time(batch.times[place])} came after later ones "
                f"were matched; --lateness is {format_duration(self._settings.lateness)}"
            )
            self._rejects.add(LATE, batch.origins[place], batch.numbers[place], batch.lines[place], reason)

    def _write(self, notices: list[tuple[int, str, int, int]]) -> None:
        if notices:
            lines = self._notices.encode(notices)
            self._output.write(lines)
            if self.outbox:
                self.outbox.put(lines)

    def _flush(self) -> None:
        self._push(self._sources.drain())
        self._write(self._stream.flush().notices)

    def _tick(self, now: float) -> None:
        if self._rules.is_replaced():
            self._reload()
        self._is_unsaved |= self._output.reopen_if_rotated()
        if self._folder and not self._folder.is_busy:
            self._folder.wait()
            if self._is_unsaved:
                self._save(whole=self._folder.wants_whole)
        if now - self._warned_at >= _SECONDS_BETWEEN_WARNINGS:
            for message in self._warnings():
                self._report(message)
                self._warned_at = now

    def _save(self, whole: bool = False, wait: bool = False, is_final: bool = False) -> None:
        if not (self._folder and self._rejects.file):
            return
        output, rejects = self._output, self._rejects.file
        self._folder.save(
            Progress(self._sources.position(), output.state(), rejects.position, is_final),
            self._stream.snapshot(changes_only=not whole),
            self._packed_ruleset if whole else None,
            [rejects.descriptor, output.descriptor] if output.is_file else [rejects.descriptor],
            self.outbox.sync if self.outbox else None,
        )
        self._is_unsaved = False
        if wait:
            self._folder.wait()

    def _reload(self) -> None:
        try:
            ruleset, checksum = self._rules.load()
            feeds = self._sources.feeds_for(ruleset, self._rules.attributes(ruleset))
            self._stream.reload(ruleset)
        except (TimeweaverError, OSError) as error:
            self._reload_failures += 1
            reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            self._report(f"cannot reload, so the old rules keep running: {reason}")
            return
        self._sources.adopt(ruleset, feeds)
        self._use(ruleset, checksum)
        self._save(whole=True)
        self._report(f"{self._rules.path}: reloaded; rules: {len(ruleset.rules):,}, checksum: {checksum[:12]}")

    def _use(self, ruleset: Ruleset, checksum: str) -> None:
        self._notices = Notices(ruleset)
        self._notices.checksum = checksum
        self._packed_ruleset = dumps(ruleset) if self._folder else None
        if not self._settings.every_firing and not any(alerting_rules(ruleset)):
            self._report(
                "no rule will alert, as none is within the operating point; `timeweaver compile --top N` sets it"
            )

    def _warnings(self) -> list[str]:
        """About what has happened since the last call."""
        (evicted, resets), messages = self._warned_of, []
        self._warned_of = self._stream.evicted, self._stream.clock_resets
        if count := self._stream.evicted - evicted:
            messages.append(
                f"WARNING: the memory budget is used up, and {count:,} entities were dropped whose state a rule could "
                "still use; firings may be missed, so raise --memory"
            )
        if count := self._stream.clock_resets - resets:
            messages.append(f"an entity's clock jumped, so that its matches started afresh (times: {count:,})")
        return messages

    def _lacks_feature(self) -> bool:
        unseen = [source.feed.unseen_features for source in self._sources.all if source.feed.events]
        return bool(unseen and set.intersection(*unseen))
