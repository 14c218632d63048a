"""A text column's Arrow buffers, for kernels to read in place.

In Arrow's string view layout each text is 16 bytes: its length and, up to 12 bytes, the zero-padded text itself; or
else its length, its first 4 bytes, and the buffer and offset where it lies.
"""

import ctypes
from collections.abc import Iterator
from typing import Any

import nanoarrow
import numpy as np
import polars as pl
from numba import config, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Words = NDArray[np.uint64]

LONGEST_INLINE = 12


def view_chunks(cells: pl.Series) -> Iterator[tuple[Words, int]]:
    """Each chunk's buffer addresses (validity, views, then texts) and length, for a column without nulls."""
    chunks = list(nanoarrow.c_array_stream(cells))  # They keep every buffer alive until the last has been read.
    for chunk in chunks:
        assert chunk.schema.format == "vu"
        addresses = np.array(chunk.buffers, np.uint64)
        addresses[1] += 16 * chunk.offset
        yield addresses, chunk.length


def _loader(kind: Any) -> Any:
    if config.DISABLE_JIT:
        cell = np.dtype(kind.name)
        return lambda address: np.frombuffer(ctypes.string_at(int(address), cell.itemsize), cell)[0]

    def load(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(builder.inttoptr(arguments[0], context.get_value_type(kind).as_pointer()), align=1)

        return kind(types.uint64), generate

    return intrinsic(load)


word_at = _loader(types.uint64)
byte_at = _loader(types.uint8)
