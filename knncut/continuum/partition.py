"""The continuum Cheeger problem."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from knncut.continuum.grid import Grid
from knncut.continuum.phase import PhaseField
from knncut.continuum.variation import check_power, weighted_tv
from knncut.datasets.distribution import Field
from knncut.datasets.region import Region
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import check_count

# With these settings, the tests hold the value within 1% on shapes whose best cut is known.
_DEFAULT_RESOLUTION = {2: 128, 3: 40}
_SEARCH_RESOLUTION = {2: 48, 3: 20}
_MIN_RESOLUTION = 20
_MIN_MASS = 1e-4
_SEARCH_STEPS, _SEARCH_TOLERANCE = 30, 0.02
_STEPS, _TOLERANCE = 150, 1e-4
_CANDIDATE_MARGIN = 1.15
_MAX_CANDIDATES = 3
_SAME_SET = 0.1  # sets that differ by less than this share of their mass count as one


@dataclass(frozen=True)
class ContinuumCut:
    """A set A that minimises perimeter / min(ν(A), 1 - ν(A)).

    Attributes
    ----------
    value : float
        The ratio. Times `limit_factor`, it is the limit of the scaled Cheeger value of the graph.
    perimeter : float
        TV(1_A; ρ^power).
    mass : float
        ν(A), at most 1/2.
    power : float
    region : Region
    """

    value: float
    perimeter: float
    mass: float
    power: float
    region: Region
    _distance: Field = field(repr=False)

    def level(self, X: Any) -> Floats:
        """A function that is positive in A; near A's edge, it is the signed distance to it."""
        return self._distance(self.region.check_points(X))

    def contains(self, X: Any) -> Flags:
        """Which of the domain's points, of shape (n, dim), lie in A."""
        return self.level(X) > 0


def cheeger(
    region: Region, power: float | None = None, *, resolution: int | None = None
) -> ContinuumCut:
    """Minimise TV(1_A; ρ^power) / min(ν(A), 1 - ν(A)) over the subsets A of a region.

    It descends from many starts on a coarse grid and refines the best on finer ones. The value
    is measured on the set that is returned, so it bounds the minimum from above, up to the error
    of `weighted_tv`. The search can miss detail that is only a few cells wide.

    Parameters
    ----------
    region : Region
        The domain and its density ρ, in 2 or 3 dimensions; see `knncut.datasets`.
    power : float, optional
        By default 1 - 1/d, the limit of k-NN graphs. ε-graphs have 2.
    resolution : int, optional
        About resolution^d cells cover the domain. The default is 128 in 2-D and 40 in 3-D.

    Returns
    -------
    ContinuumCut
        The best set found, with its ratio, perimeter and mass.

    References
    ----------
    N. García Trillos, "Variational limits of k-NN graph-based functionals on data clouds",
    Theorem 2.6.

    Examples
    --------
    >>> import knncut
    >>> cut = knncut.continuum.cheeger(knncut.datasets.ramp(2, contrast=0), 0, resolution=32)
    >>> round(cut.value, 1), round(cut.mass, 2)
    (2.0, 0.5)
    """
    power = check_power(region, power)
    if not isinstance(region, Region) or region.dim not in _DEFAULT_RESOLUTION:
        raise ValueError(f"cheeger needs a Region of 2 or 3 dimensions; got {region!r}.")
    finest = _DEFAULT_RESOLUTION[region.dim] if resolution is None else resolution
    if check_count("resolution", finest) < _MIN_RESOLUTION:
        raise ValueError(f"resolution must be at least {_MIN_RESOLUTION}; got {finest}.")
    points, masses = region.quadrature()
    side = region.volume ** (1 / region.dim)
    coarsest = min(finest, _SEARCH_RESOLUTION[region.dim])
    resolutions = np.geomspace(finest, coarsest, 1 + int(np.ceil(np.log2(finest / coarsest))))
    grids = [Grid(region, power, side / cells) for cells in resolutions]

    with single_threaded_blas():
        extended = _solve(grids[::-1])
    mass = float(masses @ (grids[0].interpolate(extended, points) > 0))
    if mass > 0.5:
        extended, mass = -extended, 1 - mass
    _check_resolved(mass)
    distance = partial(grids[0].interpolate, extended)
    perimeter = weighted_tv(region, lambda X: distance(X) > 0, power)
    return ContinuumCut(perimeter / mass, perimeter, mass, power, region, distance)


def _solve(grids: list[Grid]) -> Floats:
    """The best set's signed distance, on all the nodes of the last and finest grid."""
    problem = PhaseField(grids[0])
    starts = _distinct(grids[0], problem.starts())
    _check_resolved(grids[0].smaller_side(starts[0] > 0))
    found = [problem.relax(start, _SEARCH_STEPS, _SEARCH_TOLERANCE) for start in starts]
    for grid in grids:
        coarse, problem = problem.grid, PhaseField(grid)
        candidates = [coarse.extend(distance) for distance in _candidates(coarse, found)]
        starts = [coarse.interpolate(candidate, grid.nodes) for candidate in candidates]
        found = [problem.relax(start, _STEPS, _TOLERANCE) for start in starts]
    return grids[-1].extend(_candidates(grids[-1], found)[0])


def _candidates(grid: Grid, found: list[tuple[float, Floats]]) -> list[Floats]:
    """The best set, and the few different ones that could overtake it on a finer grid."""
    found = sorted(found, key=lambda result: result[0])
    close = [distance for ratio, distance in found if ratio <= _CANDIDATE_MARGIN * found[0][0]]
    return _distinct(grid, close)[:_MAX_CANDIDATES]


def _distinct(grid: Grid, sets: list[Floats]) -> list[Floats]:
    """The sets without those that nearly repeat an earlier one, or its complement."""
    kept: list[Floats] = []
    for distance in sets:
        slack = _SAME_SET * grid.smaller_side(distance > 0)
        if all(grid.smaller_side((distance > 0) != (other > 0)) > slack for other in kept):
            kept.append(distance)
    return kept


def _check_resolved(mass: float) -> None:
    if mass < _MIN_MASS:
        raise ValueError(
            f"The best set shrinks to a mass of {mass:.1g}, which the grid cannot resolve. That "
            "happens where the density falls nearly to 0: leave that part out of the region."
        )
