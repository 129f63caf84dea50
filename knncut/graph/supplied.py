"""Checks a graph that the user made, and puts it in the one form that we use."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from knncut.graph.kernels import pair_arcs
from knncut.points.table import MAX_ROWS
from knncut.runtime.checks import check_memory, warn

_ROUNDING = 1e-6
_BYTES_PER_VERTEX = 200


def is_networkx(graph: object) -> bool:
    """Whether this is a networkx graph, without the cost of importing networkx."""
    return "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph)


def is_tidy(edges: sparse.csr_array) -> bool:
    """Whether a matrix is in our form: sorted, symmetric, positive and with no diagonal."""
    return pair_arcs(edges.indptr, edges.indices, edges.data, edges.indptr.copy())


def _check_size(n_vertices: int) -> None:
    """Refuse a graph that cannot be cut. A sparse matrix or a file declares any size for free."""
    if n_vertices == 0:
        raise ValueError("The graph has no vertices.")
    job = f"A graph of {n_vertices:,} vertices"
    if n_vertices > MAX_ROWS:
        raise ValueError(f"{job} is over the limit of {MAX_ROWS:,}.")
    check_memory(_BYTES_PER_VERTEX * n_vertices, job, "Drop the vertices that have no edges.")


def check_names(nodes: Iterable[Hashable], n_rows: int) -> tuple[Hashable, ...]:
    """Return the names of the rows, and refuse any but one distinct name for each."""
    names = tuple(nodes.tolist() if isinstance(nodes, np.ndarray) else nodes)
    if len(names) != n_rows:
        raise ValueError(f"nodes has {len(names):,} names for {n_rows:,} rows.")
    if len(set(names)) < n_rows:
        raise ValueError(f"Several nodes are named {Counter(names).most_common(1)[0][0]!r}.")
    return names


def read_graph(source: Any) -> tuple[sparse.csr_array, tuple[Hashable, ...] | None]:
    """Return a tidy matrix of weights, and the node names if there are any."""
    nodes = tuple(source) if is_networkx(source) else None
    if nodes is not None:
        _check_size(len(nodes))
        edges = _checked_edges(_from_networkx(source, nodes), nodes)
        edges = _symmetrized(edges) if source.is_directed() else edges + edges.T
    elif not is_tidy(edges := _from_matrix(source)):
        edges = _symmetrized(_checked_edges(edges.tocoo(copy=False), range(edges.shape[0])))
    if (peak := float(edges.data.max(initial=0))) * edges.nnz * edges.shape[0] == np.inf:
        raise ValueError(f"Sums of edge weights as large as {peak:g} overflow. Scale them down.")
    return edges, nodes


def _from_matrix(matrix: Any) -> sparse.csr_array:
    """A copy, with sorted rows and the narrowest indices."""
    matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"An adjacency matrix must be square; got shape {matrix.shape}. "
            "For points, use knncut.knn_graph."
        )
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"An adjacency matrix must hold real numbers; got {matrix.dtype}.")
    _check_size(n_vertices := matrix.shape[0])
    if not sparse.issparse(matrix):
        # NumPy scans flat flags several times as fast as the rows that SciPy would give it.
        ends = np.divmod(np.flatnonzero(matrix != 0), n_vertices)
        matrix = sparse.coo_array((matrix[ends].astype(np.float64), ends), shape=matrix.shape)
    if matrix.format == "coo":
        # Repeated entries must add up as floats.
        matrix = sparse.coo_array(matrix, dtype=np.float64)
    rows, is_shared = matrix.tocsr(), matrix.format == "csr"
    index = sparse.get_index_dtype(maxval=rows.nnz)
    parts = (rows.data, np.float64), (rows.indices, index), (rows.indptr, index)
    arrays = tuple(part.astype(dtype, copy=is_shared) for part, dtype in parts)
    edges = sparse.csr_array(arrays, shape=rows.shape)
    edges.sum_duplicates()
    return edges


def _checked_edges(entries: sparse.coo_array, nodes: Sequence[Hashable]) -> sparse.csr_array:
    """The entries without loops and zeros."""
    rows, columns = entries.coords
    is_edge = (rows != columns) & (entries.data != 0)
    bad = np.flatnonzero(is_edge & ~(np.isfinite(entries.data) & (entries.data > 0)))
    if len(bad):
        ends = nodes[rows[bad[0]]], nodes[columns[bad[0]]]
        raise ValueError(
            f"Edge weights must be finite and not negative, but entry {ends!r} is "
            f"{entries.data[bad[0]]} ({len(bad):,} such entries)."
        )
    kept = entries.data[is_edge], (rows[is_edge], columns[is_edge])
    return sparse.csr_array(kept, shape=entries.shape)


def _from_networkx(graph: Any, nodes: Sequence[Hashable]) -> sparse.coo_array:
    index = {node: position for position, node in enumerate(nodes)}
    rows, columns, weights = [], [], []
    for first, second, weight in graph.edges(data="weight", default=1.0):
        try:
            weights.append(float(weight))
        except (TypeError, ValueError):
            raise ValueError(
                f"The weight of edge ({first!r}, {second!r}) is {weight!r}, which is not a number."
            ) from None
        rows.append(index[first])
        columns.append(index[second])
    ends = np.array([rows, columns], dtype=np.int32)
    return sparse.coo_array((weights, tuple(ends)), shape=(len(nodes), len(nodes)), dtype=float)


def _symmetrized(edges: sparse.csr_array) -> sparse.csr_array:
    if is_tidy(edges):
        return edges
    reverse = edges.T.tocsr()
    mean = edges / 2 + reverse / 2
    if n_pairs := (abs(edges - reverse) > _ROUNDING * mean).nnz // 2:
        warn(
            f"The graph is not symmetric: {n_pairs:,} pairs of vertices have different weights in "
            "their two directions, and each pair now has the mean. To choose another rule, pass a "
            "symmetric graph, such as A.maximum(A.T)."
        )
    return mean
