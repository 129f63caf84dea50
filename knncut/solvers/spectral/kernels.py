"""The Laplacian L of a level, a polynomial in it, and the parts of a multigrid cycle."""

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel, subroutine
from knncut.solvers.multilevel.kernels.model import Level

# This many vectors share a pass over the edges, and their sums fit in registers.
PANEL = 4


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


@subroutine
def _recur(level: Level, scale: float, shift: float, keep: float, u: Floats, out: Floats) -> None:
    """Set out = scale M⁻¹ L u - shift u - keep out, for PANEL columns."""
    for vertex in range(len(u)):
        first = second = third = fourth = 0.0
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            weight, other = level.edge_weight[arc], level.indices[arc]
            first, second = first + weight * u[other, 0], second + weight * u[other, 1]
            third, fourth = third + weight * u[other, 2], fourth + weight * u[other, 3]
        factor = scale / level.mass[vertex]
        own = factor * level.degree[vertex] - shift
        for column, pull in enumerate((first, second, third, fourth)):
            old = keep * out[vertex, column]
            out[vertex, column] = own * u[vertex, column] - factor * pull - old


@kernel
def filter_panel(
    level: Level, degree: int, low: float, high: float, u: Floats, image: Floats
) -> None:
    """Apply to u the Chebyshev polynomial in M⁻¹ L that is small from `low` to `high`.

    The degree is even. `image` comes as zeros, and leaves as M⁻¹ L u.
    """
    scale, shift = 4 / (high - low), 2 * (high + low) / (high - low)
    for step in range(0, degree, 2):
        share = 1.0 if step else 0.5
        _recur(level, share * scale, share * shift, 1.0, u, image)
        _recur(level, scale, shift, 1.0, image, u)
    _recur(level, 1.0, 0.0, 0.0, u, image)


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
