"""The ways to find a rule list."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from twdsl.subsumption import find_redundant
from twlearn.problem.timeline import Timeline
from twlearn.search.corpus import Corpus
from twlearn.search.edits import single
from twlearn.search.genetic import GeneticSearch, GeneticSettings
from twlearn.search.greedy import greedy_list
from twlearn.search.ledger import open_ledger
from twlearn.search.listing import ListSearch
from twlearn.search.sampling import Sample, sample
from twlearn.search.ties import in_fixed_order
from twlearn.search.vocabulary import choose_tests, favoured_tests
from twruntime.model import Pattern, Ruleset, Test

Method = Literal["default", "paper"]
Progress = Callable[[float], None]

MOST_RULES = 20

_SEEDING = GeneticSettings(population=40, iterations=120)
_SEEDS = 15
_FURTHER_RULES = 8
"""The room that a search is given beyond the rules that it starts from."""
_SEEDING_SHARE = 0.15
_BEYOND_CHANCE = 4.5
"""The standard errors by which some rule must beat predicting on every event. The best of thousands gets near this."""


class Found(NamedTuple):
    patterns: list[Pattern]
    beats_chance: bool
    """Whether the list does better on the training data than a search this wide could by luck."""
    interrupted: bool


class Start(NamedTuple):
    """What the default search begins with."""

    listed: Sequence[Pattern] = ()
    fixed: Collection[Pattern] = ()
    """Those of the listed patterns that must stay."""
    seeds: Sequence[Pattern] = ()


def find_rules(training: Timeline, problem: Ruleset, seed: int, method: Method, progress: Progress) -> Found:
    """A KeyboardInterrupt ends the search early, with the best rules so far."""
    if method == "paper":
        return _by_the_paper(training, problem, seed, progress)
    return find_rules_from(Start(), training, problem, seed, progress)


def _by_the_paper(training: Timeline, problem: Ruleset, seed: int, progress: Progress) -> Found:
    corpus = Corpus(training.events)
    search = GeneticSearch(training, corpus, problem.features, seed)
    interrupted = _follow(search.run(GeneticSettings()), progress)
    return Found(greedy_list(training, corpus, search.candidates())[:MOST_RULES], True, interrupted)


def find_rules_from(start: Start, training: Timeline, problem: Ruleset, seed: int, progress: Progress) -> Found:
    """The default method."""
    return find_rules_in(sample(training, seed), start, problem, seed, progress)


def find_rules_in(part: Sample, start: Start, problem: Ruleset, seed: int, progress: Progress) -> Found:
    """The default method, on a sample that has been drawn."""
    timeline, weights = part
    timeline = in_fixed_order(timeline)
    corpus, ledger = Corpus(timeline.events), open_ledger(timeline, weights)
    favoured = favoured_tests(timeline, problem)
    tests = choose_tests(timeline.events, problem.features, ledger, favoured)
    search = ListSearch(corpus, ledger, tests, favoured, timeline.monitoring)
    search.start_from(start.listed, start.fixed)
    most_rules = max(MOST_RULES, len(start.listed) + _FURTHER_RULES)

    def stages() -> Iterable[float]:
        genetic = GeneticSearch(timeline, corpus, problem.features, seed)
        yield from (_SEEDING_SHARE * done for done in genetic.run(_SEEDING, tests))
        for done in search.run([*start.seeds, *genetic.fittest(_SEEDS)], most_rules):
            yield _SEEDING_SHARE + (1 - _SEEDING_SHARE) * done

    interrupted = _follow(stages(), progress)
    patterns = [entry.pattern for entry in search.entries]
    beats_chance = max(map(search.advantage, patterns)) >= _BEYOND_CHANCE
    if not beats_chance and not start.listed:
        # What the search found may all be luck, so the best guess without data goes first: that targets repeat.
        guesses = [guess for test in favoured[1:] for guess in _repeats(test, timeline.monitoring)]
        patterns = [*list(dict.fromkeys(guesses + patterns[:-1]))[: MOST_RULES - 1], patterns[-1]]
        covered = find_redundant(patterns, [True] * len(patterns))
        patterns = [pattern for place, pattern in enumerate(patterns) if place not in covered]
    return Found(patterns, beats_chance, interrupted)


def _repeats(test: Test, monitoring: int) -> list[Pattern]:
    return [*(replace(single(test, count), duration=monitoring) for count in (3, 2)), single(test)]


def _follow(search: Iterable[float], progress: Progress) -> bool:
    """Run a search to its end, and say whether Ctrl-C cut it short."""
    try:
        for done in search:
            progress(done)
    except KeyboardInterrupt:
        return True
    return False
