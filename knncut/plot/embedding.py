"""Places the rows of a graph in the plane, without looking at any labels."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from knncut.graph.graph import Graph, check_graph
from knncut.plot.kernels import apply_forces
from knncut.points.encoding import encode_if_mixed
from knncut.points.table import Rows, check_table
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.rng import random_state

# Principal components make the picture if two of them hold this share of the variance.
_FLAT_SHARE = 0.85
_MAX_FLAT_COLUMNS = 64
_PLANE_ROWS = 20_000
_MAX_KAMADA_KAWAI_VERTICES = 80
_COARSEST_VERTICES = 40
_MAX_LEVELS = 20
_VERTICES_PER_CELL = 6
_MAX_FORCED_VERTICES = 30_000
_FORCE_STEPS, _MIN_FORCE_STEPS = 500, 100
_MOVES_PER_LEVEL = 500_000
_SMOOTHING_STEPS = 2


def layout(graph: Any, X: Any = None) -> Floats:
    """Two coordinates for each row, as the plots would choose them.

    Points with two columns stay as they are, and one column is spread out at random up the page.
    Points that lie near a plane are projected on it. Anything else is drawn from the graph alone,
    by forces that pull neighbours together and push other rows apart.

    Parameters
    ----------
    graph : Graph or networkx graph
    X : points of shape (n_rows, n_columns), optional

    Returns
    -------
    ndarray of shape (n_rows, 2)
        Pass it to several plots as X, to compute it only once.

    Examples
    --------
    >>> import knncut, networkx
    >>> knncut.plot.layout(networkx.karate_club_graph()).shape
    (34, 2)
    """
    graph, generator = check_graph(graph), np.random.default_rng(0)
    if X is None:
        return _from_edges(graph, generator)
    rows = check_table(encode_if_mixed(X)[0]).rows
    if rows.shape[0] != graph.n_rows:
        raise ValueError(f"X has {rows.shape[0]:,} rows, but the graph has {graph.n_rows:,}.")
    if rows.shape[1] == 1:
        return np.column_stack([rows, generator.random(graph.n_rows) * np.ptp(rows) / 5])
    if rows.shape[1] == 2:
        return rows.copy()
    plane = _on_plane(rows) if graph.metric != "cosine" else None
    return _from_edges(graph, generator) if plane is None else plane


def _on_plane(rows: Rows) -> Floats | None:
    """The first two principal components, if they hold nearly all the variance."""
    if sparse.issparse(rows) or rows.shape[1] > _MAX_FLAT_COLUMNS:
        return None
    sample = rows[:: 1 + len(rows) // _PLANE_ROWS]
    mean = sample.mean(axis=0, dtype=np.float64)
    scale = np.abs(sample - mean).max() or 1
    centered = (sample - mean) / scale
    variances, directions = np.linalg.eigh(centered.T @ centered)
    if variances[-2:].sum() <= _FLAT_SHARE * variances.sum():
        return None
    projection = directions[:, [-1, -2]] / scale
    return rows @ projection - mean @ projection


def _from_edges(graph: Graph, generator: np.random.Generator) -> Floats:
    edges = graph.canonical.edges
    if graph.n_vertices <= _MAX_KAMADA_KAWAI_VERTICES and graph.n_components == 1:
        import networkx as nx

        springs = nx.kamada_kawai_layout(nx.from_scipy_sparse_array(edges), weight=None)
        plane = np.array(list(nx.rescale_layout_dict(springs).values()))
    else:
        places = _multilevel_places(edges, generator)
        plane = np.column_stack([places.real, places.imag])
    plane -= plane.mean(axis=0)
    widest_first = np.linalg.eigh(plane.T @ plane)[1][:, ::-1]
    return graph.canonical.rows.to_rows(plane @ widest_first)


def _multilevel_places(edges: sparse.csr_array, generator: np.random.Generator) -> Array:
    """Places as complex numbers. Starting from a coarser graph's drawing avoids tangles."""
    levels: list[tuple[sparse.csr_array, Integers]] = []
    while edges.shape[0] > _COARSEST_VERTICES and len(levels) < _MAX_LEVELS:
        cell = _voronoi_cells(edges, generator)
        if cell.max() > 0.8 * len(cell):
            break
        levels.append((edges, cell))
        entries = edges.tocoo()
        first, second = cell[entries.row], cell[entries.col]
        between = first != second
        ends = first[between], second[between]
        edges = sparse.csr_array((entries.data[between], ends), shape=(cell.max() + 1,) * 2)
    places = _settle(edges, 3 * _random_offsets(edges.shape[0], generator), generator)
    for edges, cell in reversed(levels):
        places = _settle(
            edges, places[cell] + 0.1 * _random_offsets(len(cell), generator), generator
        )
    return places


def _random_offsets(size: int, generator: np.random.Generator) -> Array:
    return generator.standard_normal(2 * size, dtype=np.float32).view(np.complex64)


def _voronoi_cells(edges: sparse.csr_array, generator: np.random.Generator) -> Integers:
    """Group each vertex with the nearest of some random vertices; groups are numbered from 0."""
    n_vertices = edges.shape[0]
    n_seeds = min(n_vertices // _VERTICES_PER_CELL, _MAX_FORCED_VERTICES)
    seeds = generator.choice(n_vertices, n_seeds, replace=False)
    nearest = dijkstra(
        edges, indices=seeds, unweighted=True, min_only=True, return_predecessors=True
    )[2]
    return np.unique(np.where(nearest < 0, np.arange(n_vertices), nearest), return_inverse=True)[1]


def _settle(edges: sparse.csr_array, places: Array, generator: np.random.Generator) -> Array:
    """Pull neighbours together and push other vertices apart, with less force at each step.

    In a graph too large for that, each vertex only moves to the mean of its neighbours.
    """
    n_vertices, degree = len(places), edges.sum(axis=1)
    linked = np.flatnonzero(degree)
    if n_vertices > _MAX_FORCED_VERTICES:
        for _ in range(_SMOOTHING_STEPS):
            places[linked] = (edges @ places)[linked] / degree[linked]
        return places
    chances = np.append(0, np.cumsum(edges.data / np.repeat(degree, np.diff(edges.indptr))))
    indptr, indices = edges.indptr.astype(np.int64), edges.indices.astype(np.int32)
    # A large graph starts from a coarser drawing, and needs fewer steps.
    n_steps = np.clip(_MOVES_PER_LEVEL // n_vertices, _MIN_FORCE_STEPS, _FORCE_STEPS)
    state = random_state(generator)
    for rate in np.linspace(1, 0.01, n_steps):
        apply_forces(indptr, indices, chances, places, rate, state)
    return places
