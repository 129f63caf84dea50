"""The TL¹ distance, which compares functions that live on different sets of points."""

import warnings
from typing import Any

import numpy as np

from knncut.points.metrics import check_period
from knncut.points.table import check_table
from knncut.runtime.arrays import Floats
from knncut.runtime.checks import check_memory, check_number
from knncut.runtime.workers import blocks

MAX_PAIRS = 10**8

_MAX_PIVOTS = 10**9
_BYTES_PER_PAIR = 42
_ROUNDING = 1e-14


def tl1_distance(
    X: Any,
    u: Any,
    Y: Any,
    v: Any,
    *,
    x_mass: Any = None,
    y_mass: Any = None,
    period: Any = None,
    cell: float | None = None,
) -> float:
    """The least mean of |x - y| + |u(x) - v(y)| over all ways to move X's mass onto Y's.

    It needs POT: `pip install POT`. For a function in the continuum, take Y and
    `y_mass` from `Distribution.quadrature`.

    Parameters
    ----------
    X, Y : arrays of shape (n, n_columns) and (m, n_columns)
    u, v : arrays of shape (n,) and (m,)
        The functions' values, or booleans for sets.
    x_mass, y_mass : arrays of shape (n,) and (m,), optional
        The points' masses, each scaled to sum to 1. Equal by default.
    period : float or array of shape (n_columns,), optional
        Measure |x - y| in a periodic box, as in `knn_graph`.
    cell : float, optional
        First merge the points that share a grid cell of this side, in both place and value. That
        makes large samples quick, and moves the result by at most cell × (√n_columns + 1). By
        default the result is exact, and n × m can be at most 10^8.

    Returns
    -------
    float

    References
    ----------
    N. García Trillos, "Variational limits of k-NN graph-based functionals on data clouds", which
    states its limits in this distance.

    Examples
    --------
    >>> from knncut import continuum
    >>> continuum.tl1_distance([[0.0], [1.0]], [0, 1], [[0.25], [1.25]], [0, 2])
    0.75
    """
    first, first_mass = _lift(X, u, x_mass, "X", "u", "x_mass")
    second, second_mass = _lift(Y, v, y_mass, "Y", "v", "y_mass")
    n_columns = first.shape[1] - 1
    if second.shape[1] != first.shape[1]:
        raise ValueError(f"X has {n_columns} columns, but Y has {second.shape[1] - 1}.")
    periods = check_period(np.inf if period is None else period, n_columns)
    sites, surplus = np.vstack([first, second]), np.append(first_mass, -second_mass)
    if cell is not None:
        sites, surplus = _merge(sites, surplus, cell)
    gives, takes = surplus > 0, surplus < 0
    if min(surplus[gives].sum(), -surplus[takes].sum()) < _ROUNDING:
        return 0.0
    n_pairs = int(gives.sum()) * int(takes.sum())
    job = f"Moving {gives.sum():,} points onto {takes.sum():,}"
    remedy = f"Pass a {'larger ' if cell else ''}cell, to merge near points."
    if n_pairs > MAX_PAIRS:
        raise ValueError(f"{job} makes over {MAX_PAIRS:,} pairs. {remedy}")
    check_memory(n_pairs * _BYTES_PER_PAIR, job, remedy)
    return _least_cost(surplus[gives], -surplus[takes], _costs(sites[gives], sites[takes], periods))


def _lift(X: Any, u: Any, mass: Any, *names: str) -> tuple[Floats, Floats]:
    """The points with their values as a last column, and their masses."""
    points = np.asarray(check_table(X).rows, dtype=np.float64)
    values = np.asarray(u, dtype=np.float64)
    masses = np.ones(len(points)) if mass is None else np.asarray(mass, dtype=np.float64)
    for name, array in zip(names[1:], (values, masses), strict=True):
        if array.shape != (len(points),) or not np.isfinite(array).all():
            raise ValueError(
                f"{name} must hold a finite number for each of the {len(points):,} rows of "
                f"{names[0]}."
            )
    if masses.min() < 0 or not masses.any():
        raise ValueError(f"{names[2]} must not be negative, nor 0 everywhere.")
    return np.column_stack([points, values])[masses > 0], masses[masses > 0] / masses.sum()


def _merge(sites: Floats, surplus: Floats, cell: float) -> tuple[Floats, Floats]:
    """Pool each cell's points at their centre of mass.

    The cost is a metric, so only the difference between the two masses in a cell has to move.
    """
    cells = np.floor((sites - sites.min(axis=0)) / check_number("cell", cell))
    order = np.lexsort(cells.T)
    starts = np.flatnonzero(np.append(True, np.diff(cells[order], axis=0).any(axis=1)))
    sites, surplus = sites[order], surplus[order]
    mass = np.abs(surplus)[:, None]
    centres = np.add.reduceat(mass * sites, starts) / np.add.reduceat(mass, starts)
    return centres, np.add.reduceat(surplus, starts)


def _costs(sources: Floats, targets: Floats, periods: Floats) -> Floats:
    costs = np.zeros((len(sources), len(targets)))
    for part in blocks(len(sources), 1 + 2**15 // len(targets)):
        for axis, period in enumerate(periods):
            steps = np.subtract.outer(sources[part, axis], targets[:, axis])
            if period < np.inf:
                steps -= period * np.rint(steps / period)
            costs[part] += steps**2
        costs[part] = np.sqrt(costs[part]) + abs(sources[part, -1:] - targets[:, -1])
    return costs


def _least_cost(supply: Floats, demand: Floats, costs: Floats) -> float:
    try:
        # POT 0.9.7 has a docstring that Python warns of, which `-W error` would make fatal.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*invalid escape sequence")
            import ot
    except ImportError as error:
        raise ImportError("tl1_distance needs POT: pip install POT") from error

    # The simplex method's tolerances are absolute, so it is given masses and costs near 1.
    moved, unit = supply.sum(), costs.max() or 1.0
    costs /= unit
    cost, log = ot.emd2(
        supply / moved, demand / demand.sum(), costs, numItermax=_MAX_PIVOTS, log=True
    )
    if log["warning"]:
        raise RuntimeError(f"Optimal transport failed: {log['warning']}")
    return float(cost * moved * unit)
