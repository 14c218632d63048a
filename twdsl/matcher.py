"""One pattern as a numba function, for programs that have kernels of their own. Importing this imports numba."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from twdsl import ast
from twdsl.compiler import compile_pattern
from twruntime.matching.index import StepIndex
from twruntime.matching.jit import StepTable, jit, read_only, step, step_table
from twruntime.matching.kernel import OUT_OF_ORDER
from twruntime.matching.lowering import Program
from twruntime.matching.scan import choose_steps, mask_table
from twruntime.reading.values import composed, value_text

_MAX_TIME = 1 << 59


class Matcher(CPUDispatcher):  # type: ignore[misc]
    """`matcher(times, codes)` says at which events of one sequence the pattern fires.

    `times` holds ascending int64 microseconds, and `codes` a row per event and a column per feature, from `encode`.
    """

    def __init__(self, program: Program, features: Sequence[str]) -> None:
        index = StepIndex(program.tests, features)
        self.features = tuple(features)
        self.vocabulary = [{value: code for code, value in enumerate(index.mentions[name], 1)} for name in features]
        """For each feature, the code of each value that the pattern mentions. All other values have code 0."""
        steps = step_table(program)
        values = [(name, value) for name in features for value in (None, *index.mentions[name])]
        masks = read_only(mask_table(index, [index.mask(name, value) for name, value in values]))
        offsets = read_only(np.cumsum([0, *(len(codes) + 1 for codes in self.vocabulary)]))
        state_size = program.state_size

        def match(times: NDArray[np.int64], codes: NDArray[np.int32]) -> NDArray[np.bool_]:
            return _match(steps, masks, offsets, state_size, times, codes)

        super().__init__(match, targetoptions={"nopython": True, "nogil": True})

    def __call__(self, times: NDArray[np.int64], codes: NDArray[np.int32]) -> Any:
        # From Python the shared kernel is called directly, so only use from jitted code compiles anything per pattern.
        return self.py_func(times, codes)

    def encode(self, events: Iterable[Sequence[object]]) -> NDArray[np.int32]:
        """Turn events, each a value per feature, into `codes`."""
        rows = [
            [codes.get(value_text(value) or "", 0) for codes, value in zip(self.vocabulary, event, strict=True)]
            for event in events
        ]
        return np.array(rows, np.int32).reshape(-1, len(self.features))


def compile_matcher(pattern: ast.Pattern, features: Sequence[str]) -> Matcher:
    """Compile a parsed pattern, `unless` clauses included."""
    return Matcher(Program([compile_pattern(pattern, features)]), [composed(name) for name in features])


@jit
def _match(
    steps: StepTable,
    masks: NDArray[np.uint64],
    offsets: NDArray[np.int64],
    state_size: int,
    times: NDArray[np.int64],
    codes: NDArray[np.int32],
) -> NDArray[np.bool_]:
    if codes.shape[0] != len(times) or codes.shape[1] != len(offsets) - 1:
        raise ValueError("codes needs a row for each time and a column for each feature")
    state, rows = np.zeros(state_size, np.int64), np.zeros(codes.shape[1], np.int64)
    chosen, fired = np.zeros(len(steps[0]), np.uint32), np.zeros(1, np.int32)
    fires = np.zeros(len(times), np.bool_)
    for event in range(len(times)):
        for feature in range(len(rows)):
            rows[feature] = offsets[feature] + codes[event, feature]
            if not offsets[feature] <= rows[feature] < offsets[feature + 1]:
                raise ValueError("a code is not in the matcher's vocabulary")
        if not -_MAX_TIME < times[event] < _MAX_TIME:
            raise ValueError("times must be microseconds")
        count = step(steps, chosen[: choose_steps(masks, rows, chosen)], state, times[event], fired)
        if count == OUT_OF_ORDER:
            raise ValueError("times must ascend")
        fires[event] = count > 0
    return fires
