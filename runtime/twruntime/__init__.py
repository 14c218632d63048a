"""The edge part of Timeweaver: compiled rulesets and the monitor that runs them."""

from twruntime.errors import InputError, OutOfOrderError, RulesetError, StateError, TimeweaverError, TimeweaverWarning
from twruntime.model import Rule, Ruleset
from twruntime.monitor import Firing, Monitor
from twruntime.notices import Notice
from twruntime.stream import Outcome, Stream
from twruntime.twb import checksum, dumps, load, loads

__all__ = [
    "Firing",
    "InputError",
    "Monitor",
    "Notice",
    "OutOfOrderError",
    "Outcome",
    "Rule",
    "Ruleset",
    "RulesetError",
    "StateError",
    "Stream",
    "TimeweaverError",
    "TimeweaverWarning",
    "checksum",
    "dumps",
    "load",
    "loads",
]
