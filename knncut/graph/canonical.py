"""A graph as solvers see it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from knncut.graph.geometry import Geometry
from knncut.graph.kernels import label_components
from knncut.graph.rows import RowMap
from knncut.runtime.arrays import Integers

# The solver's kernels number a graph's entries, two for each edge, with 32 unsigned bits.
MAX_ENTRIES = 2**32 - 2


@dataclass(frozen=True, eq=False)
class Canonical:
    """Symmetric edges, between vertices whose order ignores the order of the rows.

    `geometry` is None for a supplied graph, which has no distances. Where the points come in clumps
    of near-copies, `clumps` is the graph that treats those as copies; its rows are these vertices.
    """

    edges: sparse.csr_array
    component: Integers
    rows: RowMap
    geometry: Geometry | None
    clumps: "Canonical | None" = None

    def __post_init__(self) -> None:
        if self.edges.nnz > MAX_ENTRIES:
            raise ValueError(f"The graph has more than the limit of {MAX_ENTRIES // 2:,} edges.")
        # Many SciPy methods would otherwise sort it in place later, and so change a seed's result.
        self.edges.sum_duplicates()


def find_components(edges: sparse.csr_array, labels: Integers | None = None) -> Integers:
    """The component of each vertex of a symmetric graph, or of the edges within each label."""
    component = np.full(edges.shape[0], -1, dtype=np.int32)
    queue = np.empty(len(component) + 1, dtype=np.int32)
    label_components(edges.indptr, edges.indices, component, queue, labels)
    return component
