import numpy as np
import pytest
from numpy.testing import assert_allclose

from regression import ridge
from regression.bases import CosineCross, MaternLandmarks


@pytest.mark.parametrize("build", [CosineCross, lambda *shared: MaternLandmarks(*shared, 1.0)])
def test_fit_and_leave_one_out_match_plain_least_squares(rng, monkeypatch, build):
    monkeypatch.setattr(ridge, "_RELATIVE_RIDGES", np.array([0.01]))
    coordinates, y = rng.random((3, 30)), rng.integers(2, size=30)
    basis = build(coordinates, 20)
    fit = ridge.RidgeFit(basis, coordinates, np.array([1.0 - y, y]))

    features = (basis.whitening() @ basis(coordinates)).T
    strength = 0.01 * np.linalg.norm(features - features.mean(axis=0), 2) ** 2
    design = np.c_[np.ones(30), features]
    penalty = np.diag([0] + [strength] * basis.size)

    def refit(kept):
        return design @ np.linalg.solve(
            design[kept].T @ design[kept] + penalty, y[kept] @ design[kept]
        )

    assert_allclose(fit.smoother()(coordinates)[0], refit(np.arange(30)), atol=1e-8)
    left_out = [refit(np.arange(30) != i)[i] for i in range(30)]
    assert_allclose(fit.held_out.scores[0], left_out, atol=1e-8)
