"""How firmly each row belongs to its cluster."""

import numpy as np
from scipy import sparse

from knncut.cuts.result import Cut
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Floats

_STEPS = 3


def confidence(cut: Cut) -> Floats:
    """The chance that a short random walk from each row never leaves its cluster.

    It is 0 on fragments, which were placed by distance or not at all.
    """
    edges, vertex_of_row = cut.graph.canonical.edges, cut.graph.canonical.vertex_of_row
    labels = np.empty(edges.shape[0], dtype=np.int32)
    labels[vertex_of_row] = np.where(cut.fragments, UNLABELED, cut.labels)
    is_inner = np.repeat(labels, np.diff(edges.indptr)) == labels[edges.indices]
    inner = sparse.csr_array((edges.data * is_inner, edges.indices, edges.indptr), edges.shape)
    degree = edges @ np.ones(len(labels))
    staying = (labels != UNLABELED).astype(np.float64)
    for _ in range(_STEPS):
        np.divide(inner @ staying, degree, out=staying, where=degree > 0)
    return staying[vertex_of_row]
