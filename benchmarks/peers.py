"""Other ways to find the firings of a workload's rules. Each gives the table that `twlearn.score` gives."""

from collections.abc import Callable

import polars as pl

from twruntime.model import Rule, Ruleset

Scorer = Callable[[Ruleset, pl.DataFrame], pl.DataFrame]


def polars_as_of(ruleset: Ruleset, events: pl.DataFrame) -> pl.DataFrame:
    """Exact for events in time order and rules that join single codes with `*`.

    The latest event that passes each earlier step gives the shortest match, so a rule is a chain of as-of joins.
    Each entity's times are moved to a range of their own, which spares the joins a slower `by`. The events are
    split by code once for all rules, and the rules' queries run in parallel.
    """
    wanted = {code for rule in ruleset.rules for code in _codes(rule)}
    time = pl.col("time").to_physical()
    stride = time.max() - time.min() + max(rule.pattern.duration for rule in ruleset.rules) + 1
    host = pl.col("host").cast(pl.Categorical).to_physical().cast(pl.Int64)
    steps = (
        events.lazy()
        .with_row_index("row", offset=1)
        .filter(pl.col("code").is_in(wanted))
        .select("row", "code", place=host * (events.height + 1) + pl.col("row"), moved=host * stride + time)
        .collect()
        .partition_by("code", as_dict=True, include_key=False)
    )
    by_code = dict(zip(steps, pl.collect_all(step.lazy().sort("place") for step in steps.values()), strict=True))

    def query(rule: Rule) -> pl.LazyFrame:
        first, *later = (by_code[code,].lazy() for code in _codes(rule))
        matches = first.select("row", "place", start="moved")
        for step in later:
            matches = step.join_asof(
                matches.select("place", "start"), on="place", allow_exact_matches=False, check_sortedness=False
            ).filter(pl.col("moved") - pl.col("start") <= rule.pattern.duration)
        return matches.select("row", rule=pl.lit(rule.name))

    fired = pl.concat(map(query, ruleset.rules)).sort("row", maintain_order=True).collect(engine="in-memory")
    at = events.select("time", entity="host")[fired["row"] - 1]
    return fired.select("row", at["time"], at["entity"], "rule")


def _codes(rule: Rule) -> list[str]:
    return [test[0].values[0] for test in rule.pattern.tests()]


PEERS: dict[str, Scorer] = {"Polars as-of joins": polars_as_of}
