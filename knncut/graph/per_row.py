"""Carries labels and functions from the user's rows to the graph's canonical vertices."""

from typing import Any

import numpy as np

from knncut.graph.graph import Graph
from knncut.graph.kernels import number_by_first_use
from knncut.graph.rows import is_missing
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.checks import warn

UNLABELED = -1


def vertex_function(graph: Graph, u: Any) -> Floats:
    """The value of u at each canonical vertex."""
    rows = graph.canonical.rows
    values = rows.align_numbers(u, "u")
    on_vertices = rows.to_vertices(values)
    has_copies = rows.n_vertices < rows.n_rows
    if has_copies and not np.allclose(rows.to_rows(on_vertices), values, rtol=1e-9, atol=0):
        row = np.abs(rows.to_rows(on_vertices) - values).argmax()
        raise ValueError(
            f"u differs between row {row} and a copy of that row. Copies are one vertex, so they "
            "must share a value."
        )
    return on_vertices


def vertex_labels(graph: Graph, labels: Any, name: str = "labels") -> Integers:
    """Each canonical vertex's cluster, numbered from 0 by first vertex; -1 stays -1."""
    rows = graph.canonical.rows
    codes = _encode(rows.align(labels, name), name)
    on_vertices = rows.to_vertices(codes).astype(np.int32, copy=False)
    if rows.n_vertices < rows.n_rows and (rows.to_rows(on_vertices) != codes).any():
        votes, vote_of_row = np.unique([rows.vertex_of_row, codes], axis=1, return_inverse=True)
        counts = np.bincount(vote_of_row.ravel(), rows.weights)
        ranked = votes[:, np.lexsort((-counts, votes[0]))]
        on_vertices[:] = ranked[1, np.unique(ranked[0], return_index=True)[1]]
        warn(
            f"{name} differs between copies of the same row. Copies are one vertex, so "
            f"{np.sum(rows.to_rows(on_vertices) != codes):,} rows now have the label that most "
            "of their copies have."
        )
    return renumber(on_vertices)


def renumber(labels: Integers) -> Integers:
    """Number the clusters from 0 in the order of their first vertices; -1 stays -1."""
    renumbered = labels.astype(np.int32)
    number_by_first_use(renumbered, np.full(renumbered.max() + 1, UNLABELED, dtype=np.int32))
    return renumbered


def _encode(labels: Array, name: str) -> Integers:
    """Codes from 0 to under the number of rows, in an order that ignores that of the rows."""
    if labels.dtype.kind in "iu" and labels.min() >= UNLABELED and labels.max() < len(labels):
        return labels
    values = labels.tolist()
    in_order = sorted(set(values), key=lambda label: (str(label), repr(label)))
    code_of = {label: code for code, label in enumerate(in_order)}
    if missing := set(filter(is_missing, code_of)):
        row = next(row for row, label in enumerate(values) if label in missing)
        raise ValueError(f"{name} is missing at row {row}. Use -1 to leave a row out.")
    code_of[UNLABELED] = UNLABELED
    return np.fromiter(map(code_of.get, values), np.int32, len(values))
