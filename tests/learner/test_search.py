from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twdsl
import twlearn
from twdsl.subsumption import find_redundant
from twlearn.measuring.measures import measure
from twlearn.problem.loading import load_timeline
from twlearn.search.corpus import Corpus
from twlearn.search.ledger import Coverage, cover, open_ledger
from twlearn.search.sampling import sample
from twlearn.search.standing import best_offer, stand
from twlearn.simulation import simulate

SETTINGS = twdsl.compile_text("time t entity e features c target <F> warning 1 monitoring 10")
SWITCHES = {"time": "time", "entity": "switch", "features": ["device", "code", "severity"], "target": "<code=FAILURE>"}
SWITCHES |= {"warning": "20s", "monitoring": "8h", "merge": 0}
HOSTS = {"time": "t", "entity": "e", "features": ["c"], "target": "<c=F>", "warning": 5, "monitoring": 100, "merge": 0}

logs = st.lists(st.tuples(st.integers(0, 200), st.sampled_from("ab"), st.sampled_from("xyF")), max_size=50)


def frame(rows):
    return pl.DataFrame(rows, schema=["t", "e", "c"], orient="row")


def ledger_of(rows):
    timeline = load_timeline(SETTINGS, frame([*rows, (50, "a", "F"), (45, "a", "x")]))
    return timeline, open_ledger(timeline, np.ones(len(timeline.events), np.float32))


def texts(learned):
    return [twdsl.pattern_text(rule.pattern, learned.ruleset.features) for rule in learned.ruleset.rules]


def best_f1(evaluation):
    return max(2 / (1 / point.recall + 1 / point.reduced_precision) for point in evaluation.curve if point.recall)


@given(logs, st.data())
def test_each_level_covers_the_units_of_its_events(rows, data):
    timeline, ledger = ledger_of(rows)
    count = len(timeline.events)
    keys = np.array(data.draw(st.lists(st.integers(0, 6), min_size=count, max_size=count)))
    thresholds = np.array([0, 2, 4])
    coverage = cover(ledger, np.arange(count), keys, thresholds)
    for stop, threshold in zip(coverage.stops, thresholds, strict=True):
        events = np.flatnonzero(keys <= threshold)
        expected = {unit for event in events for unit in range(ledger.first[event], ledger.stop[event])}
        assert sorted(coverage.units[:stop]) == sorted(expected)
        assert sum(unit < ledger.target_count for unit in expected) == measure(timeline, events).targets_predicted


@given(logs, st.data())
def test_an_offer_is_the_gain_of_its_best_place(rows, data):
    _, ledger = ledger_of(rows)
    units = st.sets(st.integers(0, len(ledger.worth) - 1), min_size=1).map(lambda it: np.array(sorted(it), np.uint32))
    rules, new = data.draw(st.lists(units, max_size=4)), data.draw(units)

    def area(rules):
        total, seen, reached = 0.0, set(), 0.0
        for rule in rules:
            seen |= set(rule)
            hits, misses = ledger.worth[sorted(seen)].sum(axis=0, dtype=float)
            total, reached = total + (hits - reached) * hits / (hits + misses), hits
        return total / ledger.worth[:, 0].sum(dtype=float)

    offer = best_offer(stand(ledger, rules), Coverage(new, np.array([len(new)], np.uint32)), 0.0, -1.0)
    gains = [area([*rules[:place], new, *rules[place:]]) - area(rules) for place in range(len(rules) + 1)]
    assert offer.gain == pytest.approx(max(gains), abs=1e-6)
    assert gains[offer.position] == pytest.approx(max(gains), abs=1e-6)


@given(logs)
def test_ages_are_the_time_since_the_previous_pass(rows):
    events = ledger_of(rows)[0].events
    ages = Corpus(events).ages(SETTINGS.target, np.arange(len(events)))
    passes, entities = events.passing(SETTINGS.target), events.entities.codes
    for event, age in enumerate(ages):
        earlier = [other for other in range(event) if passes[other] and entities[other] == entities[event]]
        assert age == events.times[event] - events.times[earlier[-1]] if earlier else age > 2**60


@pytest.fixture(scope="module")
def switches():
    return simulate(seed=21)


