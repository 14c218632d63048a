"""The individuals of the genetic algorithm, and the operators that make and change them."""

import math
from collections import Counter
from itertools import accumulate
from random import Random
from typing import NamedTuple

from twlearn.events import Events
from twruntime.durations import DAY, HOUR, MINUTE, SECOND
from twruntime.model import Condition, Group, Member, Pattern, Test

PRIMITIVES = "*.|"
MAX_TESTS = 8
"""Longer patterns are not readable, and a group of this many is far within the state limit."""

_WILDCARD_SHARE = 0.5


class Gene(NamedTuple):
    primitive: str
    """How the test is joined to the one before it. The first gene's is carried along unused."""
    test: Test


class Genome(NamedTuple):
    genes: tuple[Gene, ...]
    duration: int

    def pattern(self) -> Pattern:
        runs: list[list[Gene]] = []
        for gene in self.genes:
            if runs and gene.primitive == "|":
                runs[-1].append(gene)
            else:
                runs.append([gene])
        groups = (
            Group(
                tuple(Member(*item) for item in sorted(Counter(gene.test for gene in run).items())),
                adjacent=place > 0 and run[0].primitive == ".",
            )
            for place, run in enumerate(runs)
        )
        return Pattern(self.duration if len(self.genes) > 1 else 0, tuple(groups))


def round_duration(microseconds: float) -> int:
    """Two significant digits of the largest unit that fits twice, so that durations read well."""
    unit = next((unit for unit in (DAY, HOUR, MINUTE, SECOND) if microseconds >= 2 * unit), 1_000)
    return unit * max(1, round(float(f"{microseconds / unit:.2g}")))


class Breeder:
    """Draws genomes over the values that the events hold, with durations up to `longest`."""

    def __init__(self, events: Events, features: tuple[str, ...], longest: int, random: Random) -> None:
        self._random = random
        self._longest = longest
        self._values: dict[str, tuple[list[str], list[float]]] = {}
        for feature in features:
            if counts := events.columns[feature].counts():
                # The root keeps thousands of one-off values from crowding out the rest, and still finds rare ones.
                self._values[feature] = list(counts), list(accumulate(map(math.sqrt, counts.values())))

    def single_event(self, test: Test | None = None) -> Genome:
        if test is None:
            test = tuple(condition for feature in self._values for condition in self._condition(feature))
        duration = self._longest * 1000 ** -self._random.random()
        return Genome((Gene(self._random.choice(PRIMITIVES), test),), round_duration(duration))

    def _condition(self, feature: str) -> Test:
        """A value for the feature, or nothing for the wildcard."""
        if self._random.random() < _WILDCARD_SHARE:
            return ()
        values, weights = self._values[feature]
        return (Condition(feature, tuple(self._random.choices(values, cum_weights=weights))),)

    def mutate(self, genome: Genome) -> Genome:
        """Change a feature value, a primitive or the duration; each further change is half as likely."""
        genes, duration, random = list(genome.genes), genome.duration, self._random
        while True:
            place = random.randrange(len(genes))
            change = random.choice(("value", "value", "primitive", "duration")) if len(genes) > 1 else "value"
            if change == "duration":
                duration = round_duration(min(self._longest, duration * 4 ** random.uniform(-1, 1)))
            elif change == "primitive":
                genes[place] = genes[place]._replace(primitive=random.choice(PRIMITIVES))
            elif self._values:
                feature = random.choice(list(self._values))
                kept = tuple(condition for condition in genes[place].test if condition.feature != feature)
                genes[place] = genes[place]._replace(test=tuple(sorted(kept + self._condition(feature))))
            if random.random() < 0.5:
                return Genome(tuple(genes), duration)

    def cross(self, first: Genome, second: Genome) -> list[list[Genome]]:
        """Cut each parent anywhere and swap the tails. Each child comes with both durations and their mean."""
        one, other = first.genes, second.genes
        cut, other_cut = self._random.randint(0, len(one)), self._random.randint(0, len(other))
        children = one[:cut] + other[other_cut:], other[:other_cut] + one[cut:]
        durations = first.duration, second.duration, round_duration((first.duration + second.duration) / 2)
        return [
            [Genome(genes, duration) for duration in sorted(set(durations))]
            for genes in children
            if 0 < len(genes) <= MAX_TESTS
        ]
