"""Tells a boundary that runs through a valley in the data from one that slices a single mass."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from knncut.graph.graph import Graph
from knncut.runtime.arrays import Integers

# Halving n structureless points in d dimensions has a conductance of c (k / n)^(1/d). For Gaussian
# clouds c is about 0.03 d, up to d = 10. A boundary is in a valley below two thirds of that.
_VALLEY_PER_DIMENSION = 0.02
_MAX_DIMENSION = 10


def count_slices(graph: Graph, edges: sparse.csr_array, labels: Integers) -> int:
    """How many clusters would go if all that no valley parts were merged.

    `edges` may be some components of the graph. Only a k-NN graph can tell; others give 0.
    """
    if graph.k is None or graph.intrinsic_dim is None:
        return 0
    members = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    between = (members @ edges @ members.T).tocoo()
    volume, size, (first, second) = between.sum(axis=1), members.sum(axis=1), between.coords
    conductance = between.data / np.minimum(volume[first], volume[second])
    reach = (graph.k / 2 / np.minimum(size[first], size[second])) ** (1 / graph.intrinsic_dim)
    depth = _VALLEY_PER_DIMENSION * min(graph.intrinsic_dim, _MAX_DIMENSION)
    between.data = conductance > depth * reach
    between.eliminate_zeros()
    return len(size) - connected_components(between, directed=False)[0]
