"""When the compiled kernel is worth its start-up time."""

from importlib.util import find_spec
from time import monotonic

_BUSY_SHARE = 0.2
_WORTHWHILE_SECONDS = 0.15


class Warmup:
    """Adds up the time spent in plain Python, less a share of the time that passes.

    So a small input ends before numba is loaded, and a slow stream, which plain Python keeps up with, never loads it.
    """

    def __init__(self) -> None:
        self._backlog = 0.0
        self._last = monotonic()

    def pays_after(self, started: float) -> bool:
        """Count the work since `started`, by the monotonic clock, and say whether to switch now."""
        now = monotonic()
        self._backlog = max(0.0, self._backlog - _BUSY_SHARE * (started - self._last)) + now - started
        self._last = now
        return self._backlog >= _WORTHWHILE_SECONDS


def has_numba() -> bool:
    return find_spec("numba") is not None
