"""Other ways to find the firings of a workload's rules. Each gives the table that `twlearn.score` gives."""

from collections.abc import Callable

import polars as pl

from twruntime import Monitor
from twruntime.model import Condition, Rule, Ruleset, Test

Scorer = Callable[[Ruleset, pl.DataFrame], pl.DataFrame]

_TIME = pl.col("time").to_physical()


def polars_as_of(ruleset: Ruleset, events: pl.DataFrame) -> pl.DataFrame:
    """Exact for events in time order and rules that join single tests with `*`.

    The latest event that passes each earlier test gives the shortest match, so a rule is a chain of as-of joins.
    The events are sorted once, and each entity's times moved to a range of their own, which spares the joins a `by`.
    """
    number = pl.col("host").rle_id().cast(pl.Int64)
    moved = (
        events.with_row_index("row", offset=1)
        .cast({pl.String: pl.Categorical})
        .sort(pl.col("host").to_physical(), maintain_order=True)
        .select("row", *ruleset.features, moved=number * _stride(ruleset) + _TIME)
        .with_row_index("place")
    )
    tests = list({test for rule in ruleset.rules for test in rule.pattern.tests()})
    passing = pl.collect_all(moved.lazy().filter(_passes(test)).select("row", "place", "moved") for test in tests)
    return _join(ruleset, events, dict(zip(tests, passing, strict=True)))


def _passes(test: Test) -> pl.Expr:
    holds = (pl.col(part.feature).is_in(part.values).fill_null(False) != part.negated for part in test)
    return pl.all_horizontal(pl.lit(True), *holds)


def _stride(ruleset: Ruleset) -> pl.Expr:
    return _TIME.max() - _TIME.min() + max(rule.pattern.duration for rule in ruleset.rules) + 1


def polars_by_code(ruleset: Ruleset, events: pl.DataFrame) -> pl.DataFrame:
    """The same joins, tuned for tests of single codes: unused codes go first, and one split serves all rules."""
    wanted = {test[0].values[0] for rule in ruleset.rules for test in rule.pattern.tests()}
    host = pl.col("host").cast(pl.Categorical).to_physical().cast(pl.Int64)
    steps = (
        events.lazy()
        .with_row_index("row", offset=1)
        .filter(pl.col("code").is_in(wanted))
        .select("row", "code", place=host * (events.height + 1) + pl.col("row"), moved=host * _stride(ruleset) + _TIME)
        .collect()
        .partition_by("code", as_dict=True, include_key=False)
    )
    none = pl.DataFrame(schema={"row": pl.UInt32, "place": pl.Int64, "moved": pl.Int64})
    passing = pl.collect_all(steps.get((code,), none).lazy().sort("place") for code in wanted)
    tests = ((Condition("code", (code,)),) for code in wanted)
    return _join(ruleset, events, dict(zip(tests, passing, strict=True)))


def _join(ruleset: Ruleset, events: pl.DataFrame, passing: dict[Test, pl.DataFrame]) -> pl.DataFrame:
    """The rules' queries run in parallel."""

    def query(rule: Rule) -> pl.LazyFrame:
        first, *later = (passing[test].lazy() for test in rule.pattern.tests())
        matches = first.select("row", "place", start="moved")
        for step in later:
            matches = step.join_asof(
                matches.select("place", "start"), on="place", allow_exact_matches=False, check_sortedness=False
            ).filter(pl.col("moved") - pl.col("start") <= rule.pattern.duration)
        return matches.select("row", rule=pl.lit(rule.name))

    fired = pl.concat(map(query, ruleset.rules)).sort("row", maintain_order=True).collect(engine="in-memory")
    at = events.select("time", entity="host")[fired["row"] - 1]
    return fired.select("row", at["time"], at["entity"], "rule")


def one_at_a_time(ruleset: Ruleset, events: pl.DataFrame) -> pl.DataFrame:
    """Timeweaver's own `Monitor`, to check the firings of rules that joins cannot express."""
    push = Monitor(ruleset, compiled=True).push
    fired = [(row, it.rule) for row, event in enumerate(events.iter_rows(named=True), 1) for it in push(event)]
    return pl.DataFrame(fired, schema={"row": pl.Int64, "rule": pl.String}, orient="row")
