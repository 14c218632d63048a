"""From events to what a learner works on: the problem, and the data split into training and held out."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from twlearn.problem.availability import unavailable_features
from twlearn.problem.bursts import choose_merge
from twlearn.problem.giveaways import giveaways
from twlearn.problem.holdout import HoldoutBy, Split, split_by_entity, split_by_time
from twlearn.problem.loading import load_timeline, require_targets
from twlearn.problem.profiles import advice, profile
from twlearn.problem.spans import LearnedSpan
from twlearn.problem.statement import Names, state_problem
from twlearn.problem.timeline import Timeline
from twlearn.reading import Source
from twruntime.durations import Duration, format_duration, in_microseconds
from twruntime.errors import InputError
from twruntime.instants import format_time
from twruntime.model import Ruleset
from twruntime.source import Reading
from twruntime.validation import validate

Progress = Callable[[str, float], None]
"""Takes the current stage and the share of the work that is done."""


@dataclass(frozen=True)
class Prepared:
    problem: Ruleset
    """The settings, without rules."""
    timeline: Timeline
    training: Timeline
    held_out: Timeline | None
    notes: list[str]
    """What was decided for the user, and what they should know."""
    span: LearnedSpan


def pose_problem(
    features: Names,
    warning: Duration,
    monitoring: Duration,
    time: str | None = None,
    entity: Names | None = None,
    target: str | None = None,
    merge: Duration | None = None,
    reading: Reading = Reading(),
) -> Ruleset:
    """The arguments of `learn` that become a ruleset's settings, as a ruleset without rules."""
    problem = replace(
        state_problem(time, entity, features, target, reading),
        warning=in_microseconds(warning),
        monitoring=in_microseconds(monitoring),
        merge=None if merge is None else in_microseconds(merge),
    )
    validate(problem)
    return problem


def prepare(
    problem: Ruleset, events: Source, targets: Source | None = None, holdout: float = 0, holdout_by: HoldoutBy = "time"
) -> Prepared:
    """Read the events, settle what the problem leaves open, and set data aside."""
    check_holdout(holdout, holdout_by)
    problem = problem if targets is None else replace(problem, target=None)
    timeline = load_timeline(problem, events, targets, problem.features)
    require_targets(timeline, problem)
    problem = timeline.events.reading.recorded_in(problem)
    notes = unavailable_features(events, timeline.events, problem)
    problem, timeline = merge_bursts(problem, timeline, notes)
    notes += feature_notes(problem, timeline)
    split = hold_out(timeline, holdout, holdout_by, notes)
    return Prepared(problem, timeline, split.training, split.held_out, notes, LearnedSpan.of_split(split))


def check_holdout(holdout: float, holdout_by: HoldoutBy) -> None:
    if not 0 <= holdout < 1:
        raise InputError(f"the holdout is a share of the targets, at least 0 and below 1, not {holdout}")
    if holdout_by not in ("time", "entity"):
        raise InputError(f"data is held out by time or by entity, not by {holdout_by}")


def merge_bursts(problem: Ruleset, timeline: Timeline, notes: list[str]) -> tuple[Ruleset, Timeline]:
    """Choose a merge gap unless the problem has one, and add that to the notes."""
    if problem.merge is None:
        gap = choose_merge(timeline.target_rows, timeline.monitoring)
        problem, timeline = replace(problem, merge=gap), timeline.merged(gap)
        rows, targets = len(timeline.target_rows), len(timeline.targets)
        effect = f"so that a burst counts once: {rows:,} target rows are {targets:,} targets"
        if rows == targets:
            effect = f"which merges none of the {targets:,} targets"
        notes.append(f"Chose merge {format_duration(gap)}, {effect}. Set another gap with --merge.")
    return problem, timeline


def feature_notes(problem: Ruleset, timeline: Timeline) -> list[str]:
    unmasked = (name for name in problem.features if name not in timeline.events.reading.mask)
    profiles = [profile(name, timeline.events.columns[name]) for name in unmasked]
    pooled = "No --entity names the host or machine, so all events form one sequence."
    return [pooled] * (not problem.entity) + advice(profiles) + giveaways(timeline, problem.features)


def hold_out(timeline: Timeline, holdout: float, holdout_by: HoldoutBy, notes: list[str]) -> Split:
    """Split the timeline, and add to the notes how."""
    split = (split_by_time if holdout_by == "time" else split_by_entity)(timeline, holdout)
    if split.cut is not None:
        notes.append(f"Learned from the data before {format_time(split.cut)}, and held out the rest.")
    elif split.held_out is not None:
        notes.append(
            f"Held out whole entities, with {len(split.held_out.targets):,} of the {len(timeline.targets):,} targets. "
            "An incident that struck both sides makes the figures optimistic."
        )
    return split
