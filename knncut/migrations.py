"""Opens the pickles of earlier releases, so that they do not freeze today's layout.

A pickle names each class by its module, and those in `_MOVED` are supplied on demand. A public
class whose attributes have changed has its `__setstate__` call a function here.

`import knncut` loads this module, so each function imports what it needs.
"""

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Self

State = dict[str, Any]

# Each old class that a pickle may name, and its path today. None marks one that is `Retired`.
_MOVED = {
    "knncut.counts.scan.Scan": "knncut.scans.Scan",
    "knncut.cuts.result.Cut": "knncut.selection.cut.Cut",
    "knncut.neighbors.links.Links": None,
    "knncut.solvers.laplacian.kernels.Grid": "knncut.linalg.kernels.Grid",
    "knncut.solvers.multilevel.kernels.model.Level": None,
}


class Retired(tuple[Any, ...]):
    """Stands in for an internal class that is gone, and holds its fields or its attributes."""

    def __new__(cls, *fields: Any) -> Self:
        return super().__new__(cls, fields)


class _OldModuleFinder:
    """Gives each module in `_MOVED` its old classes, and makes up the module if it is gone."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not (name.startswith("knncut.") and any(old.startswith(f"{name}.") for old in _MOVED)):
            return None
        spec: Any = PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        spec.loader = _OldModuleLoader(spec.loader)
        return spec


class _OldModuleLoader:
    def __init__(self, real_loader: Any) -> None:
        self._real_loader = real_loader

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        module.__getattr__ = partial(_find_old_class, module)
        if self._real_loader is not None:
            module.__loader__ = module.__spec__.loader = self._real_loader
            self._real_loader.exec_module(module)


def _find_old_class(module: ModuleType, name: str) -> type:
    if (old_path := f"{module.__name__}.{name}") not in _MOVED:
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    if (path := _MOVED[old_path]) is None:
        return Retired
    home, _, new_name = path.rpartition(".")
    return getattr(import_module(home), new_name)


def upgrade_graph(state: State) -> State:
    """Up to 0.2.0 a graph kept no lengths, and how it was built was in its own attributes."""
    from knncut.graph.storage import upgrade_version_1

    old = vars(state["canonical"])
    if "rows" in old:
        return state
    return {"canonical": upgrade_version_1(old["edges"], old["vertex_of_row"], old["links"], state)}


def install() -> None:
    """Let `pickle` and joblib find the old classes."""
    sys.meta_path.insert(0, _OldModuleFinder())
