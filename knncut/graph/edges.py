"""Turns lists of neighbours into symmetric edge weights."""

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

WEIGHTINGS = ("gaussian", "binary")
GAUSSIAN_DECAY = 4.0

_NEIGHBORS_PER_TASK = 2**16


def connect_neighbors(
    neighbors: Integers, squared_distances: Floats, weights: str, mutual: bool, workers: Workers
) -> sparse.csr_array:
    """The k-NN graph's weights. Both arrays are overwritten."""
    n_points, k = neighbors.shape

    def weigh(block: slice) -> None:
        values = squared_distances[block]
        values /= -np.maximum(values[:, -1:], 1e-300) / GAUSSIAN_DECAY
        np.exp(values, out=values)
        # Sorted rows make the sum below a simple merge, and leave it sorted too.
        order = neighbors[block].argsort() + np.arange(0, values.size, k)[:, None]
        neighbors[block], values[:] = neighbors[block].take(order), values.take(order) / 2

    workers.map(weigh, blocks(n_points, 1 + _NEIGHBORS_PER_TASK // k))
    indptr = np.arange(0, n_points * k + 1, k, dtype=sparse.get_index_dtype(maxval=n_points * k))
    chosen = sparse.csr_array(
        (squared_distances.ravel(), neighbors.ravel(), indptr), shape=(n_points, n_points)
    )
    edges = chosen + chosen.T
    if mutual:
        edges = edges.multiply(chosen.multiply(chosen.T) > 0).tocsr()
    if weights == "binary":
        edges.data[:] = 1
    return edges
