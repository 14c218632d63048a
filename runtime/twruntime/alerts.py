"""Which firings page someone."""

from twruntime.errors import RulesetError
from twruntime.model import Ruleset
from twruntime.operating import alerting_rules


class Alerts:
    """Admits a firing if its rule is within the operating point and its entity had no alert from that rule or a
    better one in the last monitoring time, both ends included.

    Memory is one entry per entity that has alerted. An entity is never dropped for being quiet, as each has a clock
    of its own and may lag far behind the others.
    """

    def __init__(self, ruleset: Ruleset) -> None:
        if ruleset.monitoring is None:
            raise RulesetError("alerts need a monitoring time; add a setting such as `monitoring 8h` to the ruleset")
        self.monitoring = ruleset.monitoring
        self.alerting = alerting_rules(ruleset)
        # An alert is admitted only if its rule is better than those of all alerts that still hold. So the latest
        # alert is both the best and the last to run out, and no other needs to be kept.
        self._latest: dict[str, tuple[int, int]] = {}

    def admit(self, entity: str, time_us: int, rule_index: int) -> bool:
        """Say whether a firing is an alert. An entity's firings must come in time order, and an event's best first."""
        if not self.alerting[rule_index]:
            return False
        latest = self._latest.get(entity)
        if latest is not None and time_us - latest[0] <= self.monitoring and latest[1] <= rule_index:
            return False
        self._latest[entity] = (time_us, rule_index)
        return True
