"""Checks a graph that the user made, and puts it in the one form that we use."""

import sys
from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse

from knncut.runtime.checks import warn

_ROUNDING = 1e-6


def is_networkx(graph: object) -> bool:
    """Whether this is a networkx graph, without the cost of importing networkx."""
    return "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph)


def read_graph(source: Any) -> tuple[sparse.csr_array, list[Hashable] | None]:
    """Return symmetric positive weights with no diagonal, and the node names if there are any."""
    nodes = list(source) if is_networkx(source) else None
    entries = _from_matrix(source) if nodes is None else _from_networkx(source, nodes)
    if entries.shape[0] == 0:
        raise ValueError("The graph has no vertices.")
    rows, columns = entries.coords
    is_edge = (rows != columns) & (entries.data != 0)
    bad = np.flatnonzero(is_edge & ~(np.isfinite(entries.data) & (entries.data > 0)))
    if len(bad):
        ends = [nodes[end] if nodes else int(end) for end in (rows[bad[0]], columns[bad[0]])]
        raise ValueError(
            f"Edge weights must be finite and not negative, but entry ({ends[0]!r}, {ends[1]!r}) "
            f"is {entries.data[bad[0]]} ({len(bad):,} such entries)."
        )
    ends_of_edges = rows[is_edge].astype(np.int32), columns[is_edge].astype(np.int32)
    edges = sparse.csr_array((entries.data[is_edge], ends_of_edges), shape=entries.shape)
    if nodes is not None and not source.is_directed():
        return edges + edges.T, nodes
    return _symmetrized(edges), nodes


def _from_matrix(matrix: Any) -> sparse.coo_array:
    matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"An adjacency matrix must be square; got shape {matrix.shape}. "
            "For points, use knncut.knn_graph."
        )
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"An adjacency matrix must hold real numbers; got {matrix.dtype}.")
    return sparse.coo_array(matrix.astype(np.float64))


def _from_networkx(graph: Any, nodes: list[Hashable]) -> sparse.coo_array:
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
    reverse = edges.T.tocsr()
    mismatch = abs(edges - reverse)
    if mismatch.nnz == 0:
        return edges
    mean = edges / 2 + reverse / 2
    n_pairs = (mismatch > _ROUNDING * mean).nnz // 2
    if n_pairs:
        warn(
            f"The graph is not symmetric: {n_pairs:,} pairs of vertices have different weights in "
            "their two directions, and each pair now has the mean. To choose another rule, pass a "
            "symmetric graph, such as A.maximum(A.T)."
        )
    return mean
