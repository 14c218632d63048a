"""An evaluation as text: the rules, a table of their measures, and a summary."""

from __future__ import annotations

from typing import TYPE_CHECKING

import twdsl
from twcli.display import counted, show
from twcli.tables import odds, share, table
from twruntime.durations import DAY, HOUR, MINUTE, SECOND, format_duration
from twruntime.model import Ruleset

if TYPE_CHECKING:
    from twlearn import Evaluation, Measures

_HEADER = "Probability", "Recall", "Precision", "Recall", "Precision", "First", "Predicted", "False", "Alerting", "Rule"
_LEGEND = (
    "Probability: the share of the rule's alerts that are true, with its 95% interval.",
    "Precision is reduced precision: false predictions close together count about once.",
    "First: recall of first failures, which follow no other target within the monitoring time.",
    "Predicted counts targets, and False counts false predictions. Alerting rules are those that page people.",
)


def show_evaluation(evaluation: Evaluation, ruleset: Ruleset, title: str | None = None, rules: bool = True) -> None:
    """`rules` says whether to spell out the rules above the table."""
    spelled = [f"{rule.name} = {twdsl.pattern_text(rule.pattern, ruleset.features)}" for rule in ruleset.rules]
    heading = f"{counted(evaluation.events, 'event')}, {counted(evaluation.targets, 'target')}"
    show(
        [heading if title is None else f"{title}: {heading}"],
        spelled or ["There are no rules."] if rules else [],
        _table(evaluation),
        _summary(evaluation),
    )


def _table(evaluation: Evaluation) -> list[str]:
    rows: list[tuple[str, ...]] = []
    for rule, point, first in zip(evaluation.rules, evaluation.curve, evaluation.first_failure_recall, strict=True):
        alone = odds(rule.probability, rule.interval), *_ratios(rule.measures)
        rows.append(
            (*alone, *_ratios(point), share(first), *_counts(point), "yes" if rule.alerting else "no", rule.name)
        )
    for name, naive in evaluation.naive_predictors.items():
        rows.append(("", "", "", *_ratios(naive), "", *_counts(naive), "", f"naive: {name}"))
    header, *body = table(_HEADER, rows)
    alone_ends, together_ends = header.index("Precision") + len("Precision"), header.index("False") + len("False")
    spans = (
        " Rule alone ".center(alone_ends, "-"),
        " Rule and those above it ".center(together_ends - alone_ends - 2, "-"),
    )
    return ["  ".join(spans), header, *body, *_LEGEND]


def _ratios(measures: Measures) -> tuple[str, str]:
    return share(measures.recall), share(measures.reduced_precision)


def _counts(measures: Measures) -> tuple[str, str]:
    return f"{measures.targets_predicted:,}", f"{measures.false_predictions:,}"


def _summary(evaluation: Evaluation) -> list[str]:
    alerts = evaluation.alerts
    facts = {
        "Area": f"{evaluation.area:.3f}{'' if evaluation.beats_chance else ', not clearly better than chance'}",
        "Recall ceiling": f"{share(evaluation.recall_ceiling)} (targets with any event in their prediction period)",
    }
    if leads := evaluation.lead_times:
        lower, median, upper = map(_roughly, (leads.lower_quartile, leads.median, leads.upper_quartile))
        facts["Lead time"] = f"median {median}, quartiles {lower} and {upper}, with all rules"
    if evaluation.rules:
        rate = "" if alerts.per_day is None else f" ({alerts.per_day:,.2f} a day)"
        facts["Alerts"] = (
            f"{alerts.measures.predictions:,} from {counted(alerts.rules, 'rule')}{rate}: "
            f"recall {share(alerts.measures.recall)}, precision {share(alerts.measures.reduced_precision)}"
        )
        facts["First failures"] = (
            f"{evaluation.first_failures:,} of the targets; alerts have recall {share(alerts.first_failure_recall)}"
        )
    if unsure := evaluation.unsure_false_predictions:
        facts["Unsure"] = f"{counted(unsure, 'false prediction')} too near the end of the data to be sure of"
    return [f"{label:<16}{fact}" for label, fact in facts.items()]


def _roughly(microseconds: int) -> str:
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND)):
        if microseconds >= size:
            return f"{round(microseconds / size, 1):g}{unit}"
    return format_duration(microseconds)
