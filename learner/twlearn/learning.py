"""From events to a ruleset: state the problem, set data aside, search, and measure the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from msgspec.structs import replace

import twdsl
from twlearn.evaluation import Evaluation, evaluate_timeline
from twlearn.holdout import HoldoutBy
from twlearn.preparation import Duration, Prepared, prepare
from twlearn.reading import Source
from twlearn.search.methods import Method, find_rules
from twlearn.statement import Names
from twruntime.errors import InputError
from twruntime.model import Rule, Ruleset
from twruntime.source import Reading

__all__ = ["Duration", "Learned", "Prepared", "Progress", "learn", "prepare"]

Progress = Callable[[str, float], None]
"""Takes the current stage and the share of the work that is done."""


@dataclass(frozen=True)
class Learned:
    ruleset: Ruleset
    text: str
    """The ruleset as a `.tw` file."""
    training: Evaluation
    held_out: Evaluation | None
    notes: list[str]
    """What was decided for the user, and what they should know."""


def learn(
    events: Source,
    *,
    time: str | None = None,
    features: Sequence[str],
    warning: Duration,
    monitoring: Duration,
    entity: Names | None = None,
    target: str | None = None,
    targets: Source | None = None,
    merge: Duration | None = None,
    reading: Reading = Reading(),  # noqa: B008 (it is frozen)
    holdout: float = 0.3,
    holdout_by: HoldoutBy = "time",
    method: Method = "default",
    seed: int = 0,
    progress: Progress = lambda stage, done: None,
) -> Learned:
    """Learn rules that predict `target`, a test such as "<code=FAILURE>", or the rows of `targets`.

    `time` and `entity` default to the columns of the reading's preset format. The ruleset records the reading.
    A KeyboardInterrupt during the search ends it early, and the best rules so far are returned.
    """
    if method not in get_args(Method):
        raise InputError(f"the method is {' or '.join(get_args(Method))}, not {method}")
    progress("reading", 0.0)
    prepared = prepare(
        events,
        time=time,
        features=features,
        warning=warning,
        monitoring=monitoring,
        entity=entity,
        target=target,
        targets=targets,
        merge=merge,
        reading=reading,
        holdout=holdout,
        holdout_by=holdout_by,
    )
    problem, training, held_out, notes = prepared.problem, prepared.training, prepared.held_out, prepared.notes
    patterns, _, interrupted = find_rules(training, problem, seed, method, lambda done: progress("searching", done))
    if interrupted:
        notes.append("Interrupted: these are the best rules found so far.")
    if not patterns:
        notes.append("Found no rule.")
    progress("measuring", 1.0)
    ruleset = replace(problem, rules=tuple(Rule(f"r{place}", pattern) for place, pattern in enumerate(patterns, 1)))
    fit = evaluate_timeline(ruleset, training)
    ruleset = _with_figures(ruleset, fit)
    measured = None if held_out is None else evaluate_timeline(ruleset, held_out)
    return Learned(ruleset, twdsl.to_text(ruleset, [f"Learned by Timeweaver with seed {seed}."]), fit, measured, notes)


def _with_figures(ruleset: Ruleset, fit: Evaluation) -> Ruleset:
    rules = []
    for rule, figures in zip(ruleset.rules, fit.rules, strict=True):
        measures = figures.measures
        fields = {"support": str(measures.targets_predicted), "precision": f"{measures.reduced_precision:.3f}"}
        rules.append(replace(rule, annotations={"fit": fields}))
    return replace(ruleset, rules=tuple(rules))
