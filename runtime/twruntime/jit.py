"""How every kernel is compiled. Importing this module imports numba."""

from array import array
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from twruntime import kernel, reorder
from twruntime.lowering import Program

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Array = TypeVar("_Array", bound=NDArray[Any])


def jit(function: _Function, **options: Any) -> _Function:
    """Compile on first use, cached on disk. The GIL is released, as numba's own thread pools are unsafe to fork."""
    options = {"nogil": True, **options}
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, as in a read-only install without a home.
        return cast(_Function, numba.njit(**options)(function))


def inner_loop(function: _Function) -> _Function:
    """`jit` for a function that allocates nothing, and so need not count references to each row that it slices."""
    return jit(function, _nrt=False)


step: Callable[..., int] = jit(kernel.step, _nrt=False, forceinline=True)


StepTable = tuple[NDArray[np.uint32], NDArray[np.int64]]


def step_table(program: Program) -> StepTable:
    return read_only(np.array(program.steps, np.uint32).reshape(-1, 5)), read_only(np.array(program.limits, np.int64))


def step_from_python() -> Callable[..., int]:
    """`step` for rows held in `array.array`. Skipping numba's dispatch on types halves the cost of a call."""
    if numba.config.DISABLE_JIT:
        return step
    examples = step_table(Program([])), array("I"), array("q"), 0, array("i")
    return cast(Callable[..., int], cast(Any, step).compile(tuple(map(numba.typeof, examples))))


@cache
def reorder_loop() -> Callable[..., int]:
    """`reorder.run`, compiled. Its helpers stay plain functions for those who call them from Python."""
    for helper in reorder.HELPERS:
        cast(Any, register_jitable)(_nrt=False, forceinline=True)(helper)
    return inner_loop(reorder.run)


def view(buffer: "memoryview | array[int]") -> NDArray[Any]:
    """The same memory as an array."""
    return np.asarray(memoryview(buffer))


def read_only(values: _Array) -> _Array:
    """Arrays borrowed from a data frame are read-only. Passing all as such saves compiling a kernel twice."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return cast(_Array, view)
