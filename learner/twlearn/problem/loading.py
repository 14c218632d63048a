"""From a ruleset's settings and its input to a timeline, and what to say when that holds no targets."""

import difflib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import msgspec
import numpy as np

import twdsl
from twlearn.events import Column, Events, Indices, Times
from twlearn.ordering import by_entity
from twlearn.problem.timeline import Targets, Timeline
from twlearn.reading import Source, read_events
from twlearn.reading.lettercase import commonest_first
from twruntime.errors import InputError, RulesetError
from twruntime.instants import format_time
from twruntime.model import Condition, Ruleset, Test
from twruntime.source import Reading

ValueCounts = dict[str, Counter[str | None]]

_VALUES_SHOWN = 10
_CHARACTERS_SHOWN = 60
_SPELLINGS_COMPARED = 20_000
"""Comparing spellings is slow, and a column of free text can have millions of values."""


def load_timeline(
    ruleset: Ruleset, events: Source, targets: Source | None = None, columns: Sequence[str] | None = None
) -> Timeline:
    """Read the events, with `columns` (by default the tested features) and the target's, and find their targets.

    The rows of `targets`, if given, take the place of the ruleset's `target`.
    """
    return timeline_of(ruleset, read_events(events, ruleset, columns_needed(ruleset, targets, columns)), targets)


def columns_needed(ruleset: Ruleset, targets: Source | None, columns: Sequence[str] | None = None) -> tuple[str, ...]:
    """Raises RulesetError if the ruleset does not say what to predict, and when."""
    prediction_period(ruleset)
    wanted = list(ruleset.tested_features() if columns is None else columns)
    if targets is None:
        wanted += [condition.feature for condition in _inline_target(ruleset)]
    return tuple(dict.fromkeys(wanted))


def timeline_of(ruleset: Ruleset, events: Events, targets: Source | None = None) -> Timeline:
    """As `load_timeline`, for events that have been read."""
    if targets is not None:
        return timeline_with(ruleset, events, read_targets(targets, ruleset, events.reading))
    table = _in_sequence(events)
    passing = table.passing(_inline_target(ruleset))
    return _timeline(ruleset, table, Targets(table.times[passing], table.entities.codes[passing]))


def timeline_with(ruleset: Ruleset, events: Events, target_rows: Events) -> Timeline:
    """As `timeline_of`, for targets that have been read too."""
    return _timeline(ruleset, *_join_targets(_in_sequence(events), target_rows))


def _timeline(ruleset: Ruleset, events: Events, rows: Targets) -> Timeline:
    everywhere = np.ones(len(events), np.bool_)
    return Timeline(events, rows.merged(ruleset.merge), rows, *prediction_period(ruleset), everywhere)


def require_targets(timeline: Timeline, ruleset: Ruleset, values: ValueCounts | None = None) -> None:
    """Raise `InputError`, showing what the input does hold, unless it has targets that belong with its events.

    A thinned timeline has no columns, so `values` must give the `values_short_of_target` of all its input.
    """
    events, rows = timeline.events, timeline.target_rows
    if not len(events):
        raise InputError("the input holds no events")
    if not len(rows):
        raise InputError(_explain_no_target_rows(values or values_short_of_target(events, ruleset), ruleset))
    if not np.isin(rows.entities, events.entities.codes).any():
        weights = None if timeline.omitted is None else timeline.omitted[:, 0] + 1
        raise InputError(
            "no entity of the targets file has any events\n"
            f"  the targets have {_commonest(Column(rows.entities, events.entities.values).counts())}\n"
            f"  the events have {_commonest(_present(_tally(events.entities, weights)))}"
        )
    if not ((rows.times >= events.times.min()) & (rows.times <= events.times.max() + timeline.monitoring)).any():
        raise InputError(
            "no time of the targets file lies among the events' times\n"
            f"  the targets run {_span(rows.times)}\n"
            f"  the events run {_span(events.times)}"
        )
    if not len(timeline.targets):
        raise InputError(f"no target counts in this part of the input; the target rows run {_span(rows.times)}")


def prediction_period(ruleset: Ruleset) -> tuple[int, int]:
    if ruleset.warning is None:
        raise RulesetError(
            "the ruleset has no warning time, the least notice that is of use; add a line such as `warning 20s`"
        )
    if ruleset.monitoring is None:
        raise RulesetError(
            "the ruleset has no monitoring time, how long a prediction stands; add a line such as `monitoring 8h`"
        )
    return ruleset.warning, ruleset.monitoring


