"""The compiled step of the layout."""

from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.compiler import kernel
from knncut.runtime.rng import below, uniform

_GRAVITY = 5e-4  # keeps detached pieces in the picture
_REPULSIONS = 5


@kernel
def apply_forces(
    indptr: Integers, indices: Integers, chances: Floats, places: Array, rate: float, state: Array
) -> None:
    """Move each vertex towards one neighbour, and away from a few random vertices.

    `places` are complex numbers. `chances` is the running sum, from 0, of each edge's weight over
    its vertex's degree, by which the neighbour is drawn.
    """
    for vertex in range(len(places)):
        place, edge, stop = places[vertex], indptr[vertex], indptr[vertex + 1]
        if edge < stop:
            drawn = chances[edge] + uniform(state)
            for later in range(edge + 1, stop):
                edge += chances[later] <= drawn
            gap = places[indices[edge]] - place
            place += gap * (2 * rate / (1 + gap.real**2 + gap.imag**2))
        push = -_GRAVITY * place
        for _ in range(_REPULSIONS):
            gap = place - places[below(state, len(places))]
            squared = gap.real**2 + gap.imag**2
            push += gap * (1 / ((0.05 + squared) * (1 + squared)))
        places[vertex] = place + rate * push
