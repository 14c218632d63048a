"""Whatever has happened to the cache of compiled kernels, the answer is right."""

import os
import subprocess
import sys

KERNEL = "from twruntime.matching.jit import jit\n@jit\ndef add(x):\n    return x + {}\n"


def answer(folder, before=""):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": "", "NUMBA_DISABLE_JIT": "0"}
    program = f"{before}\nimport kernel; print(kernel.add(1))"
    return subprocess.check_output([sys.executable, "-c", program], cwd=folder, env=environment, text=True).strip()


def test_index_that_points_to_the_code_of_another_version_or_is_cut_short(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL.format(1))
    assert answer(tmp_path) == "2"
    (code,), (index,) = tmp_path.glob("__pycache__/*.nbc"), tmp_path.glob("__pycache__/*.nbi")
    old_code = code.read_bytes()
    (tmp_path / "kernel.py").write_text(KERNEL.format(10))
    assert answer(tmp_path) == "11"
    code.write_bytes(old_code)  # As a kill between writing the index and the code leaves it.
    assert answer(tmp_path) == "11"
    index.write_bytes(index.read_bytes()[:40])
    assert answer(tmp_path) == "11"


def test_disk_without_room_for_the_cache(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL.format(1))
    assert answer(tmp_path, before="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == "2"
