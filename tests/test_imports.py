"""The packages depend on each other in one direction, and the runtime stays light."""

import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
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


def full_imports(package):
    """(file, line, dotted name) for every import in the package, those inside functions too."""
    for path in (ROOT / FOLDERS[package]).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path}:{node.lineno}: a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, node.lineno, prefix + alias.name) for alias in node.names)


def imports(package):
    return [(f"{path}:{line}", name.partition(".")[0]) for path, line, name in full_imports(package)]


@pytest.mark.parametrize("package", FOLDERS)
def test_package_imports_only_the_layers_below_it(package):
    forbidden = set(FOLDERS) - MAY_IMPORT[package] - {package}
    found = imports(package)
    assert found
    assert [(place, module) for place, module in found if module in forbidden] == []


@pytest.mark.parametrize("package", FOLDERS)
def test_parts_of_a_package_form_no_cycle(package):
    """A part is a subpackage, or a module beside them."""
    folder = ROOT / FOLDERS[package]
    parts = {path.stem for path in folder.iterdir()} - {"__init__"}
    order = TopologicalSorter()
    for path, _, name in full_imports(package):
        importer = Path(path.relative_to(folder).parts[0]).stem
        top, imported, *_ = *name.split("."), None
        if top == package and imported in parts and imported != importer:
            order.add(importer, imported)
    assert len(list(order.static_order())) > 5


def test_full_distribution_asks_for_what_the_runtime_does():
    full, edge = (tomllib.loads((ROOT / each / "pyproject.toml").read_text())["project"] for each in (".", "runtime"))
    assert {*edge["dependencies"], *edge["optional-dependencies"]["jit"]} <= set(full["dependencies"])
    assert all(full[key] == edge[key] for key in ("version", "requires-python", "classifiers"))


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
