"""The loops behind a sweep over level sets."""

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel


@kernel
def cut_prefixes(
    indptr: Integers,
    indices: Integers,
    edge_weight: Floats,
    order: Integers,
    rank: Integers,
    cuts: Floats,
) -> None:
    """Set cuts[j] to the weight that leaves order[: j + 1].

    The sum carries its rounding error along, or heavy edges that enter and leave it would wipe
    out a light cut.
    """
    total = error = 0.0
    for position in range(len(cuts)):
        vertex = order[position]
        for arc in range(indptr[vertex], indptr[vertex + 1]):
            change = edge_weight[arc] * (2 * (rank[indices[arc]] > position) - 1)
            rounded = total + change
            absorbed = rounded - total
            error += (total - (rounded - absorbed)) + (change - absorbed)
            total = rounded
        cuts[position] = max(total + error, 0.0)
