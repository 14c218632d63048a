import pytest

import twdsl
from twdsl.english import describe

A, B = "an event where x is A", "an event where x is B"


@pytest.mark.parametrize(
    ("pattern", "english"),
    [
        ("1h: <?,?>", "Any event."),
        ("0: <?,?>{1000}", "At the same instant: any 1,000 events."),
        ("90.5: <x=A> | <x=A>{2}", "Within 1 minute 30.5 seconds: 3 events where x is A."),
        ("25h: <x=A> | <x=B>", f"Within 1 day 1 hour: {A}, plus {B}, in any order."),
        ("1: <x=A> * <x=B>", f"Within 1 second: {A}; then {B}."),
        ("1: <x=A> . <x=B>", f"Within 1 second: {A}; then, as the very next event, {B}."),
        (
            "1: <x=A> * !<?,?> * <?,?>{2}",
            f"Within 1 second: {A}; then, starting with the very next event, any 2 events.",
        ),
        ("1: <x=A> * !<x=C> * <x=B>", f"Within 1 second: {A}; then, with no event where x is C in between, {B}."),
        ("1: <?,?> unless <x=B> within 7d", f"Any event. It does not fire if there was {B} in the 7 days before."),
        ("1: <x=[A,B,C], y!=D>", "An event where x is A, B or C and y is not D."),
        ('1: <x!=[not,"a or\\nb"]>', 'An event where x is neither "not" nor "a or\\nb".'),
    ],
)
def test_describe(pattern, english):
    assert describe(twdsl.compile_pattern(twdsl.parse_pattern(pattern), ["x", "y"])) == english
