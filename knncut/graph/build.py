"""Builds graphs from points, or from the distances between them."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from knncut.graph.canonical import MAX_ENTRIES, Canonical, find_components
from knncut.graph.clumps import find_clumps
from knncut.graph.distances import DistanceIndex
from knncut.graph.edges import NEIGHBORS_PER_TASK, WEIGHTINGS, connect_neighbors, weigh_copies
from knncut.graph.geometry import Geometry, Links, as_lengths, median_reach
from knncut.graph.graph import Graph, check_graph, is_graph
from knncut.graph.links import find_links
from knncut.graph.mistakes import refuse_graph_as_points
from knncut.graph.rows import RowMap
from knncut.graph.theory import estimate_dimension, theory_k
from knncut.neighbors.index import NEIGHBOR_MODES, Index
from knncut.points.metrics import Metric, radius_as_length
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import check_choice, check_count, check_memory, check_number, warn
from knncut.runtime.workers import Workers, blocks

NeighborCount = int | Literal["theory"] | None

DEFAULT_K = 10
# Categories leave thin places inside a group, and a few more neighbours reach across them.
MIXED_K = 15

_BYTES_PER_NEIGHBOR = 56


def knn_graph(
    X: Any,
    k: NeighborCount = None,
    *,
    weights: str = "gaussian",
    mutual: bool = False,
    metric: Metric = "euclidean",
    period: Any = None,
    sample_weight: Any = None,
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
    k : int or "theory", default 10, or 15 for a frame with categories
        The number of neighbours, the point itself not counted. "theory" is (ln n)² / 2 for n
        distinct rows, which grows fast enough for cuts to converge; see `knncut.continuum`.
    weights : {"gaussian", "binary"}
        "gaussian" is the mean over both directions of exp(-4 (d / r)²), where r is the distance
        to the k-th neighbour. That is multiplied by the geometric mean of the copies of the two
        rows. "binary" is 1 if either point chose the other.
    mutual : bool
        Keep only the pairs that choose each other.
    metric : str or callable
        "euclidean" and "cosine" are the fastest; any metric of scikit-learn's `NearestNeighbors`
        works. Under "cosine", d is the distance between the unit rows. "precomputed" takes X as a
        square matrix of distances. Infinity, or a missing entry of a sparse matrix, is an unknown
        distance, and rows at distance 0 are copies.
    period : float or array of shape (n_columns,), optional
        Makes space a periodic box: each column wraps round after this length, as an angle does
        after 2π. Use inf for a column that does not wrap. The search is then Euclidean and exact.
    sample_weight : array of shape (n_rows,), optional
        How many copies each row stands for: positive numbers, whole or not.
    neighbors : {"auto", "exact", "approximate"}
        "auto" is exact wherever that is fast. Otherwise it finds at least 98% of the neighbours of
        dense rows, and 95% of those of sparse rows. `Graph.neighbors` says which it was.
    n_jobs : int
        The number of threads; -1 is all cores. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default long work shows one in a terminal or notebook.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import knncut
    >>> knncut.knn_graph([[0], [1], [3], [3], [7]], 1, weights="binary")
    <Graph: 4 vertices for 5 rows, 3 edges, connected, k=1, binary weights, exact neighbours>
    """
    check_choice("weights", weights, WEIGHTINGS)
    check_choice("neighbors", neighbors, NEIGHBOR_MODES)
    if k is None and metric != "precomputed":
        refuse_graph_as_points(X, f"give k, as in k={DEFAULT_K}")
    _check_k(k)
    _refuse_graph(X)
    with Workers(n_jobs, progress) as workers:
        index: Index | DistanceIndex
        if metric != "precomputed":
            index = Index(X, metric, workers=workers, period=period, mode=neighbors)
        elif period is None:
            index = DistanceIndex(X)
        else:
            raise ValueError("period needs dense points and metric='euclidean'.")
        return graph_of_index(
            index,
            k,
            weights,
            mutual,
            workers,
            metric=metric,
            period=period,
            sample_weight=sample_weight,
        )


def graph_of_index(
    index: Index | DistanceIndex,
    k: NeighborCount,
    weights: str,
    mutual: bool,
    workers: Workers,
    *,
    metric: Metric,
    period: Any = None,
    sample_weight: Any = None,
) -> Graph:
    """The k-NN graph of an index's points. `metric` and `period` are those of the index."""
    k, rows = _fit_k(k, index), RowMap(index.point_of_row).weighted(sample_weight, "sample_weight")
    return Graph.of(
        _build(index, rows, k, weights, bool(mutual), workers, metric=metric, period=period)
    )


