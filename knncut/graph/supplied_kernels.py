"""The compiled check of a matrix that comes from outside."""

import numpy as np

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel


@kernel
def pair_arcs(indptr: Integers, indices: Integers, weights: Floats, unpaired: Integers) -> bool:
    """Whether the rows are sorted, and each arc has a positive weight and an equal reverse.

    `unpaired` is a copy of `indptr`. Vertices come in order, so the reverse of an arc is the first
    one of its row that is not yet paired, and no transpose is needed.
    """
    n_vertices = len(indptr) - 1
    for vertex in range(n_vertices):
        previous = vertex
        for arc in range(unpaired[vertex], indptr[vertex + 1]):
            other, weight = indices[arc], weights[arc]
            if not (previous < other < n_vertices and 0 < weight < np.inf):
                return False
            back = unpaired[other]
            if back == indptr[other + 1] or indices[back] != vertex or weights[back] != weight:
                return False
            unpaired[other], previous = back + 1, other
    return True
