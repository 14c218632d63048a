"""Signals as flags, which the run loop looks at between batches, and a wait that they cut short."""

import os
import select
import signal
import threading
from collections.abc import Sequence
from typing import Self


class Signals:
    def __init__(self) -> None:
        self.stop: int | None = None
        """The signal that asked for a stop."""
        self.reload = False
        self._woken, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        self._is_main = threading.current_thread() is threading.main_thread()

    def __enter__(self) -> Self:
        if self._is_main:
            numbers = signal.SIGTERM, signal.SIGINT, signal.SIGHUP
            self._handlers = {number: signal.signal(number, self._note) for number in numbers}
            self._earlier_waker = signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_main:
            signal.set_wakeup_fd(self._earlier_waker)
            for number, handler in self._handlers.items():
                signal.signal(number, handler)
        os.close(self._woken)
        os.close(self._waker)

    def wait(self, descriptors: Sequence[int], seconds: float) -> None:
        """Return when a signal comes, a descriptor can be read, or the time is up."""
        if self._woken in select.select([self._woken, *descriptors], [], [], max(0.0, seconds))[0]:
            os.read(self._woken, 1024)

    def _note(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self.reload = True
        elif self.stop and number == signal.SIGINT:
            raise KeyboardInterrupt
        else:
            self.stop = number
