"""Simulated events and rules on which matchers are timed."""

import numpy as np
import polars as pl

from twruntime.model import Condition, Group, Member, Pattern, Rule, Ruleset

CODES = [f"C{number}" for number in range(100)]
_SECOND = 1_000_000


def uniform_events(count: int, entities: int, seed: int = 0) -> pl.DataFrame:
    """A log in time order, with text columns as a file reader gives them, and an event a minute on each entity."""
    random = np.random.default_rng(seed)
    seconds = 1_700_000_000 + np.sort(random.integers(0, 60 * count // entities, count))
    return pl.DataFrame(
        {
            "time": pl.Series(seconds * _SECOND).cast(pl.Datetime("us", "UTC")),
            "host": pl.Series([f"h{number}" for number in range(entities)]).gather(random.integers(0, entities, count)),
            "code": pl.Series(CODES).gather(random.integers(0, len(CODES), count)),
        }
    )


def three_step_rules(count: int, seed: int = 0) -> Ruleset:
    """Rules of the form `30m: <A> * <B> * <C>`, each firing on about one in thirty of the events that pass C."""
    random = np.random.default_rng(seed)
    rules = []
    for number in range(count):
        codes = [CODES[index] for index in random.choice(len(CODES), 3, replace=False)]
        groups = tuple(Group((Member((Condition("code", (code,)),)),)) for code in codes)
        rules.append(Rule(f"r{number}", Pattern(1800 * _SECOND, groups)))
    return Ruleset(time="time", features=("code",), entity=("host",), rules=tuple(rules))
