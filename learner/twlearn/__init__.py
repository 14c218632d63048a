"""Everything in Timeweaver that needs a table of events: scoring, measures and learning."""

from twlearn.evaluation import Evaluation, evaluate
from twlearn.learning import Learned, learn
from twlearn.measures import Measures
from twlearn.scoring import score

__all__ = ["Evaluation", "Learned", "Measures", "evaluate", "learn", "score"]
