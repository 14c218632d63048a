"""Everything in Timeweaver that needs a table of events: scoring, measures and learning."""

from twlearn.comparison import Comparison, compare
from twlearn.evaluation import Evaluation, evaluate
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
    "compare",
    "evaluate",
    "inspect",
    "learn",
    "review",
    "score",
    "update_figures",
]