def _inline_target(ruleset: Ruleset) -> Test:
    if ruleset.target is None:
        raise RulesetError(
            "nothing says what to predict; give --targets FILE, which a ruleset does not record, "
            "or add a line such as `target <code=FAILURE>` to the ruleset"
        )
    if ruleset.warning == 0:
        raise RulesetError(
            "with a warning time of 0, a target among the events would predict itself; "
            "use a warning time such as 1s, or give a targets file with --targets"
        )
    return ruleset.target


def _in_sequence(events: Events) -> Events:
    return events.take(by_entity(events.entities.codes, events.times))


def read_targets(targets: Source, ruleset: Ruleset, reading: Reading) -> Events:
    """A short list of targets seldom shows its order of day and month, so it takes the one that the events showed.

    Likewise it takes its year from them.
    """
    reading = msgspec.structs.replace(reading, attributes=())
    return read_events(targets, reading.recorded_in(ruleset), (), reading.span)


def _join_targets(events: Events, listed: Events) -> tuple[Events, Targets]:
    """Give the rows of a targets file the events' entity codes. Entities without events join the list of names."""
    codes = {name: code for code, name in enumerate(events.entities.values)}
    recoded = np.array([codes.setdefault(name, len(codes)) for name in listed.entities.values], np.uint32)
    rows = Targets(listed.times, recoded[listed.entities.codes])
    events = replace(events, entities=Column(events.entities.codes, list(codes)))
    return events, rows.take(by_entity(rows.entities, rows.times))


def values_short_of_target(events: Events, ruleset: Ruleset) -> ValueCounts:
    """The values of the target's columns if no event passes it, and else nothing."""
    target = ruleset.target
    # A targets file overrides `target`, whose columns are then either unread or free to pass.
    if not target or any(part.feature not in events.columns for part in target) or events.passing(target).any():
        return {}
    return {part.feature: _tally(events.columns[part.feature]) for part in target}


def _tally(column: Column, weights: Indices | None = None) -> Counter[str | None]:
    counts = np.bincount(column.codes, weights, len(column.values)).astype(np.int64).tolist()
    return +Counter(dict(zip(column.values, counts, strict=True)))


def _present(counts: Counter[str | None]) -> dict[str, int]:
    return commonest_first({value: count for value, count in counts.items() if value})


def _explain_no_target_rows(values: ValueCounts, ruleset: Ruleset) -> str:
    target = ruleset.target
    if not (target and values):
        return "the targets file holds no targets"
    total = values[target[0].feature].total()
    lines = [f"none of the {total:,} events passes the target {twdsl.test_text(target, ruleset.features)}"]
    for condition in target:
        lines += _describe_column(condition, _present(values[condition.feature]))
    if len(target) > 1 and all(any(map(condition.holds, values[condition.feature])) for condition in target):
        lines.append("each condition holds for some event, but never all at once")
    return "\n  ".join(lines)


def _describe_column(condition: Condition, counts: dict[str, int]) -> list[str]:
    lines = [f"the column {condition.feature} has {_commonest(counts)}"]
    for value in condition.values:
        if value not in counts and not condition.negated and (near := _spelled_like(value, counts)):
            lines.append(f"close to {_quoted(value)}: {_with_counts(near, counts)}")
    return lines


def _spelled_like(value: str, candidates: Iterable[str]) -> list[str]:
    """The values that differ from `value` only in case, or else by a few letters, or else contain it."""
    wanted, folded = value.casefold(), {text.casefold(): text for text in candidates}
    if wanted in folded:
        return [folded[wanted]]
    near = difflib.get_close_matches(wanted, islice(folded, _SPELLINGS_COMPARED))
    return [folded[text] for text in near or islice((text for text in folded if wanted in text), 3)]


def _commonest(counts: dict[str, int]) -> str:
    others = len(counts) - _VALUES_SHOWN
    listed = _with_counts(islice(counts, _VALUES_SHOWN), counts) or "no values"
    return f"{listed} and {others:,} more" if others > 0 else listed


def _with_counts(values: Iterable[str], counts: dict[str, int]) -> str:
    return ", ".join(f"{_quoted(value)} ({counts[value]:,})" for value in values)


def _quoted(value: str) -> str:
    return json.dumps(value[:_CHARACTERS_SHOWN], ensure_ascii=False) + "..." * (len(value) > _CHARACTERS_SHOWN)


def _span(times: Times) -> str:
    return f"from {format_time(int(times.min()))} to {format_time(int(times.max()))}"
