"""Opens the pickles of earlier releases, so that they do not freeze today's layout.

A pickle names each class by its module, and those in `_MOVED` are supplied on demand. A public
class whose attributes have changed has its `__setstate__` call a function here.

`import knncut` loads this module, so each function imports what it needs.
"""

import inspect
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
    "knncut.cuts.result.Cut": "knncut.results.cut.Cut",
    "knncut.selection.cut.Cut": "knncut.results.cut.Cut",
    "knncut.selection.noise.Outliers": "knncut.results.noise.Outliers",
    "knncut.neighbors.links.Links": None,
    "knncut.neighbors.query.PointIndex": None,
    "knncut.solvers.laplacian.kernels.Grid": None,
    "knncut.solvers.multilevel.kernels.model.Level": None,
}
# The attributes that a fit set up to 0.2.0.
_OLD_RESULTS = """
    graph_ n_features_in_ feature_names_in_ cut_ labels_ value_ n_clusters_ classes_ transduction_
    label_distributions_ function_ lam_ std_ tau_ _index _row_of_vertex _labels _confidence _codes
    _known _has_own_weights _task _seed _probit _prior _precision _noise _sharpness _label_sharpness
    _mode _variance _doubt
"""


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


def install() -> None:
    """Let `pickle` and joblib find the old classes."""
    sys.meta_path.insert(0, _OldModuleFinder())


def upgrade_graph(state: State) -> State:
    """Up to 0.2.0 a graph kept no lengths, and how it was built was in its own attributes."""
    from knncut.graph.storage import upgrade_version_1

    old = vars(state["canonical"])
    if "rows" in old:
        return state
    return {"canonical": upgrade_version_1(old["edges"], old["vertex_of_row"], old["links"], state)}


def upgrade_estimator(estimator: Any, state: State) -> State:
    """Up to 0.2.0 the results of a fit were loose attributes, and now they are `_fitted`."""
    from knncut.estimators.clustering import CutClustering, FittedClustering
    from knncut.learning.base import FittedClassifier

    defaults = inspect.signature(type(estimator)).parameters.values()
    upgraded = {each.name: each.default for each in defaults if each.default is not each.empty}
    if "graph_" not in state:
        return upgraded | state
    upgraded |= {name: value for name, value in state.items() if name not in _OLD_RESULTS.split()}
    # A fit that failed could leave the graph of one X beside the results of another.
    if (
        len(state.get("labels_", ())) + len(state.get("transduction_", ()))
        != state["graph_"].n_rows
    ):
        return upgraded
    if isinstance(estimator, CutClustering):
        labels = state["_labels" if "_labels" in state else "labels_"].astype("int64")
        upgraded["_fitted"] = FittedClustering(_fitted_input(state), state["cut_"], labels)
    else:
        distributions, codes = state["label_distributions_"], state.get("_codes")
        if codes is None:
            codes = distributions.argmax(axis=1)
            codes[~state["_known"]] = -1
        details = (
            _posterior(state) if "_task" in state else state.get("function_", state.get("lam_"))
        )
        upgraded["_fitted"] = FittedClassifier(
            _fitted_input(state),
            state["classes_"],
            state["unlabeled"],
            distributions,
            codes,
            details,
        )
    return upgraded


def _fitted_input(state: State) -> Any:
    from knncut.estimators.fitted import FittedInput
    from knncut.estimators.voting import Voters
    from knncut.graph.theory import theory_k
    from knncut.neighbors.index import Index

    graph, n_features, voters = state["graph_"], state.get("n_features_in_"), None
    if (old_index := state["_index"]) is not None:
        rows, distinct = old_index._source
        # Unless they were large, only the distinct rows were kept, in the order of the vertices.
        rows = graph.canonical.rows.to_rows(rows) if isinstance(distinct, slice) else rows
        index = Index.__new__(Index)
        vars(index).update(_rows=rows, _metric=old_index._metric, _period=None)
        voters = Voters(index, graph.k or 1, state["weights"])
    elif n_features and state["affinity"] == "precomputed_nearest_neighbors":
        k = theory_k(n_features) if state["n_neighbors"] == "theory" else state["n_neighbors"]
        voters = Voters(graph.canonical.rows, k, state["weights"])
    return FittedInput(graph, voters, n_features, state.get("feature_names_in_"))


def _posterior(state: State) -> Any:
    from knncut.learning.bayesian import FittedPosterior

    task, sharpness = state["_task"], state["_sharpness"]
    if "_prior" in state:  # 0.1.0
        prior, sharpness = state["_prior"], sharpness[task.labeled]
        noise = task.n_votes.sum() / state["_label_sharpness"].sum()
    else:
        prior, noise = state["_precision"].prior, state["_noise"]
    model = task, prior.alpha, prior.tau, state["_probit"], state["_seed"]
    results = (state[name] for name in ("_mode", "_variance", "_doubt"))
    return FittedPosterior(*model, noise, sharpness, *results)
