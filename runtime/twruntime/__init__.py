"""The edge part of Timeweaver: compiled rulesets and the monitor that runs them."""

from twruntime.errors import InputError, OutOfOrderError, RulesetError, TimeweaverError, TimeweaverWarning
from twruntime.model import Rule, Ruleset
from twruntime.monitor import Firing, Monitor
from twruntime.twb import checksum, dumps, load, loads

__all__ = [
    "Firing",
    "InputError",
    "Monitor",
    "OutOfOrderError",
    "Rule",
    "Ruleset",
    "RulesetError",
    "TimeweaverError",
    "TimeweaverWarning",
    "checksum",
    "dumps",
    "load",
    "loads",
]
