"""The packages' folders, and the modules within them, import each other in one direction."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("knncut", "regression")
    for path in (ROOT / package).rglob("*.py")
}


def imports_of(module):
    """The project's modules that a module names, inside functions and for annotations too."""
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom) and node.module in MODULES:
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULES else node.module


# Two modules stand outside the order, and import only on first use: knncut/__init__.py, which
# names everything public, and the migrations, which rebuild the classes that call them.
IMPORTS = [
    (module, imported)
    for module in MODULES
    for imported in imports_of(module)
    if {"knncut", "knncut.migrations"}.isdisjoint((module, imported))
]


@pytest.mark.parametrize("depth", [2, 3, 9], ids=["folders", "subfolders", "modules"])
def test_there_is_no_import_cycle(depth):
    graph = defaultdict(dict)
    for pair in IMPORTS:
        source, target = (".".join(module.split(".")[:depth]) for module in pair)
        if source != target:
            graph[source][target] = " imports ".join(pair)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1]
        steps = [graph[source][target] for target, source in pairwise(cycle)]
        pytest.fail("\n".join(steps), pytrace=False)


def test_neither_package_imports_the_other():
    assert len(IMPORTS) > len(MODULES)
    assert [pair for pair in IMPORTS if len({name.split(".")[0] for name in pair}) > 1] == []
