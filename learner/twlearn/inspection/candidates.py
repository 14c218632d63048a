"""Values that could be targets, the likeliest first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

import twdsl
from twlearn.events import Events
from twlearn.inspection.targets import ENOUGH_TO_LEARN_FROM
from twlearn.problem.profiles import as_words
from twruntime.model import Condition

_RARE_SHARE = 0.05
_RARE_SHARE_OF_FAILURES = 0.25
_RARE_VALUES_TRIED = 24
_MOST_KINDS = 12
_FAILURE = re.compile(r"fail|fatal|panic|crash|\bcrit|\bemerg|outage|down\b(?! time)")
_ERROR = re.compile(r"error|(?<!de)fault")


@dataclass(frozen=True)
class RareValue:
    test: str
    count: int


class _Candidate(NamedTuple):
    name: str
    values: tuple[str, ...]
    rows: int
    occasions: int
    choices: int
    """How many values the column has."""

    def says(self, sign: re.Pattern[str]) -> bool:
        return any(sign.search(as_words(text)) for text in (self.name, *self.values))

    def rank(self) -> tuple[int | str | tuple[str, ...], ...]:
        """Columns with few values lead, as they tend to be severities and states, while any address is rare."""
        gravity = 2 if self.says(_FAILURE) else self.says(_ERROR)
        enough = min(self.occasions, ENOUGH_TO_LEARN_FROM)
        return -enough, -gravity, -len(self.values), self.choices, self.rows, self.name, self.values


def rare_values(events: Events, names: Sequence[str], warning: int) -> list[RareValue]:
    """First those that recur enough to learn from, then those that say failure, then errors, then the rarest."""
    found = [candidate for name in names for candidate in _candidates(events, name, warning)]
    # Where nothing is rare, the least common value is still a place to start.
    most = max(_RARE_SHARE * len(events), min((it.rows for it in found), default=0))
    most_failures = _RARE_SHARE_OF_FAILURES * len(events)
    rare = (it for it in found if it.rows <= most or (it.rows <= most_failures and it.says(_FAILURE)))
    return [
        RareValue(twdsl.test_text((Condition(it.name, it.values),), names), it.rows)
        for it in sorted(rare, key=_Candidate.rank)[:_RARE_VALUES_TRIED]
    ]


def _candidates(events: Events, name: str, warning: int) -> Iterator[_Candidate]:
    """Each value of a column and, if it is named for failures and so lists their kinds, all of them together."""
    column = events.columns[name]
    # A storm that strikes a thousand entities within the warning time is one occasion to learn from.
    rows = pl.DataFrame({"code": column.codes, "occasion": events.times // warning})
    tally = rows.group_by("code").agg(pl.len(), pl.col("occasion").n_unique())
    counts = {value: numbers for code, *numbers in tally.iter_rows() if (value := column.values[code])}
    for value, (count, occasions) in counts.items():
        yield _Candidate(name, (value,), count, occasions, len(counts))
    # Two values may be a yes and a no.
    if _FAILURE.search(as_words(name)) and 2 < len(counts) <= _MOST_KINDS:
        count, occasions = map(sum, zip(*counts.values(), strict=True))
        yield _Candidate(name, tuple(sorted(counts)), count, occasions, len(counts))
