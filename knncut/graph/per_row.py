"""Carries labels and functions from the user's rows to the graph's canonical vertices."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from knncut.graph.graph import Graph
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.checks import warn

UNLABELED = -1


def _one_per_row(graph: Graph, values: Any, name: str) -> Array:
    if isinstance(values, Mapping):
        try:
            values = [values[node] for node in graph.nodes or range(graph.n_rows)]
        except KeyError as missing:
            raise ValueError(f"{name} has no entry for node {missing}.") from None
    array = np.asarray(values)
    if array.shape != (graph.n_rows,):
        raise ValueError(
            f"{name} must have one entry for each of the {graph.n_rows:,} rows; "
            f"got shape {array.shape}."
        )
    # NumPy would turn the -1 in ["a", -1] into text.
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def vertex_function(graph: Graph, u: Any) -> Floats:
    """The value of u at each canonical vertex."""
    values = _one_per_row(graph, u, "u")
    if values.dtype.kind not in "biuf":
        raise TypeError(f"u must hold real numbers; got {values.dtype}.")
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        raise ValueError(f"u must be finite, but it is {values[row]} at row {row}.")
    vertex_of_row = graph.canonical.vertex_of_row
    on_vertices = np.empty(graph.n_vertices)
    on_vertices[vertex_of_row] = values
    if not np.allclose(on_vertices[vertex_of_row], values, rtol=1e-9, atol=0):
        row = np.abs(on_vertices[vertex_of_row] - values).argmax()
        raise ValueError(
            f"u differs between row {row} and a copy of that row. Copies are one vertex, so they "
            "must share a value."
        )
    return on_vertices


def vertex_labels(graph: Graph, labels: Any, name: str = "labels") -> Integers:
    """Each canonical vertex's cluster, numbered from 0 by first vertex; -1 stays -1."""
    codes = _encode(_one_per_row(graph, labels, name), name)
    vertex_of_row = graph.canonical.vertex_of_row
    on_vertices = np.empty(graph.n_vertices, dtype=np.int32)
    on_vertices[vertex_of_row] = codes
    if (on_vertices[vertex_of_row] != codes).any():
        votes, counts = np.unique([vertex_of_row, codes], axis=1, return_counts=True)
        ranked = votes[:, np.lexsort((-counts, votes[0]))]
        on_vertices[:] = ranked[1, np.unique(ranked[0], return_index=True)[1]]
        warn(
            f"{name} differs between copies of the same row. Copies are one vertex, so "
            f"{np.sum(on_vertices[vertex_of_row] != codes):,} rows now have the label that most "
            "of their copies have."
        )
    return renumber(on_vertices)


def renumber(labels: Integers) -> Integers:
    """Number the clusters from 0 in the order of their first vertices; -1 stays -1."""
    first_vertex = np.full(labels.max() + 2, len(labels))
    np.minimum.at(first_vertex, labels, np.arange(len(labels)))
    number = np.append(first_vertex[:-1].argsort().argsort(), UNLABELED)
    return number.astype(np.int32)[labels]


def _encode(labels: Array, name: str) -> Integers:
    if labels.dtype.kind not in "biu":
        for row, label in enumerate(labels.tolist()):
            # NaN, and pandas' NA, are the values that do not equal themselves.
            if label is None or str(label == label) != "True":
                raise ValueError(f"{name} is missing at row {row}. Use -1 to leave a row out.")
    labeled = labels != UNLABELED
    codes = np.full(len(labels), UNLABELED, dtype=np.int32)
    known = labels[labeled].astype(str) if labels.dtype == object else labels[labeled]
    codes[labeled] = np.unique(known, return_inverse=True)[1]
    return codes
