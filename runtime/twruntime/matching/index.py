"""Which steps an event can advance, looked up by its feature values."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

from twruntime.model import Test


class StepIndex:
    """Sets of steps as the bits of an integer. An event runs the steps that are in the mask of each of its values."""

    def __init__(self, tests: Sequence[Test], features: Sequence[str]) -> None:
        self.step_count = len(tests)
        self.all_steps = (1 << len(tests)) - 1
        steps_of: defaultdict[Test, list[int]] = defaultdict(list)
        for number, test in enumerate(tests):
            steps_of[test].append(number)
        demanding: dict[str, list[list[int]]] = {feature: [] for feature in features}
        self.mentions: dict[str, dict[str, list[list[int]]]] = {feature: {} for feature in features}
        for test, numbers in steps_of.items():
            for condition in test:
                if not condition.negated:
                    demanding[condition.feature].append(numbers)
                for value in dict.fromkeys(condition.values):
                    self.mentions[condition.feature].setdefault(value, []).append(numbers)
        self._unmentioned = {feature: self.all_steps ^ self._bits(lists) for feature, lists in demanding.items()}

    def _bits(self, lists: Iterable[list[int]]) -> int:
        bits = bytearray(self.step_count // 8 + 1)
        for numbers in lists:
            for number in numbers:
                bits[number >> 3] |= 1 << (number & 7)
        return int.from_bytes(bits, "little")

    def mask(self, feature: str, value: str | None) -> int:
        """The steps whose test accepts this value. A missing value acts as one that no rule mentions."""
        if value not in self.mentions[feature]:
            return self._unmentioned[feature]
        # A mention turns the verdict round: `=` now passes and `!=` now fails.
        return self._unmentioned[feature] ^ self._bits(self.mentions[feature][value])

    def steps_in(self, mask: int) -> "array[int]":
        return array("I", [bit.start() for bit in re.finditer("1", f"{mask:b}"[::-1])])
