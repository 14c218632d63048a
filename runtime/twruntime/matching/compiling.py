"""Tells a program when kernels are being compiled. It does not import numba, so any command can listen."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 2
_listeners: list[Callable[[], None]] = []


def announce_kernel() -> None:
    for listener in _listeners:
        listener()


@contextmanager
def compilation_shown(say: Callable[[str], None]) -> Iterator[None]:
    """Say a line when the first kernel is compiled, and then now and again. Cached kernels are not compiled."""
    done, last_line = 0, 0.0

    def listener() -> None:
        nonlocal done, last_line
        if not done or time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            say(f"Compiling: {done} done" if done else "Compiling kernels for this machine, as on any first run")
            last_line = time.monotonic()
        done += 1

    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
