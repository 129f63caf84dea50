"""Checks a graph that the user made, and puts it in the one form that we use."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from knncut.graph.edge_lists import EdgeList, from_igraph, from_networkx, is_from
from knncut.graph.kernels import pair_arcs
from knncut.graph.mistakes import refuse_distances_as_graph
from knncut.points.table import MAX_ROWS, type_name
from knncut.runtime.checks import check_memory, warn

# Two directions of an edge that differ by less than this share differ by rounding alone.
_ROUNDING = 1e-6
_BYTES_PER_VERTEX = 200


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


def read_graph(
    source: Any, nodes: Iterable[Hashable] | None
) -> tuple[sparse.csr_array, tuple[Hashable, ...] | None]:
    """Return a tidy matrix of weights, and the node names: `nodes`, or else the source's own."""
    if is_from("networkx", source):
        source = from_networkx(source)
    elif is_from("igraph", source):
        source = from_igraph(source)
    if isinstance(source, EdgeList):
        edges, own_names = _from_edge_list(source), source.names
    else:
        own_names = _shared_labels(source)
        edges = _from_matrix(source if own_names is None else source[own_names])
    nodes = own_names if nodes is None else nodes
    names = None if nodes is None else check_names(nodes, edges.shape[0])
    if not is_tidy(edges):
        edges = _symmetrized(_checked_edges(edges.tocoo(copy=False), names))
    if (peak := float(edges.data.max(initial=0))) * edges.nnz * edges.shape[0] == np.inf:
        raise ValueError(f"Sums of edge weights as large as {peak:g} overflow. Scale them down.")
    return edges, names


def as_matrix(source: Any, kind: str) -> Any:
    """A dense or sparse matrix of real numbers, without a copy. `kind` names it in errors."""
    if not (
        sparse.issparse(source) or hasattr(source, "__array__") or type(source) in (list, tuple)
    ):
        raise TypeError(f"Expected a matrix of {kind}; got {type_name(source)}.")
    matrix = source if sparse.issparse(source) else np.asarray(source)
    if matrix.ndim != 2:
        raise ValueError(f"Expected a matrix of {kind}; got shape {matrix.shape}.")
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"A matrix of {kind} must hold real numbers; got {matrix.dtype}.")
    return matrix


def _shared_labels(frame: Any) -> list[Hashable] | None:
    """The index of a pandas frame whose columns have the same labels, in whatever order."""
    if not (hasattr(frame, "columns") and hasattr(frame, "index")):
        return None
    labels = check_names(frame.columns, len(frame.columns))
    return list(frame.index) if Counter(frame.index) == Counter(labels) else None


def _from_matrix(source: Any) -> sparse.csr_array:
    """A copy, with sorted rows and the narrowest indices."""
    matrix = as_matrix(source, "weights")
    if (shape := matrix.shape)[0] != shape[1]:
        raise ValueError(
            f"An adjacency matrix must be square; got shape {shape}. For points, use knn_graph; "
            "for a list of edges, Graph.from_edges; for two kinds of node, Graph.from_bipartite."
        )
    _check_size(n_vertices := matrix.shape[0])
    if not sparse.issparse(matrix):
        refuse_distances_as_graph(matrix)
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


def _checked_edges(entries: sparse.coo_array, names: Sequence[Any] | None) -> sparse.csr_array:
    """The entries without loops and zeros."""
    rows, columns = entries.coords
    is_edge = (rows != columns) & (entries.data != 0)
    bad = np.flatnonzero(is_edge & ~(np.isfinite(entries.data) & (entries.data > 0)))
    if len(bad):
        ends = _named((rows[bad[0]], columns[bad[0]]), names)
        raise ValueError(
            f"Edge weights must be finite and not negative, but entry {ends!r} is "
            f"{entries.data[bad[0]]} ({len(bad):,} such entries)."
        )
    kept = entries.data[is_edge], (rows[is_edge], columns[is_edge])
    return sparse.csr_array(kept, shape=entries.shape)


def _named(ends: Iterable[Any], names: Sequence[Any] | None) -> tuple[Any, ...]:
    return tuple(int(end) if names is None else names[end] for end in ends)


def _from_edge_list(listed: EdgeList) -> sparse.csr_array:
    _check_size(listed.n_vertices)
    weights = listed.weights
    if not (isinstance(weights, np.ndarray) and weights.dtype.kind in "biuf"):
        weights = np.empty(len(weights))
        for edge, weight in enumerate(listed.weights):
            try:
                weights[edge] = float(weight)
            except (TypeError, ValueError):
                raise ValueError(
                    f"The weight of edge {_named(listed.ends[edge], listed.names)!r} is "
                    f"{weight!r}, which is not a number."
                ) from None
    entries = sparse.coo_array((weights, listed.ends.T), (listed.n_vertices,) * 2, dtype=float)
    edges = _checked_edges(entries, listed.names)
    return _symmetrized(edges) if listed.is_directed else edges + edges.T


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
