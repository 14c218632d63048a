"""Simulated events and rules on which matchers are timed."""

import numpy as np
import polars as pl

import twdsl
from twruntime.model import Ruleset

CODES = [f"C{number}" for number in range(100)]
_SECOND = 1_000_000


def uniform_events(count: int, entities: int, seed: int = 0, skew: float = 0.0) -> pl.DataFrame:
    """A log in time order, with text columns as a file reader gives them, and an event a minute on each entity.

    The chance of a code falls with the `skew`th power of its rank.
    """
    shares = np.arange(1, len(CODES) + 1) ** -float(skew)
    random = np.random.default_rng(seed)
    seconds = 1_700_000_000 + np.sort(random.integers(0, max(60, 60 * count // entities), count))
    return pl.DataFrame(
        {
            "time": pl.Series(seconds * _SECOND).cast(pl.Datetime("us", "UTC")),
            "host": pl.Series([f"h{number}" for number in range(entities)]).gather(random.integers(0, entities, count)),
            "code": pl.Series(CODES).gather(random.choice(len(CODES), count, p=shares / shares.sum())),
        }
    )


SHAPES = {
    "plain": "30m: <{a}> * <{b}> * <{c}>",
    "wildcards": "30m: <{a}> * <?> * <code!={b}> * <{c}>",
    "groups": "30m: <{a}> | <{b}> | <{c}> | <{d}>",
    "counts": "4h: <{a}>{{6}} * <{b}>",
    "adjacent": "30m: <{a}> * <{b}> . <{c}>",
    "absence": "30m: <{a}> * !<{d}> * <{b}> * <{c}> unless <{d}> within 1h",
}


def rules_of_shape(shape: str, count: int, seed: int = 0) -> Ruleset:
    random = np.random.default_rng(seed)
    drawn = (dict(zip("abcd", random.choice(CODES, 4, replace=False), strict=True)) for _ in range(count))
    rules = (f"rule r{number} = {SHAPES[shape].format(**codes)}\n" for number, codes in enumerate(drawn))
    return twdsl.compile_text("time time entity host features code\n" + "".join(rules))


def three_step_rules(count: int, seed: int = 0) -> Ruleset:
    """Rules of the form `30m: <A> * <B> * <C>`, each firing on about one in thirty of the events that pass C."""
    return rules_of_shape("plain", count, seed)
