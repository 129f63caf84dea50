"""Measures of how evenly points fill the unit cube."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.utils import check_array

from regression.checks import check_readable
from regression.threads import usable_cores

_DISCREPANCY_CELLS = 1 << 22
_MESH_NORM_GAP = 1e-6
_MAX_HALVINGS = 400


class Bounds(NamedTuple):
    """An interval that holds the true value. Its ends are equal where the value is exact."""

    lower: float
    upper: float


def star_discrepancy(points: ArrayLike) -> Bounds:
    """Bound the largest gap between a box [0, x)'s volume and its share of the points.

    The result is exact in one dimension, and for n points in m dimensions while n^m is under four
    million. Beyond, it comes from a grid, and the bounds are at most about m / 2^(22/m) apart.

    Parameters
    ----------
    points : array-like of shape (n_samples, n_features), in [0, 1]

    Returns
    -------
    Bounds
        `lower` and `upper`, between which the true value lies.

    Examples
    --------
    >>> star_discrepancy([[0.25], [0.75]])
    Bounds(lower=0.25, upper=0.25)
    """
    cube = _check_in_cube(points)
    n_points, n_features = cube.shape
    midpoints = (np.arange(n_points)[:, None] + 0.5) / n_points
    marginal = float(np.abs(np.sort(cube, axis=0) - midpoints).max() + 0.5 / n_points)
    side = int(_DISCREPANCY_CELLS ** (1 / n_features)) - 1
    if n_features == 1 or side < 2:
        return Bounds(marginal, marginal if n_features == 1 else 1.0)

    # On few points the grid's lines go through them, and the worst box has its corner on the grid.
    is_exact = n_points < side
    lines = [np.r_[0, np.sort(x), 1] if is_exact else np.linspace(0, 1, side + 1) for x in cube.T]
    # Entry i of `share` and of `volume` belongs to the box with its far corner at line i.
    corners = [np.searchsorted(own[:-1], x, "right") for own, x in zip(lines, cube.T, strict=True)]
    volume = reduce(np.multiply.outer, lines)
    share = np.bincount(np.ravel_multi_index(corners, volume.shape), minlength=volume.size)
    share = reduce(np.cumsum, range(n_features), share.reshape(volume.shape) / n_points)
    inner, outer = (slice(-1),) * n_features, (slice(1, None),) * n_features
    lower = max(marginal, np.abs(share - volume).max())
    upper = max(lower, (share[outer] - volume[inner]).max())
    if is_exact:
        return Bounds(float(upper), float(upper))
    upper = max(upper, (volume[outer] - share[inner]).max())
    return Bounds(float(lower), float(upper))


def mesh_norm(points: ArrayLike) -> Bounds:
    """Bound the radius of the largest empty ball on the unit torus.

    The result is exact in one dimension. Beyond, branch and bound narrows it to one part in a
    million, or as far as a budget linear in the number of points allows.

    Parameters
    ----------
    points : array-like of shape (n_samples, n_features), in [0, 1]

    Returns
    -------
    Bounds
        `lower` and `upper`, between which the true value lies.

    Examples
    --------
    >>> mesh_norm([[0.25], [0.5]])
    Bounds(lower=0.375, upper=0.375)
    """
    torus = _check_in_cube(points) % 1
    n_points, n_features = torus.shape
    if n_features == 1:
        ordered = np.sort(torus[:, 0])
        radius = float(np.diff(ordered, append=ordered[0] + 1).max() / 2)
        return Bounds(radius, radius)

    tree = KDTree(torus, boxsize=1, balanced_tree=False)
    centres, half_sides = np.full((1, n_features), 0.5), np.full(n_features, 0.5)
    lower, budget = 0.0, 200_000 + 16 * n_points
    for halving in range(_MAX_HALVINGS):
        distances = _nearest(tree, centres)
        reach = np.linalg.norm(half_sides)
        lower, upper = max(lower, distances.max()), distances.max() + reach
        centres = centres[distances + reach >= lower]
        budget -= 2 * len(centres)
        if upper - lower <= _MESH_NORM_GAP * lower or budget < 0:
            break
        axis = halving % n_features
        half_sides[axis] /= 2
        step = half_sides * (np.arange(n_features) == axis)
        centres = np.concatenate([centres - step, centres + step])
    return Bounds(float(lower), float(max(lower, upper)))


def fill_distance(points: ArrayLike, probes: ArrayLike) -> float:
    """Return the computational fill distance: how far the farthest probe is from every point.

    Parameters
    ----------
    points : array-like of shape (n_samples, n_features)
    probes : array-like of shape (n_probes, n_features)
        A second, independent sample of the same distribution. Distances are Euclidean.

    Returns
    -------
    float

    Examples
    --------
    >>> fill_distance([[0.0, 0.0], [1.0, 0.0]], [[0.25, 0.0], [1.0, 0.5]])
    0.5
    """
    check_readable(points=points, probes=probes)
    sample = check_array(points, input_name="points")
    queries = check_array(probes, input_name="probes")
    if sample.shape[1] != queries.shape[1]:
        raise ValueError(f"points have {sample.shape[1]} features, but probes {queries.shape[1]}.")
    tree = KDTree(sample, balanced_tree=False, compact_nodes=False)
    least = _nearest(tree, queries[:: 1 + len(queries) // 256]).max()
    # A search that stops at the first leaf bounds each distance from above, which rules out most.
    open_cases = queries[_nearest(tree, queries, eps=1e9) >= least]
    return float(_nearest(tree, open_cases).max(initial=least))


def _nearest(tree: KDTree, queries: np.ndarray, eps: float = 0) -> np.ndarray:
    return tree.query(queries, eps=eps, workers=usable_cores() if len(queries) > 4096 else 1)[0]


def _check_in_cube(points: ArrayLike) -> np.ndarray:
    check_readable(points=points)
    cube = check_array(points, dtype=np.float64, input_name="points")
    if cube.min() < 0 or cube.max() > 1:
        raise ValueError(f"points must lie in [0, 1], but span [{cube.min()}, {cube.max()}].")
    return cube
