"""Builds graphs from points."""

from typing import Any, Literal

import numpy as np
from scipy import sparse

from knncut.graph.canonical import MAX_ENTRIES, canonical_graph
from knncut.graph.edges import WEIGHTINGS, connect_neighbors
from knncut.graph.graph import Graph, is_graph
from knncut.neighbors.choice import NEIGHBOR_MODES, choose_search, exact_search
from knncut.neighbors.keyed import invert
from knncut.neighbors.links import find_links
from knncut.neighbors.radius import pairs_within
from knncut.neighbors.search import Search
from knncut.neighbors.theory import estimate_dimension, theory_k
from knncut.points.cloud import NORM_ORDERS, Cloud, Metric, prepare_cloud
from knncut.points.geometry import radius_as_length
from knncut.runtime.checks import check_choice, check_count, check_memory, check_number, warn
from knncut.runtime.workers import Workers

NeighborCount = int | Literal["theory"] | None

DEFAULT_K = 10

_BYTES_PER_NEIGHBOR = 48
_LOST_SQUARE = 1e-300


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
    check_choice("neighbors", neighbors, NEIGHBOR_MODES)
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
        cloud = _cloud_of(X, metric, period, workers, in_memory=False)
        k = _fit_k(theory_k(cloud.n_points) if isinstance(k, str) else k, cloud.n_points)
        search = choose_search(cloud, neighbors, workers)
        edges, intrinsic_dim = _connect(cloud, search, k, weights, mutual, workers)
        recipe = {"k": k, "weights": weights, "mutual": bool(mutual), "period": period}
        return _assemble(cloud, search, edges, metric, intrinsic_dim=intrinsic_dim, **recipe)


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
        cloud = _cloud_of(X, metric, period, workers, in_memory=True)
        search = exact_search(cloud, workers)
        reach = radius_as_length(radius, metric) * cloud.scale
        edges = pairs_within(search, reach, workers)
        recipe = {"radius": radius, "weights": "binary", "period": period}
        return _assemble(cloud, search, edges, metric, **recipe)


def _looks_like_adjacency(X: Any) -> bool:
    if not sparse.issparse(X) or X.ndim != 2 or X.shape[0] != X.shape[1] or X.nnz == 0:
        return False
    matrix = sparse.csr_array(X, dtype=np.float64, copy=True)
    return bool(abs(matrix - matrix.T).max() <= 1e-6 * abs(matrix).max())


def _cloud_of(X: Any, metric: Metric, period: Any, workers: Workers, in_memory: bool) -> Cloud:
    if is_graph(X):
        raise TypeError("X must be points, but it is already a graph.")
    return prepare_cloud(X, metric, workers, period, in_memory=in_memory)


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
    cloud: Cloud, search: Search, k: int, weights: str, mutual: bool, workers: Workers
) -> tuple[sparse.csr_array, float | None]:
    """The edges of the k-NN graph, and the intrinsic dimension that their lengths suggest."""
    if k == 0:
        return sparse.csr_array((1, 1)), None
    neighbors, squared_distances = search.nearest(k)
    if cloud.metric in NORM_ORDERS and np.mean(squared_distances[:, -1] < _LOST_SQUARE) > 0.5:
        extreme = max(float(cloud.rows.min()), float(cloud.rows.max()), key=abs) / cloud.scale
        raise ValueError(
            f"X holds {extreme:.3g}, beside which the distances between most rows vanish in double "
            "precision. If that value stands for a missing or infinite one, drop or fill it."
        )
    intrinsic_dim = estimate_dimension(squared_distances)
    return connect_neighbors(neighbors, squared_distances, weights, mutual, workers), intrinsic_dim


def _assemble(
    cloud: Cloud, search: Search, edges: sparse.csr_array, metric: Metric, **recipe: Any
) -> Graph:
    vertex_of_row = invert(search.rank_of_point)[cloud.rank_of_row]
    return Graph._assembled(
        canonical_graph(edges, vertex_of_row, lambda component: find_links(search, component)),
        dim=cloud.rows.shape[1],
        metric=metric,
        neighbors="exact" if search.exact else "approximate",
        **recipe,
    )
