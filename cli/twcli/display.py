"""What commands show: messages and progress on stderr, results on stdout. Users' text always stays text."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

import twdsl
from twruntime.durations import DAY, HOUR, MINUTE, SECOND, format_duration
from twruntime.model import Ruleset

if TYPE_CHECKING:
    from twlearn.measuring.evaluation import Evaluation
    from twlearn.measuring.measures import Measures

Report = Callable[[str, float], None]
"""Takes the current stage and the share of the work that is done, from 0 to 1."""

# Control characters other than tab and newline, and the marks that make a terminal reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LINES = 10

_HEADER = (
    "               Rule alone                          Rule and those above it",
    "     Probability   Recall  Precision    Recall  Precision  First  Predicted      False  Rule",
)
_LEGEND = (
    "Probability: the share of the rule's alerts that are true, with its 95% interval.",
    "Precision is reduced precision: false predictions close together count about once.",
    "First: recall of first failures, which follow no other target within the monitoring time.",
)
_BOUNDARIES = {False: " operating point: the rules below do not alert ", True: " the rules below alert "}


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_evaluation(evaluation: Evaluation, ruleset: Ruleset, title: str | None = None, rules: bool = True) -> None:
    """`rules` says whether to spell out the rules above the table."""
    spelled = [f"{rule.name} = {twdsl.pattern_text(rule.pattern, ruleset.features)}" for rule in ruleset.rules]
    heading = f"{counted(evaluation.events, 'event')}, {counted(evaluation.targets, 'target')}"
    sections = [
        [heading if title is None else f"{title}: {heading}"],
        *([spelled or ["There are no rules."]] if rules else []),
        _table(evaluation),
        _summary(evaluation),
    ]
    print(printable("\n\n".join("\n".join(lines) for lines in sections)), flush=True)


def progress(description: str) -> AbstractContextManager[Report]:
    """Show progress on stderr: a bar on a terminal, a few plain lines otherwise."""
    return _progress_bar(description) if sys.stderr.isatty() else _progress_lines(description)


def _table(evaluation: Evaluation) -> list[str]:
    """Names come last, so that no name, however long, disturbs the columns."""
    rows, alerting = [], True
    for rule, point, first in zip(evaluation.rules, evaluation.curve, evaluation.first_failure_recall, strict=True):
        if rule.alerting != alerting:
            alerting = rule.alerting
            rows.append(_BOUNDARIES[alerting].center(len(_HEADER[1]), "-"))
        odds = f"{rule.probability:.2f} ({rule.interval[0]:.2f}-{rule.interval[1]:.2f})" if rule.interval else "-"
        alone, together = _ratios(rule.measures), f"{_ratios(point)}{_share(first):>7}{_counts(point)}"
        rows.append(f"{odds:>16}  {alone}   {together}  {rule.name}")
    rows += [
        f"{'':39}{_ratios(naive)}{'':7}{_counts(naive)}  naive: {name}"
        for name, naive in evaluation.naive_predictors.items()
    ]
    return [*_HEADER, *rows, *_LEGEND]


def _ratios(measures: Measures) -> str:
    return f"{_share(measures.recall):>7}{_share(measures.reduced_precision):>11}"


def _counts(measures: Measures) -> str:
    return f" {measures.targets_predicted:>10,} {measures.false_predictions:>10,}"


def _summary(evaluation: Evaluation) -> list[str]:
    alerts = evaluation.alerts
    facts = {
        "Area": f"{evaluation.area:.3f}{'' if evaluation.beats_chance else ', not clearly better than chance'}",
        "Recall ceiling": f"{_share(evaluation.recall_ceiling)} (targets with any event in their prediction period)",
    }
    if leads := evaluation.lead_times:
        lower, median, upper = map(_roughly, (leads.lower_quartile, leads.median, leads.upper_quartile))
        facts["Lead time"] = f"median {median}, quartiles {lower} and {upper}"
    if evaluation.rules:
        rate = "" if alerts.per_day is None else f" ({alerts.per_day:,.2f} a day)"
        facts["Alerts"] = (
            f"{alerts.measures.predictions:,} from {counted(alerts.rules, 'rule')}{rate}: "
            f"recall {_share(alerts.measures.recall)}, precision {_share(alerts.measures.reduced_precision)}"
        )
        facts["First failures"] = (
            f"{evaluation.first_failures:,} of the targets; alerts have recall {_share(alerts.first_failure_recall)}"
        )
    if unsure := evaluation.unsure_false_predictions:
        facts["Unsure"] = f"{counted(unsure, 'false prediction')} too near the end of the data to be sure of"
    return [f"{label:<16}{fact}" for label, fact in facts.items()]


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f}"


def _roughly(microseconds: int) -> str:
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND)):
        if microseconds >= size:
            return f"{round(microseconds / size, 1):g}{unit}"
    return format_duration(microseconds)


@contextmanager
def _progress_lines(description: str) -> Iterator[Report]:
    """A line when a stage first begins, and then now and again."""
    stages: set[str] = set()
    last_line = 0.0

    def report(stage: str, done: float) -> None:
        nonlocal last_line
        if stage not in stages or time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            stages.add(stage)
            last_line = time.monotonic()
            say(f"{description}: {stage} ({done:.0%})")

    yield report


@contextmanager
def _progress_bar(description: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(description), total=1)
        yield lambda stage, done: bar.update(task, description=printable(f"{description}: {stage}"), completed=done)
