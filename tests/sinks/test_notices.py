import json

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from twruntime.figures import fingerprint
from twruntime.instants import MAX_TIME, MIN_TIME, format_time
from twruntime.notices import Notices
from twruntime.twb import checksum


def notice(ruleset, time=0, entity="h"):
    return json.loads(Notices(ruleset).encode([(7, entity, time, 0)]))


@given(st.integers(MIN_TIME, MAX_TIME) | st.sampled_from([0, 1000, MIN_TIME, MAX_TIME]), st.text())
def test_fields(ruleset, time, entity):
    assert {name: value for name, value in notice(ruleset, time, entity).items() if value is not None} == {
        "row": 7,
        "time": format_time(time),
        "entity": entity,
        "rule": "pair",
        "expected_from": format_time(min(time + 20_000_000, MAX_TIME)),
        "expected_until": format_time(min(time + 3_600_000_000, MAX_TIME)),
        "ruleset": checksum(ruleset),
    }


def test_no_window_without_its_settings(ruleset):
    written = notice(replace(ruleset, warning=None, monitoring=None))
    assert (written["expected_from"], written["expected_until"]) == (None, None)


def test_only_figures_from_unseen_data_are_given(ruleset):
    (rule,) = ruleset.rules
    figures = {"support": "4", "probability": "0.5", "lead": "2m", "fingerprint": fingerprint(ruleset, rule)}
    for on, expected in (("held_out", [0.5, 4, 120]), ("training", [None] * 3)):
        written = notice(replace(ruleset, rules=(replace(rule, annotations={"measured": {**figures, "on": on}}),)))
        assert [written[name] for name in ("probability", "support", "lead_time_seconds")] == expected
