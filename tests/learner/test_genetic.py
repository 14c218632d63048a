from random import Random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twdsl
from twlearn.problem.loading import load_timeline
from twlearn.search.candidate import Candidate, assess
from twlearn.search.corpus import Corpus, pack
from twlearn.search.genetic import GeneticSearch, GeneticSettings, Population, f_measure
from twlearn.search.genome import Breeder, Gene, Genome
from twlearn.search.greedy import greedy_list
from twruntime.model import Condition

SETTINGS = "time t features c target <F> warning 1 monitoring 5\n"


def timeline_of(*episodes):
    rows = [(100 * number + place, c) for number, codes in enumerate(episodes) for place, c in enumerate(codes)]
    return load_timeline(twdsl.compile_text(SETTINGS), pl.DataFrame(rows, schema=["t", "c"], orient="row"))


def pattern(text):
    return twdsl.compile_text(f"{SETTINGS}rule r = {text}").rules[0].pattern


def genome(text, duration):
    pairs = zip(text[::2], text[1::2], strict=True)
    return Genome(tuple(Gene(primitive, (Condition("c", (value,)),)) for primitive, value in pairs), duration)


def test_genes_become_groups():
    assert genome("|A.B*C|D|C", 9_000_000).pattern() == pattern("9: <A> . <B> * <C>{2} | <D>")


def test_crossover_swaps_tails_and_offers_three_durations():
    breeder = Breeder(timeline_of("AF").events, ("c",), 10**8, Random(0))
    first, second = genome("*A*B*C", 10**7), genome("*X*Y", 3 * 10**7)
    lengths = set()
    for _ in range(100):
        children = breeder.cross(first, second)
        assert sorted(gene for child in children for gene in child[0].genes) == sorted(first.genes + second.genes)
        assert all([variant.duration for variant in child] == [10**7, 2 * 10**7, 3 * 10**7] for child in children)
        lengths |= {len(child[0].genes) for child in children}
    assert lengths == {1, 2, 3, 4, 5}


def test_f_measure_runs_from_precision_to_the_harmonic_mean():
    precision, recall = np.array([0.8, 0.0]), np.array([0.2, 0.0])
    assert f_measure(precision, recall, 0) == pytest.approx([0.8, 0])
    assert f_measure(precision, recall, 1) == pytest.approx([0.32, 0])


@given(st.lists(st.lists(st.booleans(), min_size=7, max_size=7), min_size=4, max_size=12))
def test_niche_counts_stay_equal_to_their_definition(vectors):
    candidates = [Candidate(None, 0.5, 0.5, pack(np.array(vector))) for vector in vectors]
    population, current = Population([(None, candidate) for candidate in candidates[:3]], 7), vectors[:3]
    for number in range(3, len(vectors)):
        population.replace(number % 3, None, candidates[number])
        current[number % 3] = vectors[number]
    expected = [sum(np.mean(np.equal(one, other)) ** 3 for other in current) for one in current]
    assert population.niche_counts == pytest.approx(expected)


def test_search_stops_on_budget_or_plateau():
    timeline = timeline_of("AF", "B")
    search = GeneticSearch(timeline, Corpus(timeline.events), ("c",), 0)
    assert len(list(search.run(GeneticSettings(population=10, iterations=30, plateau=100)))) == 30
    assert len(list(search.run(GeneticSettings(population=10, iterations=5000, plateau=50)))) < 1000


def test_greedy_list_weighs_precision_and_drops_what_adds_little():
    timeline = timeline_of("AF", *["BF"] * 3, "B", "B", "C")
    corpus = Corpus(timeline.events)
    precise, broad, useless = (pattern(f"0: <{code}>") for code in "ABC")
    candidates = [assess(timeline, each, corpus.matches(each).events) for each in (useless, broad, precise)]
    assert greedy_list(timeline, corpus, candidates, prediction_factor=10) == [precise, broad]
    assert greedy_list(timeline, corpus, candidates, prediction_factor=0) == [broad, precise]
    assert greedy_list(timeline, corpus, candidates, threshold=0.25) == [broad]
