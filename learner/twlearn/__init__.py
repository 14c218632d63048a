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
    from twlearn.distilling import Distilled, distill
    from twlearn.evaluation import Evaluation, evaluate
    from twlearn.explanation import closest_rule, matched_events
    from twlearn.explanation_reports import explain_missed, explain_row
    from twlearn.improving import Improved, improve
    from twlearn.inspection import Inspection, inspect
    from twlearn.learning import Learned, learn
    from twlearn.measures import Measures
    from twlearn.reading import Input
    from twlearn.recording import update_figures
    from twlearn.review import Review, review
    from twlearn.scoring import score
    from twlearn.simplifying import Simplified, simplify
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
    "twlearn.distilling": ["Distilled", "distill"],
    "twlearn.evaluation": ["Evaluation", "evaluate"],
    "twlearn.explanation": ["closest_rule", "matched_events"],
    "twlearn.explanation_reports": ["explain_missed", "explain_row"],
    "twlearn.improving": ["Improved", "improve"],
    "twlearn.inspection": ["Inspection", "inspect"],
    "twlearn.learning": ["Learned", "learn"],
    "twlearn.measures": ["Measures"],
    "twlearn.reading": ["Input"],
    "twlearn.recording": ["update_figures"],
    "twlearn.review": ["Review", "review"],
    "twlearn.scoring": ["score"],
    "twlearn.simplifying": ["Simplified", "simplify"],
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
