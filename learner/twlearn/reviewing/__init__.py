"""A report on a ruleset for an expert who does not program, as one HTML file."""

from twlearn.reviewing.report import Review, review

__all__ = ["Review", "review"]
