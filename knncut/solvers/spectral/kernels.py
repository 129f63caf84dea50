"""The Laplacian L of a level, and the two halves of a multigrid cycle for L + shift M."""

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.solvers.multilevel.kernels.model import Level


@inlined
def _laplacian_at(level: Level, u: Floats, vertex: int) -> float:
    """Differences come first, so that a heavy edge does not drown the light ones."""
    total, own = 0.0, u[vertex]
    for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
        total += level.edge_weight[arc] * (own - u[level.indices[arc]])
    return total


@kernel
def apply_laplacian(level: Level, u: Floats, image: Floats) -> None:
    """Set image = L u."""
    for vertex in range(len(u)):
        image[vertex] = _laplacian_at(level, u, vertex)


@kernel
def relax(level: Level, shift: float, source: Floats, u: Floats, backward: bool) -> None:
    """One Gauss-Seidel pass on (L + shift M) u = source."""
    for step in range(len(u)):
        vertex = len(u) - 1 - step if backward else step
        damping = shift * level.mass[vertex]
        residual = source[vertex] - damping * u[vertex] - _laplacian_at(level, u, vertex)
        u[vertex] += residual / (level.degree[vertex] + damping)


@kernel
def gather_residual(
    level: Level, shift: float, source: Floats, u: Floats, group: Integers, coarse: Floats
) -> None:
    """Add source - (L + shift M) u to the entry of `coarse` for each vertex's group."""
    for vertex in range(len(u)):
        damping = shift * level.mass[vertex]
        coarse[group[vertex]] += (
            source[vertex] - damping * u[vertex] - _laplacian_at(level, u, vertex)
        )
