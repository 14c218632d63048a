"""The figures that a rule carries, and the fingerprints that tie them to what was measured."""

import hashlib
from collections.abc import Iterator
from itertools import accumulate
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec.structs import astuple, replace

from twruntime.durations import parse_duration
from twruntime.errors import InputError
from twruntime.meaning import canonical_pattern, canonical_test
from twruntime.model import Fields, Pattern, Rule, Ruleset
from twruntime.source import Reading

MeasuredOn = Literal["held_out", "later", "training"]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_Recorded = TypeVar("_Recorded")


class Figures(msgspec.Struct, frozen=True):
    """`@measured`: the alerts of one rule, taken alone."""

    on: MeasuredOn
    support: _Count
    """How many targets they predicted."""
    probability: _Share | None = None
    low: _Share | None = None
    high: _Share | None = None
    lead: _Count | None = None
    """The median lead time, in microseconds."""


class CurvePoint(msgspec.Struct, frozen=True):
    """The figures in `@rank`: recall and reduced precision of a rule together with those above it."""

    on: MeasuredOn
    recall: _Share | None = None
    precision: _Share | None = None


def fingerprint(ruleset: Ruleset, rule: Rule) -> str:
    """Changes with the meaning of the pattern or of the problem, and not with their spelling."""
    return _digest(_problem_meaning(ruleset), _pattern_meaning(rule.pattern))


def problem_fingerprint(ruleset: Ruleset) -> str:
    return _digest(_problem_meaning(ruleset))


def curve_fingerprints(ruleset: Ruleset) -> list[str]:
    """For each rule, a fingerprint that also covers the rules above it."""
    return list(accumulate((fingerprint(ruleset, rule) for rule in ruleset.rules), _digest))


def figures_of(ruleset: Ruleset, rule: Rule) -> Figures | None:
    """None if the rule has no figures, or they are void."""
    fields: dict[str, object] = dict(rule.annotations.get("measured", {}))
    if not fields:
        return None
    try:
        if "lead" in fields:
            fields["lead"] = parse_duration(str(fields["lead"]))
    except InputError:
        return None
    return _read(fields, Figures, fingerprint(ruleset, rule))


def curve_points(ruleset: Ruleset) -> list[CurvePoint | None]:
    """For each rule its point, or None if it has none or it is void."""
    expected = zip(ruleset.rules, curve_fingerprints(ruleset), strict=True)
    return [_read(dict(rule.annotations.get("rank", {})), CurvePoint, digest) for rule, digest in expected]


def without_void_figures(ruleset: Ruleset) -> Ruleset:
    points = curve_points(ruleset)
    rules = (
        replace(rule, annotations=dict(_standing_annotations(ruleset, rule, point)))
        for rule, point in zip(ruleset.rules, points, strict=True)
    )
    return replace(ruleset, rules=tuple(rules))


def _standing_annotations(ruleset: Ruleset, rule: Rule, point: CurvePoint | None) -> Iterator[tuple[str, Fields]]:
    for name, fields in rule.annotations.items():
        if name == "rank" and point is None:
            if "place" in fields:
                yield name, {"place": fields["place"]}
        elif name != "measured" or figures_of(ruleset, rule):
            yield name, fields


def _read(fields: dict[str, object], kind: type[_Recorded], expected: str) -> _Recorded | None:
    if fields.get("fingerprint") != expected:
        return None
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError:
        return None


def _digest(*meanings: object) -> str:
    return hashlib.sha256(msgspec.json.encode(meanings)).hexdigest()[:10]


def _problem_meaning(ruleset: Ruleset) -> object:
    # How times are spelled is left out, since a live feed may spell them otherwise than its history did.
    reading = Reading.of(ruleset)
    values = reading.format, reading.pattern, sorted(set(reading.mask)), bool(reading.drop_duplicates)
    target = None if ruleset.target is None else canonical_test(ruleset.target)
    return target, ruleset.warning, ruleset.monitoring, ruleset.merge, sorted(ruleset.entity), values


def _pattern_meaning(pattern: Pattern) -> object:
    pattern = canonical_pattern(pattern)
    groups = [(list(map(astuple, group.members)), group.adjacent, group.absent) for group in pattern.groups]
    return pattern.duration, groups, list(map(astuple, pattern.unless))
