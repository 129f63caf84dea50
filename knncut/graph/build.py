"""Builds graphs from points."""

from typing import Any, Literal

import numpy as np
from scipy import sparse

from knncut.graph.canonical import MAX_ENTRIES, canonical_graph
from knncut.graph.edges import WEIGHTINGS, connect_neighbors
from knncut.graph.graph import Graph, is_graph
from knncut.neighbors.index import Index
from knncut.neighbors.links import find_links
from knncut.neighbors.theory import estimate_dimension, theory_k
from knncut.points.metrics import Metric
from knncut.runtime.checks import check_choice, check_count, check_memory, check_number, warn
from knncut.runtime.workers import Workers

NeighborCount = int | Literal["theory"] | None

DEFAULT_K = 10

_BYTES_PER_NEIGHBOR = 48


def knn_graph(
    X: Any,
    k: NeighborCount = None,
    *,
    weights: str = "gaussian",
    mutual: bool = False,
    metric: Metric = "euclidean",
    period: Any = None,
    neighbors: str = "auto",
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Graph:
    """Join each point to its k nearest neighbours.

    Repeated rows become one vertex, and the graph is the same in any order of the rows.

    Parameters
    ----------
    X : array, data frame, sparse matrix or Dask array of shape (n_rows, n_columns)
        The points. They are never changed. Large arrays, memory-mapped ones too, are read in
        blocks, and a Dask array is searched on the current scheduler or client.
    k : int or "theory", default 10
        The number of neighbours, the point itself not counted. "theory" is (ln n)² / 2 for n
        distinct rows, which grows fast enough for cuts to converge; see `knncut.continuum`.
    weights : {"gaussian", "binary"}
        "gaussian" is the mean over both directions of exp(-4 (d / r)²), where r is the distance
        to the k-th neighbour. "binary" is 1 if either point chose the other.
    mutual : bool
        Keep only the pairs that choose each other.
    metric : str or callable
        "euclidean" and "cosine" are the fastest; any metric of scikit-learn's `NearestNeighbors`
        works. Under "cosine", d is the distance between the unit rows.
    period : float or array of shape (n_columns,), optional
        Makes space a periodic box: each column wraps round after this length, as an angle does
        after 2π. Use inf for a column that does not wrap. The search is then Euclidean and exact.
    neighbors : {"auto", "exact", "approximate"}
        "auto" is exact wherever that is fast, and otherwise finds at least 98% of the
        neighbours. `Graph.neighbors` says which it was.
    n_jobs : int
        The number of threads; -1 is all cores. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default long work shows one in a terminal or notebook.

    Examples
    --------
    >>> import knncut
    >>> knncut.knn_graph([[0], [1], [3], [3], [7]], 1, weights="binary")
    <Graph: 4 vertices for 5 rows, 3 edges, connected, k=1, binary weights, exact neighbours>
    """
    check_choice("weights", weights, WEIGHTINGS)
    if k is None and _looks_like_adjacency(X):
        raise ValueError(
            "X is a square, symmetric, sparse matrix, so it looks like a graph. If it is one, "
            f"pass knncut.Graph(X). If its rows are points, give k, as in k={DEFAULT_K}."
        )
    if isinstance(k, str) and k != "theory":
        raise TypeError(f"k must be a whole number or 'theory'; got {k!r}.")
    if not isinstance(k, str):
        k = DEFAULT_K if k is None else check_count("k", k)
    with Workers(n_jobs, progress) as workers:
        index = _index_of(X, metric, workers=workers, period=period, mode=neighbors)
        k = _fit_k(theory_k(index.n_points) if isinstance(k, str) else k, index.n_points)
        edges, intrinsic_dim = _connect(index, k, weights, mutual, workers)
        recipe = {"k": k, "weights": weights, "mutual": bool(mutual), "period": period}
        return _assemble(index, edges, metric, workers, intrinsic_dim=intrinsic_dim, **recipe)


def epsilon_graph(
    X: Any,
    radius: float,
    *,
    metric: Metric = "euclidean",
    period: Any = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Graph:
    """Join all points that are at most `radius` apart, with weight 1.

    Under "cosine" the radius is a cosine distance, 1 - cos θ. The other parameters are those of
    `knn_graph`. A graph too large for the free memory is refused before it is built.

    Examples
    --------
    >>> import knncut
    >>> knncut.epsilon_graph([[0], [1], [3], [7]], 2.0)
    <Graph: 4 vertices, 2 edges, 2 components, radius=2>
    """
    radius = check_number("radius", radius)
    with Workers(n_jobs, progress) as workers:
        index = _index_of(X, metric, workers=workers, period=period, for_radius=True)
        edges = index.within(radius, workers)
        recipe = {"radius": radius, "weights": "binary", "period": period}
        return _assemble(index, edges, metric, workers, **recipe)


def _looks_like_adjacency(X: Any) -> bool:
    if not sparse.issparse(X) or X.ndim != 2 or X.shape[0] != X.shape[1] or X.nnz == 0:
        return False
    matrix = sparse.csr_array(X, dtype=np.float64, copy=True)
    return bool(abs(matrix - matrix.T).max() <= 1e-6 * abs(matrix).max())


def _index_of(X: Any, metric: Metric, **options: Any) -> Index:
    if is_graph(X):
        raise TypeError("X must be points, but it is already a graph.")
    return Index(X, metric, **options)


def _fit_k(k: int, n_points: int) -> int:
    if k >= n_points:
        warn(
            f"k={k} needs more than the {n_points} distinct rows of X, so it was lowered to "
            f"{n_points - 1}. Every point is then a neighbour of every other."
        )
        k = n_points - 1
    if 2 * n_points * k > MAX_ENTRIES:
        raise ValueError(
            f"{n_points:,} points with {k:,} neighbours each could make more than the limit of "
            f"{MAX_ENTRIES // 2:,} edges. Use a smaller k."
        )
    check_memory(
        n_points * k * _BYTES_PER_NEIGHBOR,
        f"A graph of {n_points:,} points with {k:,} neighbours each",
        "Use a smaller k.",
    )
    return k


def _connect(
    index: Index, k: int, weights: str, mutual: bool, workers: Workers
) -> tuple[sparse.csr_array, float | None]:
    """The edges of the k-NN graph, and the intrinsic dimension that their lengths suggest."""
    if k == 0:
        return sparse.csr_array((1, 1)), None
    neighbors, distances = index.nearest(k, workers)
    squared_distances = (distances / (distances.max() or 1)) ** 2
    intrinsic_dim = estimate_dimension(squared_distances)
    return connect_neighbors(neighbors, squared_distances, weights, mutual, workers), intrinsic_dim


def _assemble(
    index: Index, edges: sparse.csr_array, metric: Metric, workers: Workers, **recipe: Any
) -> Graph:
    return Graph._assembled(
        canonical_graph(edges, index.point_of_row, lambda part: find_links(index, part, workers)),
        dim=index.n_columns,
        metric=metric,
        neighbors="exact" if index.exact else "approximate",
        **recipe,
    )
