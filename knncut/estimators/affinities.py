"""Turns distances to neighbours into the weights that the graph would give them."""

from typing import Any

import numpy as np
from scipy import sparse

from knncut.graph.edges import GAUSSIAN_DECAY
from knncut.graph.graph import Graph
from knncut.runtime.arrays import Floats, Integers


def weigh(distances: Floats, radius: Floats, weights: str) -> Floats:
    """The weight of neighbours at these distances, where the k-th is at `radius`."""
    if weights == "binary":
        return np.ones(distances.shape)
    ratio = np.divide(distances, radius, out=np.zeros(distances.shape), where=radius > 0)
    return np.exp(-GAUSSIAN_DECAY * ratio**2)


def weigh_found(
    neighbors: Integers, distances: Floats, n_fitted: int, weights: str
) -> sparse.csr_array:
    """Weights from new points to fitted rows. A copy of a fitted row follows that row alone."""
    values = weigh(distances, distances[:, -1:], weights)
    values[(distances > 0) & (distances[:, :1] == 0)] = 0
    indptr = np.arange(0, values.size + 1, values.shape[1])
    return sparse.csr_array((values.ravel(), neighbors.ravel(), indptr), (len(values), n_fitted))


def weigh_listed(distances: Any, k: int, weights: str, *, skip_self: bool) -> sparse.csr_array:
    """Weights to each row's k nearest stored entries, and to any that tie with the k-th."""
    if sparse.issparse(distances):
        entries = sparse.coo_array(distances)
        rows, columns, lengths = entries.row, entries.col, entries.data
    else:
        n_nearest = min(k + skip_self, distances.shape[1])
        reach = np.partition(distances, n_nearest - 1)[:, n_nearest - 1, None]
        rows, columns = np.nonzero(distances <= reach)
        lengths = distances[rows, columns]
    order = np.lexsort((lengths, rows))
    if skip_self:
        order = order[rows[order] != columns[order]]
    rows, columns, lengths = rows[order], columns[order], lengths[order]
    counts = np.bincount(rows, minlength=distances.shape[0])
    kth_entry = counts.cumsum() - counts + np.minimum(counts, k) - 1
    radius = lengths[kth_entry[rows]]
    near = lengths <= radius
    if not skip_self:
        # A copy of a fitted row follows that row alone.
        near &= (lengths == 0) | (lengths[(counts.cumsum() - counts)[rows]] > 0)
    values = weigh(lengths[near], radius[near], weights)
    return sparse.csr_array((values, (rows[near], columns[near])), shape=distances.shape)


def graph_of_distances(distances: Any, k: int, weights: str, mutual: bool) -> Graph:
    """The k-NN graph of a square matrix that holds each row's distances to its neighbours."""
    chosen = weigh_listed(distances, k, weights, skip_self=True)
    edges = (chosen + chosen.T) / 2
    if mutual:
        edges = edges.multiply(chosen.multiply(chosen.T) > 0)
    return Graph(edges > 0 if weights == "binary" else edges)
