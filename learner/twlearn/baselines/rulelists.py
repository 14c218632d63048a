"""Lists of rules as predictors."""

from msgspec.structs import replace

from twlearn.baselines.fitted import Fitted
from twlearn.matching.firings import find_firings
from twlearn.measuring.measures import curve
from twlearn.problem.timeline import Timeline
from twlearn.search.methods import find_rules
from twruntime.model import Rule, Ruleset


def as_fitted(ruleset: Ruleset) -> Fitted:
    count = len(ruleset.rules)
    return Fitted(
        lambda timeline: curve(timeline, find_firings(ruleset, timeline.events), count),
        f"{count} rule{'' if count == 1 else 's'}",
    )


def fit_paper_search(training: Timeline, problem: Ruleset, seed: int = 0) -> Fitted:
    """Weiss and Hirsh's genetic search and greedy ordering, with nothing added."""
    found = find_rules(training, problem, seed, "paper", lambda done: None)
    if found.interrupted:  # A search that was cut short would be an unfair rival.
        raise KeyboardInterrupt
    rules = tuple(Rule(f"r{place}", pattern) for place, pattern in enumerate(found.patterns, 1))
    return as_fitted(replace(problem, rules=rules, annotations={}))