def test_planted_causes_are_found_and_the_list_reaches_the_ceiling(switches):
    learned = twlearn.learn(switches.events, **SWITCHES)
    unseen = simulate(seed=22).events
    ours, planted = (twlearn.evaluate(rules, unseen) for rules in (learned.ruleset, twdsl.compile_text(switches.rules)))
    assert best_f1(ours) >= 0.97 * best_f1(planted)
    assert ours.curve[-1].recall == ours.recall_ceiling
    assert len(learned.ruleset.rules) <= 20
    for cause in ("<code=PARITY_ERROR> . <code=RESET>", "<code=LINK_DOWN>{5}", "* !<code=CLEARED> *"):
        assert any(cause in text for text in texts(learned))


def test_same_rules_on_any_thread_count():
    events = simulate(switches=10, alarms=20_000).events
    results = set()
    for threads in (1, 3):
        with patch("twlearn.parallel.thread_count", lambda threads=threads: threads):
            results.add(twlearn.learn(events, **SWITCHES).text)
    assert len(results) == 1


def test_no_signal_is_called_chance():
    learned = twlearn.learn(simulate(switches=20, alarms=40_000, causes=[]).events, **SWITCHES)
    assert any("nothing better than chance" in note for note in learned.notes)
    patterns = [rule.pattern for rule in learned.ruleset.rules]
    assert not find_redundant(patterns, [True] * len(patterns))


def test_file_order_of_ties_teaches_nothing():
    """A stands before B in the file exactly when a failure follows."""
    rows = []
    for number in range(300):
        start, host = 1000 * number, f"h{number % 5}"
        fails = number % 3 == 0
        rows += [(start, host, code) for code in ("AB" if fails else "BA")] + [(start + 50, host, "F")] * fails
    learned = twlearn.learn(frame(rows), **HOSTS)
    assert texts(twlearn.learn(frame(rows[::-1]), **HOSTS)) == texts(learned)
    forwards, backwards = (twlearn.evaluate(learned.ruleset, frame(order)) for order in (rows, rows[::-1]))
    assert [point.recall for point in forwards.curve] == [point.recall for point in backwards.curve]


def test_one_incident_on_many_entities_is_not_a_rule_before_a_repeated_sign():
    random = np.random.default_rng(0)
    rows = [(int(time), f"h{random.integers(60)}", "noise") for time in random.integers(0, 100_000, 3000)]
    rows += [(30_000 + delay, f"h{host}", code) for host in range(60) for delay, code in ((0, "once"), (20, "F"))]
    for number in range(80):
        rows += [(1200 * number, f"h{number % 60}", "sign")] + [(1200 * number + 30, f"h{number % 60}", "F")] * (
            number % 4 > 0
        )
    learned = twlearn.learn(frame(rows), **HOSTS, holdout=0)
    assert not any("once" in text for text in texts(learned))
    assert "sign" in texts(learned)[0]


def test_a_sample_keeps_precision():
    events, rules = simulate(switches=400, alarms=200_000)
    ruleset = twdsl.compile_text(rules)
    whole = load_timeline(ruleset, events)
    with patch("twlearn.search.sampling._FEWEST_TARGETS", 500):
        part, weights = sample(whole, 0, most_events=80_000)
    assert len(part.events) < 110_000

    def precision(timeline, weights):
        ledger = open_ledger(timeline, weights)
        units = cover(ledger, *Corpus(timeline.events).matches(ruleset.rules[0].pattern), np.array([10**12])).units
        return np.count_nonzero(units < ledger.target_count) / ledger.weights[units].sum()

    assert precision(part, weights) == pytest.approx(precision(whole, np.ones(len(whole.events))), abs=0.05)


def test_targets_from_a_file_give_the_same_rules_as_inline_ones():
    events = simulate(switches=10, alarms=20_000, causes=[]).events
    problem = {key: value for key, value in SWITCHES.items() if key != "target"}
    from_file = twlearn.learn(events, **problem, targets=events.filter(code="FAILURE").select("time", "switch"))
    assert texts(from_file) == texts(twlearn.learn(events, **SWITCHES))
    assert texts(from_file)[2] == "0s: <code=FAILURE>"
