"""A first look at events: what they hold, and how to start learning from them."""

from twlearn.inspection.survey import Inspection, inspect

__all__ = ["Inspection", "inspect"]
