"""The kernels as plain Python, where an index out of bounds raises instead of passing unseen."""

import os
import subprocess
import sys
from pathlib import Path


def test_boundaries_hold_with_the_jit_off():
    tests = Path(__file__).with_name("test_boundaries.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
    result = subprocess.run(command, env={**os.environ, "NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
