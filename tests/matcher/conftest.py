import ctypes
import warnings

import numba
import numpy as np
import pytest

from twruntime.matching.jit import trailing_zeros


@pytest.fixture(autouse=True)
def plain_intrinsics(monkeypatch):
    """With the JIT off, Python stands in for the learner's intrinsics, which exist only as machine code."""
    if numba.config.DISABLE_JIT:
        warnings.filterwarnings("ignore", "overflow encountered in scalar multiply")  # A hash is meant to wrap.
        monkeypatch.setattr("twlearn.search.corpus.trailing_zeros", trailing_zeros)
        monkeypatch.setattr(
            "twlearn.reading.interning.word_at", lambda at: np.uint64(ctypes.c_uint64.from_address(int(at)).value)
        )
