"""The run loop: read, match, write and save, until the input ends or a signal comes."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from msgspec import Struct

from twruntime.durations import SECOND, format_duration
from twruntime.errors import InputError, TimeweaverError
from twruntime.instants import MICROSECOND, format_time
from twruntime.model import Ruleset
from twruntime.notices import Notices
from twruntime.operating import alerting_rules
from twruntime.running.batch import Batch
from twruntime.running.health import Health
from twruntime.running.logs import Logs, Position
from twruntime.running.output import Output
from twruntime.running.rejects import LATE, RejectFile, Rejects
from twruntime.running.rulefile import RuleFile
from twruntime.running.signals import Signals
from twruntime.running.sorting import Sorter
from twruntime.running.state import Progress, StateFolder
from twruntime.stream import Stream
from twruntime.streaming.arena import Found
from twruntime.twb import dumps, loads

if TYPE_CHECKING:
    from twruntime.sinks.outbox import Outbox

_TICK_SECONDS = 0.25
# How often a followed file is looked at: the first where firings are wanted at once, the second if they wait anyway.
_SHORTEST_POLL, _LONGEST_POLL = 0.002, 0.05


class Settings(Struct, frozen=True, kw_only=True):
    paths: list[str]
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
        self._is_unsaved = False

        ruleset, checksum = rules.load()
        saved = folder.load() if folder else None
        progress = saved.progress if saved else Progress(Position(), None, None, True)
        self._rejects = Rejects(report)
        if folder:
            self._rejects.file = RejectFile(folder.path, progress.rejects)
            stack.callback(self._rejects.file.close)
        earlier = loads(saved.ruleset) if saved else ruleset
        for log in progress.position.logs:
            log.waiting.change_features(earlier.tested_features(), ruleset.tested_features())
        attributes, kept_in = rules.attributes(ruleset), folder.path if folder else None
        self._logs = Logs(
            settings.paths,
            settings.follow,
            ruleset,
            attributes,
            self._rejects,
            progress.position,
            kept_in,
            settings.memory,
        )
        stack.callback(self._logs.close)
        # A live alert must not wait, and a checkpoint must account for all that was matched before it.
        self._sorter = Sorter() if self._logs.are_finite and not folder else None

        lateness, memory, every_firing = MICROSECOND * settings.lateness, settings.memory, settings.every_firing
        if saved:
            self._stream = Stream.restore(
                ruleset, saved.snapshots, lateness=lateness, memory=memory, every_firing=every_firing
            )
        else:
            self._stream = Stream(ruleset, lateness=lateness, memory=memory, every_firing=every_firing)
        self.health = Health(self._logs, self._stream, self._rejects, checksum)
        self._use(ruleset, checksum)
        self._output = Output(settings.output, rows_repeat=len(settings.paths) == 1)
        stack.callback(self._output.close)
        if progress.output:
            self._output.resume(progress.output, was_killed=not progress.is_final)

    def run(self, signals: Signals) -> None:
        # Nothing is written before there is a checkpoint from which to tell it.
        self._save(whole=True, wait=True)
        try:
            self._loop(signals)
        except InputError:
            if not self._folder:
                self._flush()
            raise
        if self._logs.ended or not self._folder:
            self._flush()
        self._save(wait=True, is_final=True)

    def _loop(self, signals: Signals) -> None:
        logs, stream = self._logs, self._stream
        poll = min(max(self._settings.lateness / SECOND / 10, _SHORTEST_POLL), _LONGEST_POLL)
        longest_wait = poll if logs.follows else _TICK_SECONDS
        next_tick = time.monotonic() + _TICK_SECONDS
        while not signals.stop:
            if signals.reload:
                signals.reload = False
                self._reload()
            batch, is_idle = logs.read()
            self._is_unsaved |= not is_idle
            self._push(batch)
            if logs.ended:
                return
            now = time.monotonic()
            # Only a live input is ever idle, and only then does the wall clock count.
            if is_idle and (due := stream.next_release()) is not None and due <= now:
                self._write(stream.release_idle(now).found)
                self._is_unsaved = True
            if now >= next_tick:
                self._tick(now)
                now = time.monotonic()  # A large checkpoint must leave time for reading.
                next_tick = now + _TICK_SECONDS
            if is_idle:
                due = stream.next_release()
                signals.wait(logs.pipes, min(longest_wait, min(next_tick, due or next_tick) - now))

    def _push(self, batch: Batch | None) -> None:
        if batch is None or not batch.times:
            return
        outcome = self._stream.push_batch(batch.rows, batch.entities, batch.times, batch.columns)
        self._write(self._sorter.take(outcome.found) if self._sorter else outcome.found)
        self.health.count(len(batch.times) - len(outcome.late))
        self._is_unsaved = True
        for place in outcome.late:
            reason = (
                f"the event of {batch.entities[place]!r} at {format_time(batch.times[place])} came after later ones "
                f"were matched; --lateness is {format_duration(self._settings.lateness)}"
            )
            self._rejects.add(LATE, batch.origins[place], batch.numbers[place], batch.lines[place], reason)

    def _write(self, notices: list[Found]) -> None:
        if notices:
            lines = self._notices.encode(notices)
            self._output.write(lines)
            if self.outbox:
                self.outbox.put(lines)

    def _flush(self) -> None:
        self._push(self._logs.take_waiting())
        last = self._stream.flush().found
        self._write(self._sorter.take(last) + self._sorter.release() if self._sorter else last)

    def _tick(self, now: float) -> None:
        if self._rules.is_replaced():
            self._reload()
        self._is_unsaved |= self._output.reopen_if_rotated()
        if self._folder and not self._folder.is_busy:
            self._folder.wait()
            if self._is_unsaved:
                self._save(whole=self._folder.wants_whole)
        for message in self.health.due_warnings(now):
            self._report(message)

    def _save(self, whole: bool = False, wait: bool = False, is_final: bool = False) -> None:
        if not (self._folder and self._rejects.file):
            return
        output, rejects = self._output, self._rejects.file
        self._folder.save(
            Progress(self._logs.position(), output.state(), rejects.position, is_final),
            self._stream.snapshot(changes_only=not whole),
            self._packed_ruleset if whole else None,
            [rejects.descriptor, output.descriptor] if output.is_file else [rejects.descriptor],
            self.outbox.sync if self.outbox else None,
            self._logs.spent_files(),
        )
        self._is_unsaved = False
        if wait:
            self._folder.wait()

    def _reload(self) -> None:
        try:
            ruleset, checksum = self._rules.load()
            feeds = self._logs.feeds_for(ruleset, self._rules.attributes(ruleset))
            self._stream.reload(ruleset)
        except (TimeweaverError, OSError) as error:
            self.health.reload_failures += 1
            reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            self._report(f"cannot reload, so the old rules keep running: {reason}")
            return
        if self._sorter:  # Its notices name rules by their places in the old ruleset.
            self._write(self._sorter.release())
        self._logs.adopt(ruleset, feeds)
        self._use(ruleset, checksum)
        self._save(whole=True)
        self._report(f"{self._rules.path}: reloaded; rules: {len(ruleset.rules):,}, checksum: {checksum[:12]}")

    def _use(self, ruleset: Ruleset, checksum: str) -> None:
        self._notices = Notices(ruleset)
        self._notices.checksum = self.health.checksum = checksum
        self._packed_ruleset = dumps(ruleset) if self._folder else None
        if voided := self._rules.voided:
            self._report(
                f"the figures of {len(voided):,} of the rules are left out, as they were measured with another "
                "--format, --pattern, --mask or --drop-duplicates"
            )
        if not self._settings.every_firing and not any(alerting_rules(ruleset)):
            self._report(
                "no rule will alert, as none is within the operating point; `timeweaver compile --top N` sets it"
            )
