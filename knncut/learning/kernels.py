"""The recurrence that applies a polynomial of the Laplacian to several vectors at once."""

from knncut.runtime.arrays import Floats
from knncut.runtime.compiler import kernel
from knncut.solvers.multilevel.kernels.model import Level

# Vectors go four at a time: their sums stay in registers, and each edge is read once for all.
LANES = 4


@kernel
def clenshaw_step(
    level: Level, scale: float, coefficient: float, source: Floats, last: Floats, older: Floats
) -> None:
    """Set older = coefficient source + (scale L - 2) last - older, on arrays of LANES columns."""
    for vertex in range(len(source)):
        first = second = third = fourth = 0.0
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other, weight = level.indices[arc], level.edge_weight[arc]
            first += weight * last[other, 0]
            second += weight * last[other, 1]
            third += weight * last[other, 2]
            fourth += weight * last[other, 3]
        diagonal = scale * level.degree[vertex] - 2
        for lane, around in enumerate((first, second, third, fourth)):
            own = coefficient * source[vertex, lane] + diagonal * last[vertex, lane]
            older[vertex, lane] = own - scale * around - older[vertex, lane]
