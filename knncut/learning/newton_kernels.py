"""Passes over the edges for a block of functions (see `lanes`), in a step of Newton's method.

An edge's *length* is √(jump² + smoothing²). Its `diffusivity` is length^(power - 2), in any unit.
"""

from typing import NamedTuple

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import inlined, kernel
from knncut.runtime.lanes import load, store
from knncut.runtime.simd import sqrt

# Curvatures are kept within this factor of the greatest, so that the system stays definite.
MAX_CONTRAST = 1e12


class Energy(NamedTuple):
    """Σ weight length^power, with each edge once."""

    tail: Integers
    head: Integers
    weight: Floats
    power: float
    smoothing: float


@inlined
def _measure(energy: Energy, u: Floats, edge: int) -> tuple[float, float]:
    """The jump, and the squared length."""
    jump = load(u, energy.tail[edge]) - load(u, energy.head[edge])
    return jump, jump * jump + energy.smoothing**2


@kernel
def find_longest(energy: Energy, u: Floats, longest: Floats) -> None:
    """Raise `longest` to each function's greatest squared length."""
    most = load(longest, 0)
    for edge in range(len(energy.weight)):
        most = max(most, _measure(energy, u, edge)[1])
    store(longest, 0, most)


@kernel
def square_lengths(energy: Energy, u: Floats, longest: Floats, squares: Floats) -> None:
    """Set the squared lengths, as shares of `longest`."""
    scale = 1.0 / load(longest, 0)
    for edge in range(len(squares)):
        store(squares, edge, scale * _measure(energy, u, edge)[1])


@kernel
def add_energy(energy: Energy, u: Floats, diffusivity: Floats, totals: Floats) -> None:
    """Add each function's energy to its total."""
    total = load(totals, 0)
    for edge in range(len(diffusivity)):
        total += energy.weight[edge] * load(diffusivity, edge) * _measure(energy, u, edge)[1]
    store(totals, 0, total)


@kernel
def linearize(energy: Energy, u: Floats, diffusivity: Floats, dual: Floats, force: Floats) -> None:
    """Take the gradient from `force`, and replace each edge's diffusivity by its curvature."""
    power = energy.power
    for edge in range(len(diffusivity)):
        tail, head, weight = energy.tail[edge], energy.head[edge], power * energy.weight[edge]
        (jump, square), own = _measure(energy, u, edge), load(diffusivity, edge)
        store(force, tail, load(force, tail) - weight * own * jump)
        store(force, head, load(force, head) + weight * own * jump)
        if power < 2:
            bend = own * (1.0 + (power - 2) * load(dual, edge) * jump / sqrt(square))
        else:
            bend = (power - 1) * max(own, 1 / MAX_CONTRAST)
        store(diffusivity, edge, weight * bend)


@kernel
def update_dual(energy: Energy, u: Floats, step: Floats, dual: Floats) -> None:
    """Take Newton's step on `dual`, the estimate of each edge's jump / length."""
    for edge in range(len(dual)):
        (jump, square), change = _measure(energy, u, edge), _measure(energy, step, edge)[0]
        shrink = 1.0 / sqrt(square)
        estimate = shrink * (jump + (1.0 - load(dual, edge) * jump * shrink) * change)
        store(dual, edge, min(max(estimate, -1.0), 1.0))
