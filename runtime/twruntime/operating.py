"""The operating point: which rules may alert."""

from msgspec.structs import replace

from twruntime.errors import InputError, RulesetError
from twruntime.figures import curve_points
from twruntime.model import Rule, Ruleset

_MEASURE_AGAIN = "measure them on later data with `timeweaver evaluate RULES.tw EVENTS --update`, or choose with --top"


def alerting_rules(ruleset: Ruleset) -> list[bool]:
    """For each rule, whether it is within the operating point.

    The operating point counts the places in `@rank`, which move with their rules through any edit. Among ranked rules,
    one without a place was added by hand, and alerts. Where no rule has a place, the order of the rules is counted.
    """
    given = ruleset.annotations.get("operating_point", {}).get("rules")
    if given is None:
        return [True] * len(ruleset.rules)
    count = _whole(given, f"the operating point has rules={given!r}; write how many top rules alert, such as rules=3")
    places = [_place(rule) for rule in ruleset.rules]
    if all(place is None for place in places):
        return [index < count for index in range(len(places))]
    return [place is None or place <= count for place in places]


def with_top(ruleset: Ruleset, count: int) -> Ruleset:
    """The ruleset in which the first `count` rules alert, as they stand."""
    if count < 0:
        raise InputError(f"the number of top rules is 0 or more, not {count}")
    rules = tuple(
        replace(rule, annotations={**rule.annotations, "rank": {**rule.annotations.get("rank", {}), "place": str(at)}})
        for at, rule in enumerate(ruleset.rules, 1)
    )
    point = {"rules": str(min(count, len(rules)))}
    return replace(ruleset, rules=rules, annotations={**ruleset.annotations, "operating_point": point})


def with_min_precision(ruleset: Ruleset, precision: float) -> Ruleset:
    """`with_top` for the most recall at this reduced precision or more, on data that the rules were not fitted on."""
    if not 0 <= precision <= 1:
        raise InputError(f"a precision is a share from 0 to 1, such as 0.8, not {precision:g}")
    reached = []
    for count, (rule, point) in enumerate(zip(ruleset.rules, curve_points(ruleset), strict=True), 1):
        if point is None:
            raise RulesetError(f"from rule {rule.name} on, the figures are missing or void; {_MEASURE_AGAIN}")
        if point.on == "training":
            raise RulesetError(f"the figures are from the data that the rules were learned on; {_MEASURE_AGAIN}")
        if point.precision is not None:
            reached.append((point.precision, point.recall or 0.0, count))
    enough = [(-recall, count) for measured, recall, count in reached if measured >= precision]
    if not enough:
        best = f"the highest is {max(reached)[0]:g}, with --top {max(reached)[2]}" if reached else "no rule fired"
        raise RulesetError(f"no number of top rules reached a precision of {precision:g}; {best}")
    return with_top(ruleset, min(enough)[1])


def _place(rule: Rule) -> int | None:
    given = rule.annotations.get("rank", {}).get("place")
    return None if given is None else _whole(given, f"rule {rule.name!r} has place={given!r}; write a whole number")


def _whole(text: object, complaint: str) -> int:
    if not (isinstance(text, str) and text.isascii() and text.isdigit() and len(text) < 10):
        raise RulesetError(complaint)
    return int(text)
