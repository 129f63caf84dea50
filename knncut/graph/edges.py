"""Turns lists of neighbours into symmetric edge weights."""

import numpy as np
from scipy import sparse

from knncut.graph.geometry import last_known
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.workers import Workers, blocks

WEIGHTINGS = ("gaussian", "binary")
# The kernel of Calder, Cook, Thorpe and Slepčev, "Poisson learning" (ICML 2020).
GAUSSIAN_DECAY = 4.0

NEIGHBORS_PER_TASK = 2**16


def neighbor_weights(distances: Floats, weighting: str) -> Floats:
    """The weight that each point gives its neighbours, from their sorted distances.

    A neighbour at an infinite distance is unknown, and gets 0.
    """
    if weighting == "binary":
        return np.isfinite(distances).astype(np.float64)
    ratios = distances / np.maximum(last_known(distances), np.finfo(distances.dtype).tiny)[:, None]
    return np.exp(-GAUSSIAN_DECAY * ratios**2)


def connect_neighbors(
    neighbors: Integers, distances: Floats, weighting: str, mutual: bool, workers: Workers
) -> sparse.csr_array:
    """The k-NN graph's edges. The weights take the place of `distances`, which is overwritten."""
    n_points, k = neighbors.shape
    columns = np.empty_like(neighbors)

    def weigh(block: slice) -> None:
        weights = neighbor_weights(distances[block], weighting)
        # Sorted rows make the sum below a simple merge, and leave it sorted too.
        order = neighbors[block].argsort() + np.arange(0, weights.size, k)[:, None]
        columns[block], distances[block] = neighbors[block].take(order), weights.take(order) / 2

    workers.map(weigh, blocks(n_points, 1 + NEIGHBORS_PER_TASK // k))
    indptr = np.arange(0, n_points * k + 1, k, dtype=sparse.get_index_dtype(maxval=n_points * k))
    chosen = sparse.csr_array((distances.ravel(), columns.ravel(), indptr), (n_points, n_points))
    edges = chosen + chosen.T
    if mutual:
        edges = edges.multiply(chosen.multiply(chosen.T) > 0).tocsr()
    if weighting == "binary":
        edges.data[:] = 1
    return edges


def weigh_copies(edges: sparse.csr_array, copies: Array) -> sparse.csr_array:
    """Multiply each edge by the geometric mean of the copies at its ends.

    Otherwise a much repeated row would be heavy and loosely tied, so the cheapest cut would split
    it off. Repeating every row equally then scales cuts and sizes alike, and changes no cluster.
    """
    if (copies == 1).all():
        return edges
    roots = np.sqrt(copies)
    factors = np.repeat(roots, np.diff(edges.indptr)) * roots[edges.indices]
    return sparse.csr_array((edges.data * factors, edges.indices, edges.indptr), edges.shape)
