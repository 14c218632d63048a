"""Running kernels, which release the GIL, on all cores."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def thread_count() -> int:
    """The cores that this process may use, unless NUMBA_NUM_THREADS says otherwise."""
    return int(numba.config.NUMBA_NUM_THREADS)


def map_in_threads(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """No thread outlives the call, so it is safe to fork afterwards."""
    helpers = min(len(items), thread_count()) - 1
    if helpers < 1:
        return [function(item) for item in items]
    waiting, results = deque(enumerate(items)), dict[int, _Result]()

    def work() -> None:
        # A future for each item would cost more than many an item does.
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = function(item)
        finally:
            waiting.clear()

    with ThreadPoolExecutor(helpers) as pool:
        others = [pool.submit(work) for _ in range(helpers)]
        work()
    for other in others:
        other.result()
    return [results[place] for place in range(len(items))]
