"""numba's disk cache, made quick to load and aware of all that a kernel calls. Importing this module imports numba."""

import hashlib
import inspect
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba stamps a kernel with its own file alone. By the first call, all that the kernel uses is defined.
        this: Any = self
        this._cache_file._source_stamp = fingerprint(this._py_func)
        # numba would set up its whole compiler here, and import scipy. Machine code needs only the allocator.
        rtsys.initialize(target_context)
        with this._guard_against_spurious_io_errors():
            return this._load_overload(sig, target_context)


def fingerprint(kernel: FunctionType) -> str:
    """A hash of the files of `kernel` and of all that it calls, of their constants, and of the compiler's options."""
    facts = {_file_hash(str(Path(__file__).with_name("jit.py")))}
    pending, seen = [kernel], {kernel}
    while pending:
        function = pending.pop()
        facts.add(_file_hash(function.__code__.co_filename))
        for name, value in _globals_used(function):
            if isinstance(value, int | float | str | bytes | tuple | np.generic | np.ndarray):
                facts.add(f"{function.__qualname__} {name} {value.tolist() if hasattr(value, 'tolist') else value!r}")
            elif isinstance(callee := inspect.unwrap(value), FunctionType) and callee not in seen:
                seen.add(callee)
                pending.append(callee)
    return hashlib.sha256("\n".join(sorted(facts)).encode()).hexdigest()


def _globals_used(function: FunctionType) -> Iterator[tuple[str, object]]:
    """Also the attributes of modules. What numba and numpy define is left to the cache's check of numba's version."""
    if function.__module__.partition(".")[0] in ("numba", "numpy"):
        return
    names = set(_names(function.__code__))
    for name in names & function.__globals__.keys():
        value = function.__globals__[name]
        if not isinstance(value, ModuleType):
            yield name, value
        elif value is not np:
            yield from ((f"{name}.{inner}", vars(value)[inner]) for inner in names & vars(value).keys())


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _file_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
