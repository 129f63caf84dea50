from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regression import ridge
from regression.bases import CosineCross, MaternLandmarks
from regression.rows import Rows
from regression.sample import Sampler
from regression.scaling import linear_map

STRETCHED = partial(MaternLandmarks, stretch=np.array([[1, 0.5, 0], [0, 0.2, 0.1]]))


@pytest.mark.parametrize("build", [CosineCross, MaternLandmarks, STRETCHED])
@pytest.mark.parametrize("n_sampled", [100, 12])
def test_fit_and_leave_one_out_match_plain_least_squares(rng, monkeypatch, build, n_sampled):
    monkeypatch.setattr(ridge, "_RELATIVE_RIDGES", np.array([0.01]))
    rows = Rows(rng.random((30, 3)), rng.integers(2, size=30), np.ones(30), 2)
    points, (_, y) = rows.distinct()
    coordinates, sample = points.T, Sampler(n_sampled)(rows)
    basis = build(coordinates, 20)
    to_cube = linear_map(np.array([[0.0, 1.0]] * 3))
    fit = ridge.RidgeFit(to_cube, basis, sample, sample.points.T, rows)

    features = (basis.whitening() @ basis(coordinates)).T
    strength = 0.01 * np.linalg.norm(features - features.mean(axis=0), 2) ** 2
    design = np.c_[np.ones(30), features]
    penalty = np.diag([0] + [strength] * basis.size)

    def refit(kept):
        return design @ np.linalg.solve(
            design[kept].T @ design[kept] + penalty, y[kept] @ design[kept]
        )

    assert_allclose(fit.smoother()(coordinates)[0], refit(np.arange(30)), atol=1e-5)
    left_out = [refit(np.arange(30) != i)[i] for i in range(len(sample))]
    assert_allclose(fit.held_out.scores[0], left_out, atol=1e-5)


@pytest.mark.parametrize(("n_features", "size"), [(1, 7), (2, 40), (4, 100)])
def test_the_cross_holds_the_cheapest_modes_and_splits_no_tie(rng, n_features, size):
    costs = [1] + [8 * frequency**3 for frequency in range(1, 14)]
    every = np.sort(np.prod(list(product(costs, repeat=n_features)), axis=1))[1:]
    penalties = np.diag(CosineCross(rng.random((n_features, 99)), size).whitening()) ** -2
    assert_allclose(penalties, every[every < every[size]])


def test_a_wild_correction_cannot_choose_a_bad_penalty():
    assert ridge._choose(np.array([0.3, 0.1, 0.1005, 0.2]), np.array([-5, 0, -0.001, -5])) == 2


def test_the_weakest_penalty_does_not_lean_on_rounding_errors(rng, monkeypatch):
    monkeypatch.setattr(ridge, "_RELATIVE_RIDGES", ridge._RELATIVE_RIDGES[-1:])
    rows = Rows(rng.random((8_000, 1)), rng.integers(2, size=8_000), np.ones(8_000), 2)
    sample, to_cube = Sampler(9_000)(rows), linear_map(np.array([[0.0, 1.0]]))
    basis = MaternLandmarks(sample.points.T, 200, length=9)
    scores = ridge.RidgeFit(to_cube, basis, sample, sample.points.T).smoother()(
        rng.random((1, 999))
    )
    assert np.std(scores) < 0.05
