"""Clustering by balanced cuts of the k-nearest-neighbour graph."""

from knncut.cuts.api import balanced_cut, cheeger, normalized_cut, ratio_cut
from knncut.cuts.result import Cut
from knncut.graph.build import epsilon_graph, knn_graph
from knncut.graph.graph import Graph
from knncut.objectives.objective import cut_value
from knncut.objectives.variation import gtv, total_variation
from knncut.runtime.checks import KnncutWarning

__all__ = [
    "Cut",
    "Graph",
    "KnncutWarning",
    "balanced_cut",
    "cheeger",
    "cut_value",
    "epsilon_graph",
    "gtv",
    "knn_graph",
    "normalized_cut",
    "ratio_cut",
    "total_variation",
]
