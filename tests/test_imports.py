"""The packages depend on each other in one direction, and the runtime stays light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = {"twruntime": "runtime/twruntime", "twdsl": "twdsl", "twlearn": "learner/twlearn", "twcli": "cli/twcli"}
MAY_IMPORT = {
    "twruntime": set(),
    "twdsl": {"twruntime"},
    "twlearn": {"twdsl", "twruntime"},
    "twcli": {"twlearn", "twdsl", "twruntime"},
}


def imports(package):
    """(place, top-level module) for every import in the package, those inside functions too."""
    for path in (ROOT / FOLDERS[package]).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((f"{path}:{node.lineno}", alias.name.partition(".")[0]) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield f"{path}:{node.lineno}", node.module.partition(".")[0]


@pytest.mark.parametrize("package", FOLDERS)
def test_package_imports_only_the_layers_below_it(package):
    forbidden = set(FOLDERS) - MAY_IMPORT[package] - {package}
    found = list(imports(package))
    assert found
    assert [(place, module) for place, module in found if module in forbidden] == []


def test_runtime_names_no_parser_or_data_frame_library():
    assert [place for place, module in imports("twruntime") if module in {"lark", "polars", "pandas"}] == []


def test_interpreted_monitor_loads_no_heavy_library():
    program = """
import sys, twruntime, twruntime.twrun
from twruntime.model import *
rule = Rule("any", Pattern(0, (Group((Member(()),)),)))
ruleset = twruntime.loads(twruntime.dumps(Ruleset("time", ("code",), rules=(rule,))))
assert twruntime.Monitor(ruleset, compiled=False).push({"time": 1})
print(*sorted({"lark", "polars", "numpy", "numba"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []
