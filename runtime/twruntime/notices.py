"""Firings and alerts as they are written out."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec

from twruntime.durations import SECOND
from twruntime.figures import Figures, figures_of
from twruntime.instants import EPOCH, MAX_TIME, MICROSECOND
from twruntime.model import Ruleset
from twruntime.twb import checksum

_LATEST = EPOCH + MICROSECOND * MAX_TIME
_Carried = tuple[float | None, float | None, float | None, int | None, float | None]


class Notice(msgspec.Struct, frozen=True, gc=False):
    """One line of output. Its figures are from data that the rule was not fitted on, or None where there are none."""

    row: int
    time: datetime
    entity: str
    rule: str
    expected_from: datetime | None
    expected_until: datetime | None
    ruleset: str
    probability: float | None
    probability_low: float | None
    probability_high: float | None
    support: int | None
    lead_time_seconds: float | None


class Notices:
    def __init__(self, ruleset: Ruleset) -> None:
        self.checksum = checksum(ruleset)
        self._warning, self._monitoring = (
            None if duration is None else MICROSECOND * duration for duration in (ruleset.warning, ruleset.monitoring)
        )
        self._rules = [(rule.name, _carried(figures_of(ruleset, rule))) for rule in ruleset.rules]
        self._encode_lines = msgspec.json.Encoder().encode_lines

    def encode(self, found: Iterable[tuple[int, str, int, int]]) -> bytes:
        """`of`, as JSON Lines."""
        return self._encode_lines(self.of(found))

    def of(self, found: Iterable[tuple[int, str, int, int]]) -> list[Notice]:
        """From (row, entity, time in microseconds, index of the rule)."""
        made = []
        for row, entity, time, index in found:
            rule, figures = self._rules[index]
            moment = EPOCH + MICROSECOND * time
            start, end = _after(moment, self._warning), _after(moment, self._monitoring)
            made.append(Notice(row, moment, entity, rule, start, end, self.checksum, *figures))
        return made


def _after(moment: datetime, duration: timedelta | None) -> datetime | None:
    if duration is None:
        return None
    return moment + duration if duration < _LATEST - moment else _LATEST


def _carried(figures: Figures | None) -> _Carried:
    if figures is None or figures.on == "training":
        return None, None, None, None, None
    lead = None if figures.lead is None else figures.lead / SECOND
    return figures.probability, figures.low, figures.high, figures.support, lead
