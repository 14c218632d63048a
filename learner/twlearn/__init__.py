"""Everything in Timeweaver that needs a table of events: scoring, measures and learning."""

from twdsl.english import describe_rules
from twlearn.checking import check
from twlearn.comparison import Comparison, compare
from twlearn.evaluation import Evaluation, evaluate
from twlearn.explanation import closest_rule, matched_events
from twlearn.explanation_reports import explain_missed, explain_row
from twlearn.inspection import Inspection, inspect
from twlearn.learning import Learned, learn
from twlearn.measures import Measures
from twlearn.reading import Input
from twlearn.recording import update_figures
from twlearn.review import Review, review
from twlearn.scoring import score
from twruntime.source import Reading

__all__ = [
    "Comparison",
    "Evaluation",
    "Input",
    "Inspection",
    "Learned",
    "Measures",
    "Reading",
    "Review",
    "check",
    "closest_rule",
    "compare",
    "describe_rules",
    "evaluate",
    "explain_missed",
    "explain_row",
    "inspect",
    "learn",
    "matched_events",
    "review",
    "score",
    "update_figures",
]
