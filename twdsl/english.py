"""Patterns in plain English, for readers who do not program."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal

from twdsl.diagnostics import printable
from twdsl.loading import Rules, load
from twdsl.problems import nearest
from twruntime.durations import DAY, HOUR, MINUTE, SECOND
from twruntime.errors import InputError
from twruntime.model import Condition, Group, Pattern, Rule, Ruleset, Test, Unless
from twruntime.reading.values import composed
from twruntime.validation import member_counts

_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE}
_NAMES_SHOWN = 12
_PLAIN = re.compile(r"\w([\w./-]*\w)?")
_OWN_WORDS = frozenset({"and", "or", "nor", "not", "neither", "none", "is", "plus", "then", "missing", "any"})


def describe(pattern: Pattern) -> str:
    """What must happen for the pattern to fire, in whole sentences.

    >>> from twruntime.model import Member
    >>> describe(Pattern(HOUR, (Group((Member((Condition("code", ("DOWN",)),), 3),)),)))
    'Within 1 hour: 3 events where code is DOWN.'
    """
    first, *later = pattern.groups
    steps = "; ".join([describe_group(first), *(f"{_link(group)} {describe_group(group)}" for group in later)])
    if not later and sum(member.count for member in first.members) == 1:
        sentence = steps[0].upper() + steps[1:]
    elif pattern.duration:
        sentence = f"Within {describe_duration(pattern.duration)}: {steps}"
    else:
        sentence = f"At the same instant: {steps}"
    return " ".join([f"{sentence}.", *map(_exception, pattern.unless)])


def describe_rules(rules: Rules, rule: str | None = None) -> dict[str, str]:
    """The description of each rule, or of the named one, by name."""
    return {each.name: describe(each.pattern) for each in select_rules(load(rules), rule)}


def select_rules(ruleset: Ruleset, name: str | None) -> tuple[Rule, ...]:
    """The rule of this name, or all rules if there is no name."""
    if name is None:
        return ruleset.rules
    by_name = {rule.name: rule for rule in ruleset.rules}
    if rule := by_name.get(composed(name)):
        return (rule,)
    if near := nearest(name, by_name.keys()):
        raise InputError(f"there is no rule {name!r}; did you mean {near!r}?")
    listed = ", ".join(map(repr, list(by_name)[:_NAMES_SHOWN])) + (", ..." if len(by_name) > _NAMES_SHOWN else "")
    raise InputError(f"there is no rule {name!r}; the rules are {listed or 'none'}")


def describe_group(group: Group) -> str:
    """The events of a group, without its link to the group before."""
    parts = [describe_test(test, count) for test, count in member_counts(group).items()]
    return parts[0] if len(parts) == 1 else f"{', plus '.join(parts)}, in any order"


def describe_test(test: Test, count: int = 1) -> str:
    """A noun phrase for `count` events that pass the test.

    >>> describe_test((Condition("severity", ("MJ", "CR")),)), describe_test(())
    ('an event where severity is MJ or CR', 'any event')
    """
    if not test:
        return "any event" if count == 1 else f"any {count:,} events"
    return f"{'an event' if count == 1 else f'{count:,} events'}{_where(test)}"


def describe_duration(microseconds: int) -> str:
    """Exactly, in days, hours, minutes and seconds.

    >>> describe_duration(351 * SECOND), describe_duration(1_500)
    ('5 minutes 51 seconds', '0.0015 seconds')
    """
    amounts: dict[str, int | Decimal] = {}
    for unit, size in _UNITS.items():
        amounts[unit], microseconds = divmod(microseconds, size)
    amounts["second"] = Decimal(microseconds) / SECOND
    parts = [f"{amount:,} {unit}{'' if amount == 1 else 's'}" for unit, amount in amounts.items() if amount]
    return " ".join(parts) or "0 seconds"


def _link(group: Group) -> str:
    if group.adjacent or group.absent == ():
        several = sum(member.count for member in group.members) > 1
        return f"then, {'starting with' if several else 'as'} the very next event,"
    return "then" if group.absent is None else f"then, with no event{_where(group.absent)} in between,"


def _exception(clause: Unless) -> str:
    when = f"in the {describe_duration(clause.within)} before" if clause.within else "just before, at the same instant"
    return f"It does not fire if there was {describe_test(clause.test)} {when}."


def _where(test: Test) -> str:
    return f" where {' and '.join(map(_condition, test))}"


def _condition(condition: Condition) -> str:
    values = [_word(value) for value in condition.values]
    if not condition.negated:
        choice = _listed(values, "or")
    elif len(values) == 1:
        choice = f"not {values[0]}"
    else:
        choice = f"neither {_listed(values, 'nor')}"
    return f"{_word(condition.feature)} is {choice}"


def _listed(words: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


def _word(text: str) -> str:
    """Quote whatever could be read as part of the sentence."""
    if _PLAIN.fullmatch(text) and text.lower() not in _OWN_WORDS:
        return text
    return printable(json.dumps(text, ensure_ascii=False))
