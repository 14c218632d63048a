"""How every kernel is compiled. Importing this module imports numba."""

from array import array
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.cpython.unsafe import numbers
from numba.extending import register_jitable
from numpy.typing import NDArray

from twruntime.matching import kernel
from twruntime.matching.compiling import announce_kernel
from twruntime.matching.kernelcache import KernelCache
from twruntime.matching.lowering import Program

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Array = TypeVar("_Array", bound=NDArray[Any])


class _Announcer(event.Listener):  # type: ignore[misc]
    """Announces each kernel that Python calls, but not what it calls in turn. numba compiles under one lock."""

    depth = 0

    def on_start(self, event: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            announce_kernel()

    def on_end(self, event: Any) -> None:
        self.depth -= 1


event.register("numba:compile", _Announcer())


def jit(function: _Function, **options: Any) -> _Function:
    """Compile on first use, cached on disk. The GIL is released, as numba's own thread pools are unsafe to fork."""
    compiled: Any = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # No folder is writable, as in a read-only install without a home.
            compiled._cache = KernelCache(function)
    return cast(_Function, compiled)


def inner_loop(function: _Function) -> _Function:
    """`jit` for a function that allocates nothing, and so need not count references to each row that it slices."""
    return jit(function, _nrt=False)


def subroutine(function: _Function) -> _Function:
    """`inner_loop` for what only kernels call: it gets no entry from Python, and no copy per constant argument."""
    return cast(_Function, cast(Any, register_jitable)(_nrt=False, no_cfunc_wrapper=True)(function))


def _plain_trailing_zeros(bits: int) -> int:
    return (int(bits) & -int(bits)).bit_length() - 1


trailing_zeros: Callable[[Any], int] = _plain_trailing_zeros if numba.config.DISABLE_JIT else numbers.trailing_zeros
"""The place of the lowest set bit. numba's own cannot be called from Python."""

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


def view(buffer: "memoryview | array[int]") -> NDArray[Any]:
    """The same memory as an array."""
    return np.asarray(memoryview(buffer))


def read_only(values: _Array) -> _Array:
    """Arrays borrowed from a data frame are read-only. Passing all as such saves compiling a kernel twice."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return cast(_Array, view)
