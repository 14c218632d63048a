"""How two rulesets differ in meaning. This needs no events, and loads no heavy library."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from twdsl.decompiler import pattern_text, test_text
from twdsl.implication import sorted_test
from twruntime.durations import format_duration
from twruntime.figures import fingerprint
from twruntime.model import Fields, Pattern, Rule, Ruleset
from twruntime.operating import alerting_rules

Kind = Literal["added", "removed", "changed", "renamed", "moved", "woken", "silenced", "annotated"]
_NO_PROBLEM = Ruleset("", ())
_FIGURES = "rank", "measured"


@dataclass(frozen=True)
class SettingChange:
    setting: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class RuleChange:
    kind: Kind
    rule: str
    """Its new name, unless it was removed."""
    old: str | None = None
    new: str | None = None
    """The pattern, name, place or annotations, as the kind has it."""


@dataclass(frozen=True)
class Changes:
    settings: list[SettingChange]
    rules: list[RuleChange]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def meaning(pattern: Pattern) -> str:
    """Equal for patterns that differ only in spelling, or in the duration of a single event."""
    (first, *others) = (member for group in pattern.groups for member in group.members)
    duration = pattern.duration if others or first.count > 1 else 0
    return fingerprint(_NO_PROBLEM, Rule("", Pattern(duration, pattern.groups, pattern.unless)))


def find_changes(old: Ruleset, new: Ruleset) -> Changes:
    before, after = _settings(old), _settings(new)
    settings = [
        SettingChange(name, before.get(name), after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    ]
    return Changes(settings, list(_rule_changes(old, new)))


def _settings(ruleset: Ruleset) -> dict[str, str | None]:
    durations = {"warning": ruleset.warning, "monitoring": ruleset.monitoring, "merge": ruleset.merge}
    return {
        "time": ruleset.time,
        "entity": ", ".join(ruleset.entity) or None,
        "features": ", ".join(sorted(ruleset.features)),
        "target": None if ruleset.target is None else test_text(sorted_test(ruleset.target), ruleset.features),
        **{name: None if value is None else format_duration(value) for name, value in durations.items()},
        **{f"@{name}": _fields_text(fields) for name, fields in ruleset.annotations.items()},
    }


def _fields_text(fields: Fields) -> str:
    lists = {key: [value] if isinstance(value, str) else sorted(value) for key, value in fields.items()}
    texts = {key: values[0] if len(values) == 1 else f"[{','.join(values)}]" for key, values in lists.items()}
    return f"({', '.join(f'{key}={text}' for key, text in sorted(texts.items()))})"


def _annotations_text(rule: Rule) -> str | None:
    own = sorted((name, fields) for name, fields in rule.annotations.items() if name not in _FIGURES)
    return " ".join(f"@{name}{_fields_text(fields) if fields else ''}" for name, fields in own) or None


def _rule_changes(old: Ruleset, new: Ruleset) -> Iterator[RuleChange]:
    origins, alerted, alerts = _origins(old, new), alerting_rules(old), alerting_rules(new)
    steady = _longest_ascent([origins[place] for place in sorted(origins)])
    for place in sorted(set(range(len(old.rules))) - set(origins.values())):
        yield RuleChange("removed", old.rules[place].name, pattern_text(old.rules[place].pattern, old.features))
    for place, rule in enumerate(new.rules):
        if place not in origins:
            yield RuleChange("added", rule.name, None, pattern_text(rule.pattern, new.features))
            continue
        was = old.rules[origin := origins[place]]
        if was.name != rule.name:
            yield RuleChange("renamed", rule.name, was.name, rule.name)
        if meaning(was.pattern) != meaning(rule.pattern):
            texts = (
                pattern_text(was.pattern, old.features),
                pattern_text(rule.pattern, new.features),
            )
            yield RuleChange("changed", rule.name, *texts)
        if origin not in steady:
            yield RuleChange("moved", rule.name, str(origin + 1), str(place + 1))
        if alerted[origin] != alerts[place]:
            yield RuleChange("woken" if alerts[place] else "silenced", rule.name)
        if _annotations_text(was) != _annotations_text(rule):
            yield RuleChange("annotated", rule.name, _annotations_text(was), _annotations_text(rule))


def _origins(old: Ruleset, new: Ruleset) -> dict[int, int]:
    """The old place of each new rule that has one: by name and meaning, else by meaning, else by name."""
    before, after = ([(rule.name, meaning(rule.pattern)) for rule in each.rules] for each in (old, new))
    origins: dict[int, int] = {}
    for part in slice(2), slice(1, 2), slice(1):
        free: dict[object, deque[int]] = defaultdict(deque)
        for place in sorted(set(range(len(before))) - set(origins.values())):
            free[before[place][part]].append(place)
        for place, key in enumerate(after):
            if place not in origins and free[key[part]]:
                origins[place] = free[key[part]].popleft()
    return origins


def _longest_ascent(places: Sequence[int]) -> set[int]:
    """The most rules that kept their order, so that moving one is not told as moving all that it passed."""
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for place in places:
        length = bisect_left(ends, place)
        previous[place] = ends[length - 1] if length else None
        ends[length : length + 1] = [place]
    steady, last = set(), ends[-1] if ends else None
    while last is not None:
        steady.add(last)
        last = previous[last]
    return steady
