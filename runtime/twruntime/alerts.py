"""Which firings page someone."""

from twruntime.errors import RulesetError
from twruntime.model import Ruleset


def operating_point(ruleset: Ruleset) -> int:
    """How many of the top rules may alert."""
    count = ruleset.annotations.get("operating_point", {}).get("rules")
    if count is None:
        return len(ruleset.rules)
    if not (isinstance(count, str) and count.isascii() and count.isdigit() and len(count) < 10):
        raise RulesetError(f"the operating point has rules={count!r}; write how many top rules alert, such as rules=3")
    return min(int(count), len(ruleset.rules))


class Alerts:
    """Admits a firing if its rule is within the operating point and its entity had no alert from that rule or a
    better one in the last monitoring time, both ends included.

    Memory is one entry per entity that has alerted. An entity is never dropped for being quiet, as each has a clock
    of its own and may lag far behind the others.
    """

    def __init__(self, ruleset: Ruleset) -> None:
        if ruleset.monitoring is None:
            raise RulesetError("alerts need a monitoring time; add a setting such as `monitoring 8h` to the ruleset")
        self._monitoring = ruleset.monitoring
        self._rule_count = operating_point(ruleset)
        # An alert is admitted only if its rule is better than those of all alerts that still hold. So the latest
        # alert is both the best and the last to run out, and no other needs to be kept.
        self._latest: dict[str, tuple[int, int]] = {}

    def admit(self, entity: str, time_us: int, rule_index: int) -> bool:
        """Say whether a firing is an alert. An entity's firings must come in time order, and an event's best first."""
        if rule_index >= self._rule_count:
            return False
        latest = self._latest.get(entity)
        if latest is not None and time_us - latest[0] <= self._monitoring and latest[1] <= rule_index:
            return False
        self._latest[entity] = (time_us, rule_index)
        return True
