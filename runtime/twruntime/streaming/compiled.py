"""The reordering loop as a compiled kernel. Importing this module imports numba."""

from typing import Any, cast

from numba.extending import register_jitable

from twruntime.matching.jit import inner_loop
from twruntime.streaming import reorder

# The helpers stay plain functions for those who call them from Python.
for _helper in reorder.HELPERS:
    cast(Any, register_jitable)(_nrt=False, forceinline=True)(_helper)

run = inner_loop(reorder.run)
