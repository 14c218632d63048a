"""Everything in Timeweaver that needs a table of events: scoring, measures and learning."""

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
