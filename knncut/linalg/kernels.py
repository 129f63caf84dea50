"""Passes over a graph for a block of functions (see `lanes`).

A number for each function of a block is passed as a block of one row.
"""

from typing import NamedTuple

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.runtime.lanes import load, store


class Grid(NamedTuple):
    """L + diag(absorption) as CSR. Its floats are shared, or have a lane for each function."""

    indptr: Integers
    indices: Integers
    weight: Floats
    absorption: Floats
    inverse_diagonal: Floats


@inlined
def _image_at(grid: Grid, u: Floats, vertex: int) -> float:
    """Differences come first, so that a heavy edge does not drown the light ones."""
    own = load(u, vertex)
    total = load(grid.absorption, vertex) * own
    for arc in range(grid.indptr[vertex], grid.indptr[vertex + 1]):
        total += load(grid.weight, arc) * (own - load(u, grid.indices[arc]))
    return total


@kernel
def multiply(grid: Grid, u: Floats, image: Floats) -> None:
    """Set image = grid u."""
    for vertex in range(len(u)):
        store(image, vertex, _image_at(grid, u, vertex))


@kernel
def invert_diagonal(grid: Grid) -> None:
    """Fill in the grid's `inverse_diagonal`."""
    for vertex in range(len(grid.absorption)):
        total = load(grid.absorption, vertex)
        for arc in range(grid.indptr[vertex], grid.indptr[vertex + 1]):
            total += load(grid.weight, arc)
        store(grid.inverse_diagonal, vertex, 1.0 / total)


@kernel
def relax(grid: Grid, source: Floats, u: Floats, backward: bool) -> None:
    """One Gauss-Seidel pass on grid u = source."""
    for step in range(len(u)):
        vertex = len(u) - 1 - step if backward else step
        residual = load(source, vertex) - _image_at(grid, u, vertex)
        store(u, vertex, load(u, vertex) + residual * load(grid.inverse_diagonal, vertex))


@kernel
def gather_residual(grid: Grid, source: Floats, u: Floats, group: Integers, coarse: Floats) -> None:
    """Add source - grid u to the row of `coarse` for each vertex's group."""
    for vertex in range(len(u)):
        residual = load(source, vertex) - _image_at(grid, u, vertex)
        store(coarse, group[vertex], load(coarse, group[vertex]) + residual)


@kernel
def clenshaw_step(
    grid: Grid, coefficient: float, source: Floats, last: Floats, share: float, older: Floats
) -> None:
    """Set older = coefficient source + share grid last - older."""
    for vertex in range(len(source)):
        own = coefficient * load(source, vertex) - load(older, vertex)
        store(older, vertex, own + share * _image_at(grid, last, vertex))


@kernel
def add_scaled(base: Floats, factors: Floats, block: Floats, total: Floats) -> None:
    """Set total = base + factors block."""
    factor = load(factors, 0)
    for row in range(len(block)):
        store(total, row, load(base, row) + factor * load(block, row))


@kernel
def add_dots(first: Floats, second: Floats, dots: Floats) -> None:
    """Add each function's dot product to `dots`."""
    total = load(dots, 0)
    for row in range(len(first)):
        total += load(first, row) * load(second, row)
    store(dots, 0, total)


@kernel
def add_gathered(source: Floats, factor: float, rows: Integers, total: Floats) -> None:
    """total += factor source[rows]."""
    for index in range(len(rows)):
        store(total, index, load(total, index) + factor * load(source, rows[index]))


@kernel
def add_scattered(source: Floats, rows: Integers, total: Floats) -> None:
    """total[rows] += source, where rows may repeat."""
    for index in range(len(rows)):
        store(total, rows[index], load(total, rows[index]) + load(source, index))
