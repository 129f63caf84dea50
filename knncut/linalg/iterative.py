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


class ConvergenceError(ValueError):
    """A linear system was not solved to its tolerance."""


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
    remedy: str = "Edge weights that span fewer powers of ten would help.",
) -> Floats:
    """Solve a positive definite system, or raise a `ConvergenceError` that ends with `remedy`.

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
            return solution
        add_scaled(step, _ratio(error, before), direction, direction)
        image = multiply(direction)
        stride = _ratio(error, dots(direction, image))
        add_scaled(solution, stride, direction, solution)
        add_scaled(residual, -stride, image, residual)
    raise ConvergenceError(
        f"A linear system on this graph is too ill-conditioned: {_MAX_ITERATIONS:,} steps of "
        f"conjugate gradients did not solve it. {remedy}"
    )


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 for a function that is already solved exactly."""
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)


def search_line(energy: Operator, present: Floats, decrement: Floats) -> Floats:
    """For each Newton step, a multiple of it that lowers its convex energy, or 0.

    `decrement` is the slope at the start, so on a parabola the full step gains half of it. A step
    that gains clearly more is too short, and is doubled; one that gains nothing is halved.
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
