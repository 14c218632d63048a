"""Commands import only what they use, and kernels come from the cache until something that they use changes."""

import os
import subprocess
import sys
from types import ModuleType

import pytest

import twlearn

HELPER = """
from twruntime.matching.jit import {decorator}
@{decorator}
def add(x):
    return x + {added}
"""
KERNEL = """
import constants
from constants import FACTOR
from helper import add
from twruntime.matching.jit import jit
@jit
def kernel(x):
    return add(x) * FACTOR + constants.OFFSET
"""
PROGRAM = """
import sys
from twruntime.matching.compiling import compilation_shown
from kernel import kernel
with compilation_shown(lambda line: print(line.split()[0])):
    print(kernel(1))
"""


def python(program, folder=None, **environment):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": "", **environment}
    return subprocess.check_output([sys.executable, "-c", program], cwd=folder, env=environment, text=True).split()


def write_kernel(folder, decorator="subroutine", added=1, factor=10, offset=0):
    (folder / "helper.py").write_text(HELPER.format(decorator=decorator, added=added))
    (folder / "constants.py").write_text(f"FACTOR, OFFSET = {factor}, {offset}")
    (folder / "kernel.py").write_text(KERNEL)


@pytest.mark.parametrize(
    ("decorator", "edit", "result"),
    [
        ("subroutine", {"added": 2}, "30"),
        ("inner_loop", {"added": 2}, "30"),
        ("subroutine", {"factor": 7}, "14"),
        ("subroutine", {"offset": 5}, "25"),
    ],
)
def test_edit_in_another_file_compiles_again(tmp_path, decorator, edit, result):
    write_kernel(tmp_path, decorator)
    assert python(PROGRAM, tmp_path) == ["Compiling", "20"]
    write_kernel(tmp_path, decorator, **edit)
    assert python(PROGRAM, tmp_path) == ["Compiling", result]


def test_cached_kernel_loads_silently_and_without_the_compiler(tmp_path):
    write_kernel(tmp_path)
    python(PROGRAM, tmp_path)
    assert python(PROGRAM + "print('numba.np.linalg' in sys.modules)", tmp_path) == ["20", "False"]


def test_kernel_runs_where_no_folder_is_writable(tmp_path):
    write_kernel(tmp_path)
    # A file in a folder's place stops the superuser too.
    (blocked := tmp_path / "__pycache__").touch()
    assert python(PROGRAM, tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["Compiling", "20"]


def test_help_and_the_bare_package_import_no_heavy_library():
    program = "import sys, twlearn, twcli.main; print(*{'numba', 'numpy', 'polars'} & set(sys.modules))"
    assert python(program) == []


def test_every_export_resolves_and_no_module_hides_one():
    assert [name for name in twlearn.__all__ if isinstance(getattr(twlearn, name), ModuleType)] == []


def test_unknown_name_is_an_attribute_error():
    assert not hasattr(twlearn, "nothing")


def test_cache_that_names_a_class_since_renamed_is_replaced(tmp_path):
    kernel = "from twruntime.matching.jit import jit\n@jit\ndef first(pair):\n    return pair.a\n"
    (tmp_path / "kernel.py").write_text(kernel)
    for name in ("Old", "New"):
        (tmp_path / "pairs.py").write_text(f"import collections\n{name} = collections.namedtuple('{name}', 'a b')")
        assert python(f"import kernel, pairs; print(kernel.first(pairs.{name}(1, 2)))", tmp_path) == ["1"]
