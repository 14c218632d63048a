"""Everything in Timeweaver that needs a table of events: scoring, measures and learning."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twdsl.english import describe_rules
    from twlearn.checking import check
    from twlearn.comparison import Comparison, compare
    from twlearn.differences import Difference, diff
    from twlearn.explanation.progress import closest_rule, matched_events
    from twlearn.explanation.reports import explain_missed, explain_row
    from twlearn.inspection import Inspection, inspect
    from twlearn.learning.distilling import Distilled, distill
    from twlearn.learning.improving import Improved, improve
    from twlearn.learning.learner import Learned, learn
    from twlearn.learning.simplifying import Simplified, simplify
    from twlearn.matching.scoring import score
    from twlearn.measuring.evaluation import Evaluation, evaluate
    from twlearn.measuring.measures import Measures
    from twlearn.measuring.recording import update_figures
    from twlearn.reading import Input
    from twlearn.review import Review, review
    from twruntime.source import Reading

__all__ = [
    "Comparison",
    "Difference",
    "Distilled",
    "Evaluation",
    "Improved",
    "Input",
    "Inspection",
    "Learned",
    "Measures",
    "Reading",
    "Review",
    "Simplified",
    "check",
    "closest_rule",
    "compare",
    "describe_rules",
    "diff",
    "distill",
    "evaluate",
    "explain_missed",
    "explain_row",
    "improve",
    "inspect",
    "learn",
    "matched_events",
    "review",
    "score",
    "simplify",
    "update_figures",
]

_EXPORTS = {
    "twdsl.english": ["describe_rules"],
    "twlearn.checking": ["check"],
    "twlearn.comparison": ["Comparison", "compare"],
    "twlearn.differences": ["Difference", "diff"],
    "twlearn.learning.distilling": ["Distilled", "distill"],
    "twlearn.measuring.evaluation": ["Evaluation", "evaluate"],
    "twlearn.explanation.progress": ["closest_rule", "matched_events"],
    "twlearn.explanation.reports": ["explain_missed", "explain_row"],
    "twlearn.learning.improving": ["Improved", "improve"],
    "twlearn.inspection": ["Inspection", "inspect"],
    "twlearn.learning.learner": ["Learned", "learn"],
    "twlearn.measuring.measures": ["Measures"],
    "twlearn.reading": ["Input"],
    "twlearn.measuring.recording": ["update_figures"],
    "twlearn.review": ["Review", "review"],
    "twlearn.matching.scoring": ["score"],
    "twlearn.learning.simplifying": ["Simplified", "simplify"],
    "twruntime.source": ["Reading"],
}


class _LazyPackage(ModuleType):
    """Imports each export on first use, so that a command waits only for what it needs."""

    def __getattr__(self, name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                setattr(self, name, value := getattr(import_module(module), name))
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the subpackage `review` must not hide the function of that name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *__all__})


sys.modules[__name__].__class__ = _LazyPackage
