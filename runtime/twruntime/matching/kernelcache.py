"""numba's disk cache, made quick to load, aware of all that a kernel calls, and safe to share between processes.

`cache=True` does none of these and offers no hooks, so this builds on numba's inner classes. That is why
pyproject.toml admits only the versions of numba that have been tried. Importing this module imports numba.
"""

import hashlib
import inspect
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

_OPTIONS = Path(__file__).with_name("jit.py").read_bytes()


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel)
        self._own_file = self._impl.locator.get_source_stamp()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba stamps a kernel with its own file alone. By the first call, all that the kernel uses is defined.
        stamp = numba.__version__, self._own_file, _fingerprint(self._py_func)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)
        # numba would set up its whole compiler here. Machine code needs only the allocator.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # A damaged pickle may raise anything, as may one that names a class of an earlier release.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs only time.
            super().save_overload(sig, data)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """numba writes the index before the code, and reuses the code's file name. After a kill, or while another process
    compiles, the index may thus point to the code of another version or signature. So the code says what it is for.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (self._source_stamp, key) else None


def _fingerprint(kernel: FunctionType) -> str:
    """A hash of the code and constants that `kernel` reaches, as loaded: the files may have changed since."""
    facts: set[str] = set()
    pending, seen = [kernel], {kernel}
    while pending:
        function = pending.pop()
        if function.__module__.partition(".")[0] in ("numba", "numpy"):
            continue
        code = list(_code_parts(function.__code__))
        facts.add(repr((function.__qualname__, function.__defaults__, code)))
        for name, value in (*_globals_used(function, code), *function.__annotations__.items()):
            if isinstance(value, int | float | str | bytes | tuple | np.generic | np.ndarray):
                facts.add(f"{function.__qualname__} {name} {value.tolist() if hasattr(value, 'tolist') else value!r}")
            elif isinstance(value, type):
                facts.add(f"{function.__qualname__} {name} {getattr(value, '_fields', value)}")
            elif isinstance(callee := inspect.unwrap(value), FunctionType) and callee not in seen:
                seen.add(callee)
                pending.append(callee)
    return hashlib.sha256(_OPTIONS + "\n".join(sorted(facts)).encode()).hexdigest()


def _code_parts(code: CodeType) -> Iterator[object]:
    yield code.co_code
    yield from code.co_names
    for constant in code.co_consts:
        yield from _code_parts(constant) if isinstance(constant, CodeType) else [constant]


def _globals_used(function: FunctionType, code: list[object]) -> Iterator[tuple[str, Any]]:
    """Also the attributes of modules."""
    names = {part for part in code if isinstance(part, str)}
    for name in names & function.__globals__.keys():
        value = function.__globals__[name]
        if not isinstance(value, ModuleType):
            yield name, value
        elif value is not np:
            yield from ((f"{name}.{inner}", vars(value)[inner]) for inner in names & vars(value).keys())
