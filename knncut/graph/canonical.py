"""A graph as solvers see it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from knncut.graph.kernels import label_components
from knncut.neighbors.links import Links
from knncut.runtime.arrays import Integers

# The solver's kernels number a graph's entries, two for each edge, with 32 unsigned bits.
MAX_ENTRIES = 2**32 - 2


@dataclass(frozen=True)
class Canonical:
    """Symmetric edges, between vertices whose order ignores the order of the rows.

    `links` is None for a supplied graph, which has no coordinates.
    """

    edges: sparse.csr_array
    vertex_of_row: Integers
    copies: Integers
    component: Integers
    links: Links | None


def find_components(edges: sparse.csr_array) -> Integers:
    """The component of each vertex of a symmetric graph."""
    component = np.full(edges.shape[0], -1, dtype=np.int32)
    queue = np.empty(len(component) + 1, dtype=np.int32)
    label_components(edges.indptr, edges.indices, component, queue)
    return component


def canonical_graph(
    edges: sparse.csr_array, vertex_of_row: Integers, link: Callable[[Integers], Links | None]
) -> Canonical:
    """Count the copies and find the components, which `link` is then asked to join."""
    if edges.nnz > MAX_ENTRIES:
        raise ValueError(f"The graph has more than the limit of {MAX_ENTRIES // 2:,} edges.")
    # Many SciPy methods would otherwise sort it in place later, and so change a seed's result.
    edges.sum_duplicates()
    component = find_components(edges)
    return Canonical(edges, vertex_of_row, np.bincount(vertex_of_row), component, link(component))
