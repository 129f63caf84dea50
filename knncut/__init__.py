"""Clustering by balanced cuts of the k-nearest-neighbour graph."""

from importlib import import_module
from typing import TYPE_CHECKING

from knncut import migrations

migrations.install()

# Names load on first use, so that `knncut --help` need not wait for NumPy and Numba.
# A subpackage is listed as its own module.
_MODULE_OF = {
    "BayesianGraphClassifier": "learning.bayesian",
    "Cut": "selection.cut",
    "CutClustering": "estimators.clustering",
    "Description": "description",
    "Graph": "graph.graph",
    "Hierarchy": "hierarchies",
    "KnncutWarning": "runtime.checks",
    "PLaplaceClassifier": "learning.plaplace",
    "Scan": "scans",
    "SeededCutClassifier": "learning.seeded",
    "TVClassifier": "learning.tv",
    "balanced_cut": "api",
    "cheeger": "api",
    "cluster": "api",
    "continuum": "continuum",
    "cut_value": "objectives.objective",
    "datasets": "datasets",
    "describe": "description",
    "epsilon_graph": "graph.build",
    "files": "files",
    "gtv": "objectives.variation",
    "hierarchy": "hierarchies",
    "knn_graph": "graph.build",
    "lower_bound": "solvers.bounds.bound",
    "normalized_cut": "api",
    "plot": "plot",
    "ratio_cut": "api",
    "scan": "scans",
    "spectral_embedding": "solvers.spectral.embedding",
    "tl": "tl",
    "total_variation": "objectives.variation",
}

__version__ = "0.4.0"
__all__ = list(_MODULE_OF)

if TYPE_CHECKING:
    from knncut import continuum as continuum
    from knncut import datasets as datasets
    from knncut import files as files
    from knncut import plot as plot
    from knncut import tl as tl
    from knncut.api import balanced_cut as balanced_cut
    from knncut.api import cheeger as cheeger
    from knncut.api import cluster as cluster
    from knncut.api import normalized_cut as normalized_cut
    from knncut.api import ratio_cut as ratio_cut
    from knncut.description import Description as Description
    from knncut.description import describe as describe
    from knncut.estimators.clustering import CutClustering as CutClustering
    from knncut.graph.build import epsilon_graph as epsilon_graph
    from knncut.graph.build import knn_graph as knn_graph
    from knncut.graph.graph import Graph as Graph
    from knncut.hierarchies import Hierarchy as Hierarchy
    from knncut.hierarchies import hierarchy as hierarchy
    from knncut.learning.bayesian import BayesianGraphClassifier as BayesianGraphClassifier
    from knncut.learning.plaplace import PLaplaceClassifier as PLaplaceClassifier
    from knncut.learning.seeded import SeededCutClassifier as SeededCutClassifier
    from knncut.learning.tv import TVClassifier as TVClassifier
    from knncut.objectives.objective import cut_value as cut_value
    from knncut.objectives.variation import gtv as gtv
    from knncut.objectives.variation import total_variation as total_variation
    from knncut.results.cut import Cut as Cut
    from knncut.runtime.checks import KnncutWarning as KnncutWarning
    from knncut.scans import Scan as Scan
    from knncut.scans import scan as scan
    from knncut.solvers.bounds.bound import lower_bound as lower_bound
    from knncut.solvers.spectral.embedding import spectral_embedding as spectral_embedding
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'knncut' has no attribute {name!r}")
        module = import_module(f"knncut.{_MODULE_OF[name]}")
        globals()[name] = module if _MODULE_OF[name] == name else getattr(module, name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
