import polars as pl
import pytest

import twdsl
from twlearn.problem.loading import load_timeline, require_targets
from twruntime.durations import SECOND
from twruntime.errors import InputError, RulesetError

PERIOD = "warning 2s monitoring 10s"
EVENTS = pl.DataFrame(
    [
        (130, "b", "LINK_FAILURE", "MJ"),
        (105, "a", "LINK_FAILURE", "MJ"),
        (100, "a", "LINK_FAILURE", "MJ"),
        (120, "b", "HOT", "MN"),
        (110, "a", "LINK_FAILURE", "MJ"),
    ],
    schema=["t", "host", "code", "severity"],
    orient="row",
)


def ruleset(settings):
    return twdsl.compile_text(f"time t entity host features code, severity {settings}")


def targets_file(*rows):
    return pl.DataFrame(list(rows), schema={"t": pl.Int64, "host": pl.String}, orient="row")


def named(timeline):
    names, targets = timeline.events.entities.values, timeline.targets
    return sorted((names[code], time // SECOND) for code, time in zip(targets.entities, targets.times, strict=True))


def complaint(settings, targets=None, events=EVENTS):
    rules = ruleset(f"{PERIOD} {settings}")
    timeline = load_timeline(rules, events, targets)
    with pytest.raises(InputError) as caught:
        require_targets(timeline, rules)
    return str(caught.value)


@pytest.mark.parametrize(
    ("merge", "times"), [("", [100, 105, 110]), ("merge 4.999999", [100, 105, 110]), ("merge 5", [100])]
)
def test_merging_chains_from_each_target_row_to_the_next(merge, times):
    timeline = load_timeline(ruleset(f"{PERIOD} target <code=LINK_FAILURE> {merge}"), EVENTS)
    assert named(timeline) == [*(("a", time) for time in times), ("b", 130)]
    assert len(timeline.target_rows) == 4


@pytest.mark.parametrize(("merge", "count"), [("", 3), ("merge 0", 2)])
def test_merge_zero_joins_only_rows_of_the_same_instant(merge, count):
    targets = targets_file((107, "a"), (107, "a"), (108, "a"))
    assert len(load_timeline(ruleset(f"{PERIOD} {merge}"), EVENTS, targets).targets) == count


def test_a_targets_file_overrides_the_target_and_keeps_entities_without_events():
    rules = ruleset("warning 0 monitoring 10s target <not_a_column=1>")
    timeline = load_timeline(rules, EVENTS, targets_file((125, "z"), (112, "a"), (125, "b")))
    require_targets(timeline, rules)
    assert named(timeline) == [("a", 112), ("b", 125), ("z", 125)]
    assert sorted(timeline.events.rows[timeline.is_true]) == [2, 4, 5]


def test_the_columns_read_are_the_tested_or_given_ones_and_the_targets():
    rules = ruleset(f"{PERIOD} target <code=HOT> rule r = 0: <severity=MJ>")
    assert set(load_timeline(rules, EVENTS).events.columns) == {"code", "severity"}
    assert set(load_timeline(rules, EVENTS, columns=()).events.columns) == {"code"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("monitoring 10s target <code=HOT>", "no warning time"),
        ("warning 2s target <code=HOT>", "no monitoring time"),
        (PERIOD, "nothing says what to predict"),
        ("warning 0 monitoring 10s target <code=HOT>", "targets file"),
    ],
)
def test_an_incomplete_problem_is_refused(settings, message):
    with pytest.raises(RulesetError, match=message):
        load_timeline(ruleset(settings), EVENTS)


@pytest.mark.parametrize("typed", ["link_failure", "LINK_FALURE", "FAIL"])
def test_a_misspelled_target_shows_the_commonest_and_the_nearest_values(typed):
    assert complaint(f"target <code={typed}>").splitlines() == [
        f"none of the 5 events passes the target <code={typed}>",
        '  the column code has "LINK_FAILURE" (4), "HOT" (1)',
        f'  close to "{typed}": "LINK_FAILURE" (4)',
    ]


def test_conditions_that_never_hold_together_are_pointed_out():
    assert "never all at once" in complaint("target <code=HOT, severity=MJ>")


def test_a_column_of_free_text_is_shown_briefly():
    events = pl.DataFrame({"t": range(50), "host": "a", "code": [f"{n} " * 500 for n in range(50)], "severity": "MJ"})
    message = complaint("target <code=FAIL>", events=events)
    assert message.endswith("and 40 more")
    assert len(message) < 1_000


def test_a_targets_file_with_other_entities_shows_both_sides():
    assert complaint("", targets_file((107, "A"))).splitlines()[1:] == [
        '  the targets have "A" (1)',
        '  the events have "a" (3), "b" (2)',
    ]


@pytest.mark.parametrize(("outside", "inside"), [(99, 100), (141, 140)])
def test_a_targets_file_with_other_times_shows_both_spans(outside, inside):
    assert "the events run from 1970-01-01T00:01:40" in complaint("", targets_file((outside, "a")))
    require_targets(load_timeline(ruleset(PERIOD), EVENTS, targets_file((inside, "a"))), ruleset(PERIOD))


@pytest.mark.parametrize("settings", ["", "target <code=HOT>", "target <code=HOT> rule r = 0: <code=HOT>"])
def test_an_empty_targets_file_is_named_as_the_cause(settings):
    assert complaint(settings, targets_file()) == "the targets file holds no targets"


def test_no_events_is_named_as_the_cause():
    assert complaint("target <code=HOT>", events=EVENTS.clear()) == "the input holds no events"
