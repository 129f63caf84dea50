"""Clustering by balanced cuts of the k-nearest-neighbour graph."""

from knncut.graph.build import epsilon_graph, knn_graph
from knncut.graph.graph import Graph
from knncut.objectives.objective import cut_value
from knncut.objectives.variation import gtv, total_variation
from knncut.runtime.checks import KnncutWarning

__all__ = [
    "Graph",
    "KnncutWarning",
    "cut_value",
    "epsilon_graph",
    "gtv",
    "knn_graph",
    "total_variation",
]
