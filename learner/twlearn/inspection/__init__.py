"""A first look at events: what they hold, and how to start learning from them."""

from twlearn.inspection.findings import Inspection
from twlearn.inspection.survey import inspect

__all__ = ["Inspection", "inspect"]
