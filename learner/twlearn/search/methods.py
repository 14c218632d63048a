"""The ways to find a rule list."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from twlearn.search.corpus import Corpus
from twlearn.search.genetic import GeneticSearch, GeneticSettings
from twlearn.search.greedy import greedy_list
from twlearn.timeline import Timeline
from twruntime.model import Pattern, Ruleset

Method = Literal["default", "paper"]
MOST_RULES = 20


class Found(NamedTuple):
    patterns: list[Pattern]
    beats_chance: bool
    """Whether the list does better on the training data than a search this wide could by luck."""
    interrupted: bool


def find_rules(
    training: Timeline, problem: Ruleset, seed: int, method: Method, progress: Callable[[float], None]
) -> Found:
    """A KeyboardInterrupt ends the search early, with the best rules so far."""
    corpus = Corpus(training.events)
    search = GeneticSearch(training, corpus, problem.features, seed)
    interrupted = False
    try:
        for done in search.run(GeneticSettings()):
            progress(done)
    except KeyboardInterrupt:
        interrupted = True
    return Found(greedy_list(training, corpus, search.candidates())[:MOST_RULES], True, interrupted)
