"""Weighted total variation in the continuum, by Crofton's formula.

The variation of u along a random straight path is, on average, a fixed share of its total
variation. That holds for slopes and jumps alike, needs no gradient, and favours no direction.
"""

import numpy as np

from knncut.continuum.constants import mean_projection
from knncut.datasets.distribution import (
    Distribution,
    Field,
    check_distribution,
    evaluate,
    even_draws,
    rows_where,
)
from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.checks import check_count, check_number
from knncut.runtime.workers import blocks

_COORDINATES_PER_TASK = 2**18
_MAX_TRIES_PER_PATH = 16
_BISECTIONS = 7
# Paths stop just short of the box's faces, where rounding would decide what is inside.
_MARGIN = 1e-9


def weighted_tv(
    distribution: Distribution,
    u: Field,
    power: float | None = None,
    *,
    n_paths: int = 2**14,
    n_steps: int = 64,
) -> float:
    """TV(u; ρ^power): ∫ |∇u| ρ^power for a smooth u, or the weighted perimeter of a set.

    The domain's own boundary does not count. The error is typically under 0.5%, and a few
    percent for a boundary that is a hundredth of the box. Detail finer than a step is missed.

    Parameters
    ----------
    distribution : Distribution
        The domain and its density ρ; see `knncut.datasets`.
    u : function from points of shape (n, n_columns) to n numbers, or n booleans for a set
    power : float, optional
        By default 1 - 1/d, the limit of k-NN graphs. ε-graphs have 2; 0 is plain variation.
    n_paths : int
        How many paths should meet a change in u. Up to 16 times as many are tried.
    n_steps : int
        The steps along each path, which crosses the whole box or goes round the sphere.

    Returns
    -------
    float

    Examples
    --------
    >>> from knncut import continuum, datasets
    >>> flat = datasets.torus(2, contrast=0)
    >>> round(continuum.weighted_tv(flat, lambda X: ((X - 0.5) ** 2).sum(axis=1) < 0.4**2), 1)
    2.5
    """
    power = check_power(distribution, power)
    n_paths = check_count("n_paths", n_paths)
    draws = even_draws(_MAX_TRIES_PER_PATH * n_paths, 2 * distribution.draws_per_point)
    stops = np.linspace(_MARGIN, 1 - _MARGIN, check_count("n_steps", n_steps) + 1)
    paths_per_task = 1 + _COORDINATES_PER_TASK // (len(stops) * distribution.n_columns)
    variation = np.empty(0)
    # Sobol points are evenly spread only in runs of 2^m, so the number of paths doubles until
    # enough of them have crossed a change in u.
    for count in 2 ** np.arange((n_paths - 1).bit_length(), len(draws).bit_length()):
        fresh = draws[len(variation) : count]
        tasks = blocks(len(fresh), paths_per_task)
        found = [_variation_along(distribution, u, power, fresh[task], stops) for task in tasks]
        variation = np.concatenate([variation, *found])
        if np.count_nonzero(variation) >= n_paths:
            break
    return float(distribution.space_volume * variation.mean() / mean_projection(distribution.dim))


def check_power(distribution: Distribution, power: float | None) -> float:
    """The power of the density that weights the variation; by default that of k-NN graphs."""
    check_distribution(distribution)
    if power is None:
        return 1 - 1 / distribution.dim
    return check_number("power", power, strict=False)


def _variation_along(
    distribution: Distribution, u: Field, power: float, draws: Floats, stops: Floats
) -> Floats:
    """The weighted variation of u along each path, for each unit of its length."""
    points, lengths = distribution.walk(draws, stops)
    points = points.reshape(-1, distribution.n_columns)
    inside = distribution.contains(points).reshape(len(draws), len(stops))
    values = np.zeros(inside.shape)
    values[inside] = evaluate(u, rows_where(points, inside.ravel()), "u")

    def locate(paths: Integers, progress: Floats) -> Floats:
        return distribution.walk(draws[paths], progress[:, None])[0][:, 0]

    def last_place(paths: Integers, holds: Field, start: Floats, stop: Floats) -> Floats:
        """How far from start towards stop a condition holds, by bisection."""
        for _ in range(_BISECTIONS if len(paths) else 0):
            middle = (start + stop) / 2
            still = holds(locate(paths, middle))
            start, stop = np.where(still, middle, start), np.where(still, stop, middle)
        return start

    # Each step is taken from an end that is inside, and stops at the boundary if it meets it.
    left, right = inside[:, :-1], inside[:, 1:]
    paths, steps = np.nonzero((left != right) | (np.diff(values) != 0))
    near, far = steps + ~left[paths, steps], steps + left[paths, steps]
    start, stop, before, after = stops[near], stops[far], values[paths, near], values[paths, far]
    leaves = ~inside[paths, far]
    stop[leaves] = last_place(paths[leaves], distribution.contains, start[leaves], stop[leaves])
    after[leaves] = evaluate(u, locate(paths[leaves], stop[leaves]), "u")

    paths, steps, leaves, start, stop, before, after = (
        column[before != after] for column in (paths, steps, leaves, start, stop, before, after)
    )
    if all(((ends == 0) | (ends == 1)).all() for ends in (before, after)):
        # u is a set's indicator, so bisection finds the place of each jump, and its density.
        jumps = last_place(paths, lambda X: _agrees(distribution, u, X, before), start, stop)
        places = locate(paths, jumps)
    else:
        places = distribution.walk(draws, (stops[:-1] + stops[1:]) / 2)[0][paths, steps]
        places[leaves] = locate(paths[leaves], (start + stop)[leaves] / 2)
    weights = distribution.density(places) ** power
    return np.bincount(paths, np.abs(after - before) * weights, len(draws)) / lengths


def _agrees(distribution: Distribution, u: Field, points: Floats, values: Floats) -> Flags:
    agrees = distribution.contains(points)
    agrees[agrees] = evaluate(u, points[agrees], "u") == values[agrees]
    return agrees
