from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from regression import fill_distance, mesh_norm, star_discrepancy


def exhaustive_discrepancy(points):
    corners = np.array(list(product(*[np.r_[column, 1] for column in points.T])))[:, None]
    volume = corners.prod(axis=2)[:, 0]
    inside, touching = (points < corners).all(2).mean(1), (points <= corners).all(2).mean(1)
    return max((volume - inside).max(), (touching - volume).max())


@pytest.mark.parametrize(("m", "gap"), [(1, 0), (2, 0.001), (3, 0.02), (4, 0.1)])
@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("copies", [1, 200])
def test_discrepancy_bounds_hold(rng, m, gap, decimals, copies):
    points = (0.9 * rng.random((12, m))).round(decimals)
    lower, upper = star_discrepancy(points.repeat(copies, axis=0))
    assert lower - 1e-12 <= exhaustive_discrepancy(points) <= upper + 1e-12
    assert upper - lower <= (gap if copies > 1 else 0)


def test_discrepancy_of_independent_points_falls_as_a_square_root(rng):
    assert 0.4 < star_discrepancy(rng.random((250_000, 1))).upper * 500 < 2


def test_discrepancy_in_many_dimensions_keeps_the_marginal_bound():
    assert star_discrepancy(np.full((1, 40), 0.25)) == (0.75, 1)


@pytest.mark.parametrize("m", [1, 2, 3])
def test_mesh_norm_of_a_shifted_lattice(rng, m):
    lattice = (np.array(list(product(range(4), repeat=m))) + rng.random(m)) / 4
    lower, upper = mesh_norm(lattice)
    assert lower - 1e-12 <= np.sqrt(m) / 8 <= upper + 1e-12
    assert upper - lower < 1e-6


def test_mesh_norm_matches_a_dense_search_round_the_torus(rng):
    points = 0.6 * rng.random((15, 2))
    offsets = np.abs(np.array(list(product(np.arange(200) / 200, repeat=2)))[:, None] - points)
    searched = np.linalg.norm(np.minimum(offsets, 1 - offsets), axis=2).min(axis=1).max()
    assert searched <= mesh_norm(points).upper <= searched + 0.004


def test_fill_distance(rng):
    points, probes = rng.normal(size=(2, 50, 3))
    assert fill_distance(points, probes) == pytest.approx(cdist(probes, points).min(1).max())
    with pytest.raises(ValueError, match="3 features"):
        fill_distance(points, probes[:, :2])


@pytest.mark.parametrize("measure", [star_discrepancy, mesh_norm])
def test_points_must_be_in_the_cube(measure):
    with pytest.raises(ValueError, match="must lie in"):
        measure([[0.5], [1.5]])
