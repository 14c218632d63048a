"""Weiss and Hirsh's steady-state genetic algorithm, which evolves a diverse population of patterns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from twlearn.problem.timeline import Timeline
from twlearn.search.candidate import Candidate, assess, count_bits
from twlearn.search.corpus import Corpus
from twlearn.search.genome import Breeder, Genome
from twruntime.model import Pattern, Test

Floats = NDArray[np.float64]

_REPLACEMENT_BETAS = 0.0, 0.5, 1.0
_TINY = 1e-9
"""Keeps an individual that predicts nothing selectable, and its inverse fitness finite."""


@dataclass(frozen=True)
class GeneticSettings:
    population: int = 200
    iterations: int = 4_000
    plateau: int = 1_500
    """Stop after this many iterations in which the population's mean fitness has not risen by a hundredth."""
    mutation_share: float = 0.3


def f_measure(precision: Floats, recall: Floats, beta: float) -> Floats:
    return (beta**2 + 1) * precision * recall / np.maximum(beta**2 * precision + recall, _TINY)


class Population:
    """Individuals with their niche counts, which are kept up to date as one replaces another."""

    def __init__(self, individuals: list[tuple[Genome, Candidate]], target_count: int) -> None:
        self.individuals = individuals
        self._target_count = target_count
        self._precision = np.array([candidate.precision for _, candidate in individuals])
        self._recall = np.array([candidate.recall for _, candidate in individuals])
        self._vectors = np.array([candidate.vector for _, candidate in individuals])
        self.niche_counts = np.array([self._similarity(place).sum() for place in range(len(individuals))])

    def _similarity(self, place: int) -> Floats:
        distance = count_bits(self._vectors ^ self._vectors[place]) / self._target_count
        return np.asarray((1 - distance) ** 3)

    def fitness(self, *betas: float) -> Floats:
        return np.asarray(np.mean([f_measure(self._precision, self._recall, beta) for beta in betas], axis=0))

    def shared_fitness(self, *betas: float) -> Floats:
        return np.asarray(self.fitness(*betas) / self.niche_counts + _TINY)

    def replace(self, place: int, genome: Genome, candidate: Candidate) -> None:
        self.niche_counts -= self._similarity(place)
        self.individuals[place] = genome, candidate
        self._precision[place], self._recall[place] = candidate.precision, candidate.recall
        self._vectors[place] = candidate.vector
        similarity = self._similarity(place)
        self.niche_counts += similarity
        self.niche_counts[place] = similarity.sum()


class GeneticSearch:
    def __init__(self, timeline: Timeline, corpus: Corpus, features: tuple[str, ...], seed: int) -> None:
        self._timeline, self._corpus = timeline, corpus
        self._random = Random(seed)
        self._breeder = Breeder(timeline.events, features, timeline.monitoring, self._random)
        self._assessed: dict[Pattern, Candidate] = {}

    def candidates(self) -> list[Candidate]:
        """Every pattern tried so far: replacement is random, so the population alone can have lost the best."""
        return list(self._assessed.values())

    def fittest(self, count: int) -> list[Pattern]:
        """The best patterns tried so far, by an F-measure that leans to precision and by an even one."""
        patterns = list(self._assessed)
        precision, recall = np.array([(each.precision, each.recall) for each in self._assessed.values()]).T
        rankings = (np.argsort(-f_measure(precision, recall, beta), kind="stable") for beta in _REPLACEMENT_BETAS[1:])
        return [patterns[place] for ranking in rankings for place in ranking[:count]]

    def run(self, settings: GeneticSettings, seeds: Sequence[Test] = ()) -> Iterator[float]:
        """Evolve, yielding the share of the budget spent after each iteration, so that the caller can stop at will."""
        tests = [*seeds, *[None] * settings.population][: settings.population]
        founders = [self._best_of([self._breeder.single_event(test)], 1.0) for test in tests]
        population = Population(founders, len(self._timeline.targets))
        peak, peak_iteration = 0.0, 0
        for iteration in range(settings.iterations):
            self._iterate(population, settings)
            yield (iteration + 1) / settings.iterations
            if (fitness := population.fitness(*_REPLACEMENT_BETAS).mean()) > 1.01 * peak:
                peak, peak_iteration = fitness, iteration
            elif iteration - peak_iteration >= settings.plateau:
                return

    def _iterate(self, population: Population, settings: GeneticSettings) -> None:
        beta = self._random.random()
        parents = [population.individuals[place][0] for place in self._draw(population.shared_fitness(beta), 2)]
        if self._random.random() < settings.mutation_share:
            children = [[self._breeder.mutate(parent)] for parent in parents]
        else:
            children = self._breeder.cross(*parents)
        doomed = self._draw(1 / population.shared_fitness(*_REPLACEMENT_BETAS), len(children))
        for place, variants in zip(doomed, children, strict=True):
            population.replace(place, *self._best_of(variants, beta))

    def _draw(self, weights: Floats, count: int) -> list[int]:
        """Different places, each in proportion to its weight."""
        places = []
        for _ in range(count):
            totals = weights.cumsum()
            places.append(int(np.searchsorted(totals, self._random.random() * totals[-1])))
            weights[places[-1]] = 0
        return places

    def _best_of(self, variants: list[Genome], beta: float) -> tuple[Genome, Candidate]:
        """The fittest of genomes that differ only in their durations, which ascend."""
        patterns = [genome.pattern() for genome in variants]
        if new := [pattern for pattern in patterns if pattern not in self._assessed]:
            matches = self._corpus.matches(new[-1])
            for pattern in new:
                self._assessed[pattern] = assess(self._timeline, pattern, matches.within(pattern.duration))
        candidates = [self._assessed[pattern] for pattern in patterns]
        precision, recall = np.array([(candidate.precision, candidate.recall) for candidate in candidates]).T
        best = int(f_measure(precision, recall, beta).argmax())
        return variants[best], candidates[best]
