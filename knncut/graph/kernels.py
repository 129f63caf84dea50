"""Compiled loops over a graph's edges."""

from knncut.runtime.arrays import Integers
from knncut.runtime.compiler import kernel


@kernel
def label_components(
    indptr: Integers, indices: Integers, component: Integers, queue: Integers
) -> None:
    """Number the components of a symmetric graph. `component` is all -1.

    SciPy's routine cannot assume symmetry, and takes several times as long.
    """
    n_components = 0
    for root in range(len(component)):
        if component[root] >= 0:
            continue
        component[root], queue[0] = n_components, root
        front, back = 0, 1
        while front < back:
            vertex = queue[front]
            front += 1
            for arc in range(indptr[vertex], indptr[vertex + 1]):
                other = indices[arc]
                queue[back] = other
                back += component[other] < 0
                component[other] = n_components
        n_components += 1
