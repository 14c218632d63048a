"""Logs that do not fit one machine. Entities are independent, so Spark deals them out and the usual kernel runs."""

from twlearn.spark.evaluation import evaluate
from twlearn.spark.files import read
from twlearn.spark.learning import learn
from twlearn.spark.scoring import score
from twlearn.spark.sessions import session

__all__ = ["evaluate", "learn", "read", "score", "session"]
