"""A review as HTML. However large the input, the page lists a bounded number of rules, entities and events."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from twdsl import english, pattern_text
from twlearn.measuring.evaluation import RuleFigures
from twlearn.measuring.measures import Measures
from twlearn.measuring.plot import precision_recall_svg
from twlearn.reviewing import wording
from twlearn.reviewing.flags import rests_on_little
from twlearn.reviewing.outcomes import period_length
from twruntime.model import Rule

if TYPE_CHECKING:
    from twlearn.reviewing.report import Review

_ALERTING_SHOWN, _SILENT_SHOWN, _ENTITIES_SHOWN = 1_000, 25, 10


@dataclass(frozen=True)
class _Row:
    rule: Rule
    figures: RuleFigures
    more_predicted: int
    more_false: int
    """What the rule adds to those above it."""


def render(review: Review) -> str:
    rows, entities = _rows(review), review.entities
    alerting, silent = ([row for row in rows if row.figures.alerting == alerts] for alerts in (True, False))
    template = _environment().get_template("report.html")
    page = template.render(
        vars(review),
        alerts=review.evaluation.alerts.measures,
        alerting=alerting[:_ALERTING_SHOWN],
        silent=silent[:_SILENT_SHOWN],
        chart=_chart(review),
        period_length=period_length(review.scope),
        worst_entities=np.lexsort((-entities.misses, -entities.false_alarms))[:_ENTITIES_SHOWN].tolist(),
    )
    return wording.visible(page)


def _rows(review: Review) -> list[_Row]:
    curve = review.evaluation.curve
    steps = zip(review.ruleset.rules, review.evaluation.rules, curve, [Measures(0, 0, 0, 0, 0), *curve], strict=False)
    return [
        _Row(
            rule,
            figures,
            point.targets_predicted - above.targets_predicted,
            round(point.discounted_false_predictions - above.discounted_false_predictions),
        )
        for rule, figures, point, above in steps
    ]


def _chart(review: Review) -> Markup | None:
    if review.comparison is None:
        return None
    rules, *baselines = review.comparison.contenders
    curves = {"these rules": rules.curve} | {each.name: each.curve for each in baselines}
    # The plot escapes its own text.
    return Markup(precision_recall_svg(curves, review.comparison.operating_point))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("twlearn.reviewing"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        clipped=wording.clipped,
        counted=wording.counted,
        day=wording.day,
        duration=english.describe_duration,
        english=english.describe,
        moment=wording.moment,
        number="{:,}".format,
        pattern_text=pattern_text,
        percent=wording.percent,
        period_name=wording.period_name,
        rate=wording.rate,
        roughly=wording.roughly,
        test_english=english.describe_test,
    )
    environment.tests["thin"] = rests_on_little
    return environment
