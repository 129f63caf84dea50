"""Conjugate gradients and a line search, for every function of a block at once."""

from collections.abc import Callable

import numpy as np

from knncut.linalg.kernels import add_dots, add_scaled, add_scattered
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import zeros

Operator = Callable[[Floats], Floats]

_MAX_ITERATIONS = 1000
_MAX_RESCALINGS = 40
_ROUNDING = 1e-14


def dots(first: Floats, second: Floats) -> Floats:
    """Each function's dot product, as a block of one row."""
    total = np.zeros((1, *first.shape[1:]))
    add_dots(first, second, total)
    return total


def sum_rows(block: Floats, group: Integers, n_groups: int) -> Floats:
    """The sum of each group's rows."""
    sums = zeros((n_groups, *block.shape[1:]))
    add_scattered(block, group, sums)
    return sums


def conjugate_gradients(
    multiply: Operator,
    precondition: Operator,
    source: Floats,
    allowance: Callable[[Floats, Floats], Floats],
) -> tuple[Floats, bool]:
    """Solve a positive definite system, and say whether that worked.

    It ends when the energy of the error is within allowance(solution, energy of the solution).
    """
    solution, direction, residual = (zeros(source.shape) for _ in range(3))
    residual += source
    error = zeros((1, *source.shape[1:]))
    for _ in range(_MAX_ITERATIONS):
        step = precondition(residual)
        before, error = error, dots(residual, step)
        energy = dots(solution, source) - dots(solution, residual)
        if np.all(abs(error) <= allowance(solution, energy)):
            return solution, True
        add_scaled(step, _ratio(error, before), direction, direction)
        image = multiply(direction)
        stride = _ratio(error, dots(direction, image))
        add_scaled(solution, stride, direction, solution)
        add_scaled(residual, -stride, image, residual)
    return solution, False


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 for a function that is already solved exactly."""
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)


def search_line(energy: Operator, present: Floats, decrement: Floats) -> Floats:
    """Strides along Newton steps that lower convex energies, or 0.

    A step starts downhill at the rate `decrement`, so on a parabola it gains half of that. Where
    it gains more, as on a high power or in a tail, it falls short.
    """
    # A step too small to show in the energy is still worth taking.
    ceiling, stride = present * (1 + _ROUNDING), np.ones(present.shape)
    value = energy(stride)
    is_lower = value <= ceiling
    factor = np.where(is_lower, 2.0, 0.5)
    searching = ~is_lower | (present - value > 0.6 * decrement + _ROUNDING * present)
    for _ in range(_MAX_RESCALINGS):
        if not searching.any():
            break
        following = energy(stride * factor)
        searching &= ~(value <= ceiling) | (following < value)
        stride, value = np.where(searching, (stride * factor, following), (stride, value))
    return np.where(value <= ceiling, stride, 0.0)
