"""What all the estimators share: checking X, building its graph, and placing new points."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from knncut.api import as_graph
from knncut.estimators.affinities import graph_of_distances, weigh_found, weigh_listed
from knncut.estimators.kernels import Poll
from knncut.graph.build import DEFAULT_K, knn_graph
from knncut.graph.edges import WEIGHTINGS
from knncut.graph.graph import Graph, is_graph
from knncut.neighbors.query import PointIndex
from knncut.neighbors.theory import theory_k
from knncut.points.cloud import Metric
from knncut.points.large import BLOCK_CELLS, is_large
from knncut.points.table import Rows, check_shape, check_table, is_dask
from knncut.runtime.arrays import Array
from knncut.runtime.checks import check_choice, check_count, warn
from knncut.runtime.workers import Workers, blocks

Count = Callable[[Poll, Array], None]

AFFINITIES = ("nearest_neighbors", "precomputed", "precomputed_nearest_neighbors")

# A task is large enough to be worth a thread, and small enough to keep its scratch small.
_MIN_CELLS_PER_TASK, _MIN_POINTS_PER_TASK, _MAX_NEIGHBORS_PER_TASK = 2**12, 128, 2**20


class GraphEstimator(BaseEstimator):
    """The base of estimators that work on the k-NN graph of X.

    A subclass stores those of the parameters below that it offers, and the rest keep their
    defaults. Its `fit` calls `_fit_graph`, and its predictions call `_poll`.
    """

    n_neighbors: Any = DEFAULT_K
    affinity: str = "nearest_neighbors"
    weights: str = "gaussian"
    mutual: bool = False
    metric: Metric = "euclidean"
    neighbors: str = "auto"
    n_jobs: int | None = -1
    progress: bool | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity != "nearest_neighbors"
        tags.input_tags.positive_only = tags.input_tags.pairwise
        return tags

    def _fit_graph(self, X: Any) -> Graph:
        """Check X, then set and return `graph_`. X is points, a `Graph` or a networkx graph."""
        check_choice("affinity", self.affinity, AFFINITIES)
        check_choice("weights", self.weights, WEIGHTINGS)
        if self.n_neighbors != "theory":
            check_count("n_neighbors", self.n_neighbors)
        self._index: PointIndex | None = None
        if is_graph(X):
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            k = None if self.n_neighbors == DEFAULT_K else self.n_neighbors
            self.graph_ = as_graph(X, k, self.n_jobs, self.progress, **self._recipe())
        elif self.affinity == "nearest_neighbors":
            self.graph_ = self._fit_points(X)
        else:
            self.graph_ = self._fit_matrix(X)
        return self.graph_

    def _poll(self, X: Any, count: Count, entry: DTypeLike) -> Array:
        """An `entry` for each new point. count(poll, entries) fills in those of a block of points.

        A copy of a fitted row follows that row alone, and repeated fitted rows are reached through
        one of their copies. A precomputed row may have no neighbours.
        """
        if not hasattr(self, "graph_"):
            check_is_fitted(self, "graph_")
        if is_graph(X) or not hasattr(self, "n_features_in_"):
            raise ValueError(
                "A graph has no coordinates by which to place new points. The results for the "
                "fitted rows are in the estimator's attributes; to predict others, fit on points."
            )
        if self._index is None:
            poll = self._poll_matrix(self._check_matrix(X, reset=False))
            count(poll, entries := np.empty(len(poll.indptr) - 1, entry))
            return entries
        with Workers(self.n_jobs, self.progress) as workers:
            parts = [
                self._poll_points(self._index, points, first_row, count, entry, workers)
                for points, first_row in self._read_new_points(X)
            ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _poll_matrix(self, matrix: Any) -> Poll:
        if self.affinity != "precomputed":
            matrix = weigh_listed(matrix, self._listed_k(), self.weights, skip_self=False)
        matrix = sparse.csr_array(matrix, copy=True)
        return Poll(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)

    def _poll_points(
        self,
        index: PointIndex,
        points: Rows,
        first_row: int,
        count: Count,
        entry: DTypeLike,
        workers: Workers,
    ) -> Array:
        search, k, (n_points, n_columns) = index.search, self.graph_.k or 1, points.shape
        entries, most = np.empty(n_points, entry), 1 + _MAX_NEIGHBORS_PER_TASK // k

        def poll_block(block: slice) -> None:
            own = points if block.stop - block.start == n_points else points[block]
            vertices, squares = search.nearest(own, first_row + block.start, k, workers)
            count(
                weigh_found(self._row_of_vertex.take(vertices), squares, self.weights),
                entries[block],
            )

        if index.is_streamed:
            # Each block reads all the fitted rows, and spreads that over the threads itself.
            for block in blocks(n_points, most):
                poll_block(block)
        else:
            n_tasks = workers.count * -(-n_points // (most * workers.count))
            least = max(_MIN_POINTS_PER_TASK, _MIN_CELLS_PER_TASK // n_columns)
            workers.map(
                poll_block, blocks(n_points, max(least, -(-n_points // n_tasks))), "predicting"
            )
        return entries

    def _read_new_points(self, X: Any) -> Iterator[tuple[Rows, int]]:
        """Checked blocks of X, each with the number of its first row."""
        if not (is_dask(X) or is_large(X)):
            yield self._check_points(X, reset=False), 0
            return
        check_shape(X.shape, X)
        validate_data(self, X, reset=False, skip_check_array=True)
        if is_dask(X):
            chunks = X.rechunk({1: -1}).blocks
        else:
            chunks = (X[block] for block in blocks(len(X), 1 + BLOCK_CELLS // X.shape[1]))
        first_row = 0
        for cells in map(np.asarray, chunks):
            if len(cells):
                yield check_table(cells, first_row).rows, first_row
            first_row += len(cells)

    def _recipe(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("weights", "mutual", "metric", "neighbors")}

    def _listed_k(self) -> int:
        return theory_k(self.n_features_in_) if self.n_neighbors == "theory" else self.n_neighbors

    def _fit_points(self, X: Any) -> Graph:
        if is_large(X):
            rows = validate_data(self, X, skip_check_array=True)
        else:
            rows = self._check_points(X, reset=True)
        if sparse.issparse(rows) and rows.shape[0] == rows.shape[1] and not (rows != rows.T).nnz:
            warn(
                "X is a square, symmetric, sparse matrix, and its rows are taken as points. If it "
                "is a graph, pass knncut.Graph(X)."
            )
        # A frame goes on as it came, so that warnings can name its columns.
        points = X if hasattr(X, "columns") else rows
        graph = knn_graph(
            points, self.n_neighbors, n_jobs=self.n_jobs, progress=self.progress, **self._recipe()
        )
        self._row_of_vertex = np.empty(graph.n_vertices, dtype=np.int32)
        self._row_of_vertex[graph.canonical.vertex_of_row] = np.arange(graph.n_rows)
        self._index = PointIndex(rows, self._row_of_vertex, self.metric)
        return graph

    def _fit_matrix(self, X: Any) -> Graph:
        matrix = self._check_matrix(X, reset=True)
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"affinity={self.affinity!r} needs a square matrix; got shape {matrix.shape}."
            )
        if self.affinity == "precomputed":
            return Graph(matrix)
        return graph_of_distances(matrix, self._listed_k(), self.weights, self.mutual)

    def _check_points(self, X: Any, reset: bool) -> Rows:
        try:
            rows = check_table(X).rows
        except (TypeError, ValueError) as ours:
            # Ours names the cell; scikit-learn's type and wording are what its tools expect.
            try:
                check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=self)
            except (TypeError, ValueError) as theirs:
                raise type(theirs)(f"{ours}\n{theirs}") from None
            raise
        validate_data(self, X, reset=reset, skip_check_array=True)
        return rows

    def _check_matrix(self, X: Any, reset: bool) -> Any:
        matrix = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        check_non_negative(matrix, f"{type(self).__name__} with affinity={self.affinity!r}")
        return matrix
