"""Lets the fitted neighbours of new points vote. It does not import scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from knncut.estimators import kernels
from knncut.estimators.kernels import Poll
from knncut.graph.distances import nearest_known
from knncut.graph.edges import neighbor_weights
from knncut.graph.per_row import UNLABELED
from knncut.graph.rows import RowMap
from knncut.neighbors.index import Index
from knncut.points.table import is_dask
from knncut.results.noise import remoteness
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.workers import Workers, blocks

# Turns the poll of a block of new points into an array with a row for each.
Tally = Callable[[Poll], Array]

# These bound the memory that one thread uses for a block of new points.
_NEIGHBORS_PER_BLOCK, _CELLS_PER_BLOCK = 2**20, 2**24


@dataclass(frozen=True, eq=False)
class Voters:
    """The fitted rows, of which the k nearest to a new point vote on it.

    `source` is their `Index`, or their `RowMap` if new points come as distances to them. `unit` is
    that of the graph's `Geometry`, or None if it has no lengths.
    """

    source: Index | RowMap
    k: int
    weighting: str
    unit: float | None = None

    def poll(self, X: Any, tally: Tally, workers: Workers) -> Array:
        """The tally for each row of X, which is read a block at a time."""
        index = self.source
        if isinstance(index, RowMap):
            vertices, distances = nearest_known(X, index, self.k)
            return tally(self.weigh(index.first_row[vertices], distances))

        def poll_block(block: tuple[int, Any]) -> Array:
            first_row, points = block
            return tally(self.weigh(*index.query(points, self.k, workers, first_row)))

        width = 1 if sparse.issparse(X) else index.n_columns
        parts = _split(X, 1 + min(_NEIGHBORS_PER_BLOCK // self.k, _CELLS_PER_BLOCK // width))
        if index.is_streamed or len(parts) == 1:
            return np.concatenate([poll_block(part) for part in parts])
        return np.concatenate(workers.map(poll_block, parts, "predicting"))

    def weigh(self, rows: Integers, distances: Floats) -> Poll:
        """The poll of points whose k nearest rows are these, at these distances."""
        scale = self.source.scale if isinstance(self.source, Index) else 1.0
        weights, is_copy = neighbor_weights(distances, self.weighting), distances[:, 0] == 0
        # A copy of a fitted row follows that row alone.
        weights[is_copy] = distances[is_copy] == 0
        lengths = np.empty(0) if self.unit is None else distances.ravel() / (self.unit * scale)
        return Poll(np.arange(0, rows.size + 1, self.k), rows.ravel(), weights.ravel(), lengths)


def poll_of_weights(weights: Any) -> Poll:
    """The poll in which each point follows the fitted rows by its row of this matrix."""
    matrix = sparse.csr_array(weights, dtype=np.float64)
    indptr, rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    return Poll(indptr, rows, np.require(matrix.data, requirements=["C", "W"]), np.empty(0))


def vote(poll: Poll, labels: Integers, n_labels: int) -> Integers:
    """Each point's label of most weight, the lowest of a tie, or -1 if no voter has a label."""
    winners = np.empty(len(poll.indptr) - 1, dtype=np.int64)
    kernels.vote(poll, labels, np.zeros(n_labels + 1), winners)
    return winners


def vote_or_reject(poll: Poll, labels: Integers, n_labels: int, limits: Floats | None) -> Integers:
    """`vote`, with -1 for a point that is noise by the `Outliers.limits` of the fitted rows."""
    winners = vote(poll, labels, n_labels)
    if limits is not None:
        lengths, nearest = poll.lengths.reshape(len(winners), -1), poll.rows[poll.indptr[:-1]]
        # A copy of a fitted row keeps that row's label.
        winners[(lengths[:, 0] > 0) & (remoteness(lengths) > limits[nearest])] = UNLABELED
    return winners


def _split(X: Any, size: int) -> list[tuple[int, Any]]:
    """Blocks of X that are not loaded yet, each after the number of its first row."""
    if is_dask(X):
        X = X.rechunk({0: min(size, max(X.chunks[0])), 1: -1})
        return list(zip(np.cumsum([0, *X.chunks[0][:-1]]).tolist(), X.blocks, strict=True))
    if not getattr(X, "shape", None) or X.shape[0] <= size:
        return [(0, X)]
    X = X.tocsr() if sparse.issparse(X) else X
    return [(block.start, X[block]) for block in blocks(X.shape[0], size)]