def _build(
    index: Index | DistanceIndex,
    rows: RowMap,
    k: int,
    weights: str,
    mutual: bool,
    workers: Workers,
    **space: Any,
) -> Canonical:
    neighbors: Integers = np.empty((1, 0), dtype=np.int32)
    lengths: Floats = np.empty((1, 0), dtype=np.float32)
    edges, unit, intrinsic_dim = sparse.csr_array((1, 1)), 1.0, None
    if k > 0:
        neighbors, distances = index.nearest(k, workers)
        unit, intrinsic_dim = median_reach(distances), estimate_dimension(distances)
        lengths = _all_lengths(distances, unit, workers)
        edges = connect_neighbors(neighbors, distances, weights, mutual, workers)
    if weights != "binary":
        edges = weigh_copies(edges, rows.copies)
    facts = {"k": k, "weights": weights, "mutual": mutual, "intrinsic_dim": intrinsic_dim, **space}
    graph = _assemble(
        index, edges, rows, unit, workers, neighbors=neighbors, lengths=lengths, **facts
    )

    if graph.geometry is None or (clump := find_clumps(graph.geometry)) is None:
        return graph
    # Each clump is represented by its first vertex, and clumps are numbered in that order.
    if (coarse := index.subset(RowMap(clump).first_row, workers)) is None:
        return graph
    members = RowMap(coarse.point_of_row[clump], rows.copies.astype(np.float64))
    return replace(graph, clumps=_build(coarse, members, k, weights, mutual, workers, **space))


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

    A graph too large for the free memory is refused before it is built.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_columns)
        The points.
    radius : float
        Under "cosine" it is a cosine distance, 1 - cos θ.
    metric, period, n_jobs, progress
        As for `knn_graph`, but the metric cannot be "precomputed".

    Returns
    -------
    Graph

    Examples
    --------
    >>> import knncut
    >>> knncut.epsilon_graph([[0], [1], [3], [7]], 2.0)
    <Graph: 4 vertices, 2 edges, 2 components, radius=2>
    """
    radius = check_number("radius", radius)
    _refuse_graph(X)
    if metric == "precomputed":
        raise ValueError(
            "For the ε-graph of a dense matrix of distances D, use Graph(D <= radius)."
        )
    with Workers(n_jobs, progress) as workers:
        index = Index(X, metric, workers=workers, period=period, for_radius=True)
        edges, unit = index.within(radius, workers), radius_as_length(radius, metric) * index.scale
        no_lists = np.empty((index.n_points, 0), dtype=np.int32)
        facts = {"radius": radius, "weights": "binary", "metric": metric, "period": period}
        facts |= {"neighbors": no_lists, "lengths": no_lists.astype(np.float32)}
        return Graph.of(_assemble(index, edges, RowMap(index.point_of_row), unit, workers, **facts))


def as_graph(
    X: Any,
    k: NeighborCount,
    n_jobs: int | None,
    progress: bool | None,
    sample_weight: Any = None,
    **options: Any,
) -> Graph:
    """The k-NN graph of points, or X itself if it is a graph that agrees with the options.

    The options are those of `knn_graph`, and None stands for one that the user did not give.
    """
    given = {name: value for name, value in {"k": k, **options}.items() if value is not None}
    if not is_graph(X):
        return knn_graph(X, sample_weight=sample_weight, n_jobs=n_jobs, progress=progress, **given)
    graph = check_graph(X)
    if given.get("neighbors") == "auto":
        del given["neighbors"]
    if given.get("k") == "theory" and graph.k == theory_k(graph.n_vertices):
        del given["k"]
    for name, value in given.items():
        if value != getattr(graph, name):
            raise ValueError(
                f"{name}={value!r} says how to build a graph from points, but X is already a "
                "graph." + (" The number of clusters is n_clusters." if name == "k" else "")
            )
    if sample_weight is None:
        return graph
    if graph.canonical.rows.weights is not None:
        raise ValueError("X is a graph whose rows have weights already; leave out sample_weight.")
    return Graph(graph, vertex_weights=sample_weight)


def _refuse_graph(X: Any) -> None:
    if is_graph(X):
        raise TypeError("X must be points, but it is already a graph.")


def _check_k(k: Any) -> None:
    if isinstance(k, str) and k != "theory":
        raise TypeError(f"k must be a whole number or 'theory'; got {k!r}.")
    if not isinstance(k, str | None):
        check_count("k", k)


def _fit_k(wanted: NeighborCount, index: Index | DistanceIndex) -> int:
    """The number of neighbours to search for, within what the data and the memory allow."""
    n_points = index.n_points
    default = MIXED_K if isinstance(index, Index) and index.encoding else DEFAULT_K
    k = theory_k(n_points) if isinstance(wanted, str) else int(wanted or default)
    if isinstance(index, DistanceIndex) and (n_listed := index.n_listed) < min(k, n_points - 1):
        if wanted is not None:
            raise ValueError(
                f"{k} neighbours were asked for, but most rows of X hold the distances to only "
                f"{n_listed} others. Ask for {n_listed} or fewer, or compute more distances."
            )
        k = n_listed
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


def _all_lengths(distances: Floats, unit: float, workers: Workers) -> Floats:
    lengths = np.empty(distances.shape, dtype=np.float32)

    def convert(block: slice) -> None:
        lengths[block] = as_lengths(distances[block], unit)

    workers.map(convert, blocks(len(lengths), 1 + NEIGHBORS_PER_TASK // distances.shape[1]))
    return lengths


def _assemble(
    index: Index | DistanceIndex,
    edges: sparse.csr_array,
    rows: RowMap,
    unit: float,
    workers: Workers,
    **facts: Any,
) -> Canonical:
    """Find the components and their links. `unit` is in the index's scale."""
    component = find_components(edges)
    first, second, gaps = find_links(index, component, workers)
    links = Links(first, second, as_lengths(gaps, unit))
    facts |= {"unit": unit / index.scale, "exact": bool(index.exact), "dim": index.n_columns}
    return Canonical(edges, component, rows, Geometry(links=links, **facts))
