"""Turns distances to neighbours into the weights that the graph would give them."""

from typing import Any

import numpy as np
from scipy import sparse

from knncut.estimators.kernels import Poll
from knncut.graph.edges import GAUSSIAN_DECAY
from knncut.graph.graph import Graph
from knncut.runtime.arrays import Floats, Integers


def weigh(squares: Floats, reach: Floats, weights: str) -> Floats:
    """The weight of neighbours at these squared distances, where the k-th is at `reach`."""
    if weights == "binary":
        return np.ones(squares.shape)
    exponents = squares * (-GAUSSIAN_DECAY / np.maximum(reach, 1e-300))
    return np.exp(exponents, out=exponents)


def weigh_found(rows: Integers, squares: Floats, weights: str) -> Poll:
    """Weights to each new point's nearest rows. A copy of a fitted row follows that row alone."""
    values, copies = weigh(squares, squares[:, -1:], weights), squares[:, 0] == 0
    values[copies] = squares[copies] == 0
    return Poll(np.arange(0, values.size + 1, values.shape[1]), rows.ravel(), values.ravel())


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
    ratios = lengths[near] / np.where(radius > 0, radius, 1)[near]
    values = weigh(ratios**2, np.ones(1), weights)
    return sparse.csr_array((values, (rows[near], columns[near])), shape=distances.shape)


def graph_of_distances(distances: Any, k: int, weights: str, mutual: bool) -> Graph:
    """The k-NN graph of a square matrix that holds each row's distances to its neighbours."""
    chosen = weigh_listed(distances, k, weights, skip_self=True)
    edges = (chosen + chosen.T) / 2
    if mutual:
        edges = edges.multiply(chosen.multiply(chosen.T) > 0)
    return Graph(edges > 0 if weights == "binary" else edges)
