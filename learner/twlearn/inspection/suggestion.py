"""Complete a problem with a target and its times, and try it on the input as `learn` will."""

from collections.abc import Sequence

import polars as pl
from msgspec.structs import replace

import twdsl
from twlearn.events import Events
from twlearn.inspection.candidates import rare_values
from twlearn.inspection.coarsening import sparse_entity_notes
from twlearn.inspection.command import learn_command
from twlearn.inspection.findings import Inspection
from twlearn.inspection.targets import default_split, likely_period, profile_targets, useful_period
from twlearn.problem.availability import lies_ahead
from twlearn.problem.giveaways import giveaways
from twlearn.problem.loading import require_targets, timeline_of
from twlearn.problem.statement import state_problem
from twlearn.problem.timeline import Timeline
from twlearn.reading import Input, Source, read_events
from twruntime.errors import InputError
from twruntime.model import Ruleset

_RARE_VALUES_SHOWN = 8


def suggest_command(
    found: Inspection, source: Input, changing: Sequence[str], target: str | None, targets: Source | None
) -> None:
    """Add the command to what was found, or a note on what is in its way. A target is sought in `changing`."""
    kinds = {column.name: column.kind for column in found.other_columns()}
    masked = [name for name in found.features if kinds[name] == "text"]
    reading = replace(found.reading, mask=(*found.reading.mask, *masked))
    problem = state_problem(found.time, found.entity, found.features, target if targets is None else None, reading)
    times = [name for name, kind in kinds.items() if kind == "time"]
    wanted = (*found.features, *times, *(condition.feature for condition in problem.target or ()))
    try:
        events = read_events(source, problem, tuple(dict.fromkeys(wanted)))
    except InputError as error:
        found.notes.append(f"Cannot suggest a command yet: {error}")
        return
    if not len(events):
        raise InputError("the input holds no events")
    _describe_events(found, events, times)
    warning, monitoring = likely_period(events, found.entities)
    problem = replace(problem, warning=warning, monitoring=monitoring)
    found.rare_values = rare_values(events, [name for name in found.features if name in changing], warning)
    if target is not None or targets is not None:
        timeline = timeline_of(problem, events, targets)
        require_targets(timeline, problem)
        found.targets = profile_targets(timeline)
        found.notes += giveaways(timeline, found.features)
    elif found.rare_values:
        problem, timeline = _with_likely_target(found, problem, events)
    else:
        found.notes.append("Found no value to predict. Give --target or --targets.")
        return
    del found.rare_values[_RARE_VALUES_SHOWN:]
    holds_out = default_split(timeline) is not None
    if not holds_out:
        found.notes.append(
            "The targets are too few or too close together to hold some out, so the command has --holdout 0, "
            "and its figures will be optimistic."
        )
    found.command = learn_command(problem, source, targets, holds_out)


def _describe_events(found: Inspection, events: Events, times: Sequence[str]) -> None:
    found.reading = events.reading
    found.span = int(events.times.min()), int(events.times.max())
    found.entities = pl.Series(events.entities.codes).n_unique()
    if ahead := [name for name in times if lies_ahead(events, name)]:
        found.notes.append(f"Times after the event's own, which a monitor cannot know yet: {', '.join(ahead)}")
    found.notes += sparse_entity_notes(events, found.entity)


def _with_likely_target(found: Inspection, problem: Ruleset, events: Events) -> tuple[Ruleset, Timeline]:
    """Take the first rare value that rules could predict, or else the first of all, and move it to the top."""
    candidates = [replace(problem, target=twdsl.compile_test(it.test, found.features)) for it in found.rare_values]
    for place, candidate in enumerate(candidates):
        timeline = timeline_of(candidate, events)
        if useful := useful_period(timeline):
            found.rare_values.insert(0, found.rare_values.pop(place))
            return replace(candidate, warning=useful.warning, monitoring=useful.monitoring), useful
        events = timeline.events  # They are in sequence now, and need not be sorted again.
    found.notes.append(
        "No rare value has enough incidents with events before them, so the command may find no rule. "
        "Give your own --target or --targets to see what could be predicted."
    )
    return candidates[0], timeline_of(candidates[0], events)
