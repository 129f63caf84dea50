"""A graph as solvers see it."""

from dataclasses import dataclass
from typing import NamedTuple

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

    @property
    def vertex_of_row(self) -> Integers:
        """The old form of `rows.vertex_of_row`."""
        return self.rows.vertex_of_row

    @property
    def copies(self) -> Integers:
        """The old form of `rows.copies`."""
        return self.rows.copies

    @property
    def links(self) -> "_Ends | None":
        """The old form of `geometry.links`: None unless they join all the components."""
        if self.geometry is None:
            return None
        ends, n_components = _Ends(*self.geometry.links[:2]), self.component.max() + 1
        pairs = self.component[ends.first], self.component[ends.second]
        joined = sparse.csr_array((np.ones(len(ends.first)), pairs), (n_components,) * 2)
        return None if find_components(joined + joined.T).any() else ends


class _Ends(NamedTuple):
    first: Integers
    second: Integers


def find_components(edges: sparse.csr_array, labels: Integers | None = None) -> Integers:
    """The component of each vertex of a symmetric graph, or of the edges within each label."""
    component = np.full(edges.shape[0], -1, dtype=np.int32)
    queue = np.empty(len(component) + 1, dtype=np.int32)
    label_components(edges.indptr, edges.indices, component, queue, labels)
    return component
