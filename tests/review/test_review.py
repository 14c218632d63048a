import html
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import twdsl
import twlearn
import twruntime
from twcli.main import main
from twlearn.reviewing import wording
from twlearn.reviewing.flags import standing_out
from twlearn.simulation import simulate

DAY = 86_400
SETTINGS = "time t  entity host  features code  target <code=FAIL>  warning 10s  monitoring 100s\n"
RULE = "rule pair = 20s: <code=A> * <code=B>\n"


def log(*rows):
    return pl.DataFrame(rows, schema=["t", "host", "code"], orient="row")


def episode(start, host="h1", fails=True):
    return [(start, host, "A"), (start + 5, host, "B"), *([(start + 65, host, "FAIL")] if fails else [])]


def text_of(report):
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", "", report.to_html(), flags=re.S)).split())


def flags_of(report):
    return {flag.name: flag.text for flag in report.flags}


MIXED = log(*episode(0), *episode(DAY, "h2", fails=False), (2 * DAY, "h2", "FAIL"))


def test_the_summary_and_samples_of_a_worked_example():
    report = twlearn.review(twdsl.compile_text(SETTINGS + RULE), MIXED)
    text = text_of(report)
    assert "warned of 1 of 2 targets. They would have raised 2 alerts, of which 1 was a false alarm." in text
    assert "typically came 1 minute ahead" in text
    assert "0.25 false alarms a day for each entity; 0.5 for all" in text
    assert "Within 20 seconds: an event where code is A; then an event where code is B." in text
    assert [(each.kind, each.entity, [time // 10**6 for time in each.matched]) for each in report.samples] == [
        ("hit", "h1", [0, 5]),
        ("false", "h2", [DAY, DAY + 5]),
        ("miss", "h2", []),
    ]
    assert {"unknown-origin", "few-incidents"} <= flags_of(report).keys()


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([(1000, "h1", "FAIL")], "no rule could have"),
        ([*episode(890, fails=False), *episode(950, fails=False), (1000, "h1", "FAIL")], "earlier alert"),
        ([(940, "h1", "A"), (950, "h1", "C"), (1000, "h1", "FAIL")], "pair"),
    ],
)
def test_a_miss_says_why(rows, reason):
    report = twlearn.review(twdsl.compile_text(SETTINGS + RULE), log(*rows))
    assert report.samples[-1].kind == "miss"
    assert reason in report.samples[-1].story


def test_only_later_data_is_judged_or_else_it_is_flagged():
    learned = '@learned(from="1970-01-01T00:00:00Z", until="1970-01-02T00:00:00Z")\n'
    ruleset = twdsl.compile_text(SETTINGS + learned + RULE)
    early, late = [*episode(0), *episode(1000)], episode(2 * DAY)
    report = twlearn.review(ruleset, log(*early, *late))
    assert (report.evaluation.targets, report.entities.true_alerts.sum()) == (1, 1)
    assert "none of which the rules were learned from" in text_of(report)
    assert "training-data" not in flags_of(report)
    report = twlearn.review(ruleset, log(*early))
    assert "training-data" in flags_of(report)
    assert "none of which" not in text_of(report)


@pytest.mark.parametrize("lot", ["", ', held_out_lot="80000000"'])
def test_tallies_add_up_to_what_evaluate_measures(lot):
    events, planted = simulate(6, 6_000, 0)
    record = f'@learned(from="2024-01-01T00:00:00Z", until="2024-02-01T00:00:00Z"{lot})\n@operating_point(rules=3)\n'
    ruleset = twdsl.compile_text(planted.replace("\nrule ", f"\n{record}rule ", 1))
    report = twlearn.review(ruleset, events)
    alerts = report.evaluation.alerts.measures
    if not lot:
        assert alerts == twlearn.evaluate(ruleset, events).later.alerts.measures
    assert alerts.true_predictions and alerts.false_predictions
    for tally in report.entities, report.periods:
        counted = replace(
            alerts,
            targets=tally.targets.sum(),
            targets_predicted=(tally.targets - tally.misses).sum(),
            true_predictions=tally.true_alerts.sum(),
            false_predictions=tally.false_alarms.sum(),
        )
        assert counted == alerts
    assert report.periods.days.sum() == pytest.approx(report.entities.days.sum())


def test_errors_that_gather_are_flagged():
    hits = [row for day in range(30) for row in episode(day * DAY, f"h{day % 10}")]
    noise = [row for day in range(30) for row in episode(day * DAY + 5000, "noisy", fails=False)]
    storm = [(12 * DAY + 9000, f"h{host}", "FAIL") for host in range(10)]
    flags = flags_of(twlearn.review(twdsl.compile_text(SETTINGS + RULE), log(*hits, *noise, *storm)))
    assert "noisy" in flags["false-alarms-by-entity"]
    assert "1970-01-13" in flags["misses-by-period"]
    assert not flags.keys() & {"false-alarms-by-period", "misses-by-entity", "few-incidents"}


def test_errors_spread_by_chance_seldom_stand_out():
    random = np.random.default_rng(0)
    exposure = random.uniform(1, 5, 12)
    draws = random.multinomial(25, exposure / exposure.sum(), 400)
    assert np.mean([len(standing_out(errors, exposure)) > 0 for errors in draws]) < 0.05


@pytest.mark.parametrize(
    ("source", "events", "said"),
    [
        (SETTINGS, MIXED, "has no rules"),
        (SETTINGS + "@operating_point(rules=0)\n" + RULE, MIXED, "None of these rules is set to alert"),
        (SETTINGS + RULE, log(*episode(0, fails=False)), "holds no targets"),
        (SETTINGS + RULE, log((0, "h1", "C")), "raised no alerts"),
        (SETTINGS.replace("entity host", "") + RULE, MIXED.drop("host"), "warned of 1 of 2 targets"),
    ],
)
def test_bare_cases_read_sensibly(source, events, said):
    text = text_of(twlearn.review(twdsl.compile_text(source), events))
    assert said in text
    assert not re.search(r"\b(nan|inf)\b|None\W*$|\bNone (?!of)", text)


def test_the_page_does_not_grow_with_the_log():
    def size(hosts, filler):
        rows = [row for host in range(hosts) for row in episode(host * 1000, f"h{host}", fails=host % 2)]
        rows += [(at / filler, f"h{host}", "C") for at in range(100 * filler) for host in range(2)]
        return len(
            twlearn.review(twdsl.compile_text(SETTINGS + RULE), log(*[(float(t), *r) for t, *r in rows])).to_html()
        )

    assert size(3_000, 200) < 1.5 * size(30, 10)


def test_the_command_shows_the_checksum_of_what_compile_writes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    void = "@measured(probability=0.9, support=3, on=later, fingerprint=0)\n"
    (tmp_path / "r&d.tw").write_text(SETTINGS + void + RULE)
    MIXED.write_csv("events.csv")
    (tmp_path / "targets.csv").write_text(f"t,host\n65,h1\n{9 * DAY},elsewhere\n")
    assert main(["compile", "r&d.tw", "-o", "rules.twb"]) == 0
    assert main(["review", "r&d.tw", "events.csv", "--targets", "targets.csv", "--time-unit", "s", "-o", "r.html"]) == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert twruntime.checksum(twruntime.load("rules.twb")) in page
    assert "Review of r&amp;d.tw" in page and "elsewhere" in page
    assert "Wrote r.html" in capsys.readouterr().err


def test_numbers_are_rounded_without_misleading():
    assert [wording.percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert [wording.rate(count, 1000) for count in (0, 1, 456, 9_990, 12_345)] == ["0", "0.001", "0.46", "10", "12"]
