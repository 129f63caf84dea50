from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regression import ConvergenceError, TorusRegressor, solve


def real_waves(points, frequencies, axis=0, order=0):
    """The order-th derivative along an axis of each cosine and sine."""
    phase = 2 * np.pi * points @ frequencies.T + order * np.pi / 2
    factor = (2 * np.pi * frequencies[:, axis]) ** order
    return np.hstack([factor * np.cos(phase), (factor * np.sin(phase))[:, 1:]])


@pytest.mark.parametrize(("omega", "k", "lam"), [((5,), 1, 300), ((4,), 2, 2e4), ((2, 1), 2, 3e3)])
def test_minimises_the_functional(rng, omega, k, lam):
    cp = pytest.importorskip("cvxpy")
    m = len(omega)
    X, y = rng.random((60, m)), rng.integers(2, size=60)
    box = np.array(list(product(*[range(-w, w + 1) for w in omega])))
    frequencies = box[len(box) // 2 :]
    nodes, weights = np.polynomial.legendre.leggauss(40 // m)
    nodes = np.array(list(product((nodes + 1) / 2, repeat=m)))
    roots = np.sqrt(np.prod(list(product(weights / 2, repeat=m)), axis=1))[:, None]

    a = cp.Variable(len(box))
    roughness = sum(
        cp.sum_squares(roots * real_waves(nodes, frequencies, j, k) @ a) for j in range(m)
    )
    size = cp.sum_squares(roots * real_waves(nodes, frequencies) @ a)
    misfit = cp.sum_squares(real_waves(X, frequencies) @ a - y) / len(X)
    least = lam**2 * cp.Problem(cp.Minimize(misfit + roughness / lam + size / lam**2)).solve(
        "CLARABEL"
    )

    model = TorusRegressor(lam=lam, omega=omega, k=k).fit(X, y)
    assert model.functional_ == pytest.approx(least, rel=1e-6)
    assert_allclose(model.predict(nodes), real_waves(nodes, frequencies) @ a.value, atol=1e-5)


@pytest.mark.parametrize("omega", [(12,), (4, 3), (2, 0, 3)])
@pytest.mark.parametrize("solver", ["dual", "nufft"])
def test_solvers_agree(rng, omega, solver):
    X, y, weights = rng.random((200, len(omega))), rng.integers(2, size=200), rng.random(200)
    primal, other = (
        TorusRegressor(lam=2e3, omega=omega, k=2, solver=name).fit(X, y, weights)
        for name in ("primal", solver)
    )
    assert_allclose(other.coef_, primal.coef_, atol=1e-8)


def test_matches_the_kernel_formula_in_four_dimensions(rng):
    X, queries, y, lam = rng.random((40, 4)), rng.random((9, 4)), rng.integers(2, size=40), 500.0
    box = np.array(list(product(range(-1, 2), repeat=4)))
    multipliers = 1 + lam * ((2 * np.pi * box) ** 6).sum(axis=1)

    def kernel(points):
        return np.cos(2 * np.pi * (points[:, None] - X) @ box.T) @ (1 / multipliers) / len(X)

    expected = kernel(queries) @ np.linalg.solve(kernel(X) + np.eye(40) / lam**2, y)
    assert_allclose(TorusRegressor(lam=lam, omega=1).fit(X, y).predict(queries), expected, 1e-7)


def test_is_periodic(rng):
    X, y = rng.random((300, 2)), rng.integers(2, size=300)
    shifted = TorusRegressor().fit(X + rng.integers(-9, 9, X.shape), y)
    assert_allclose(shifted.predict(X - 3), TorusRegressor().fit(X, y).predict(X), atol=1e-9)


def test_an_unconverged_solve_raises(rng, monkeypatch):
    monkeypatch.setattr(solve, "MAX_STEPS", 3)
    with pytest.raises(ConvergenceError, match="direct solve"):
        TorusRegressor(lam=1e6, omega=20, solver="nufft").fit(rng.random((50, 1)), rng.random(50))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": 1}, "k must exceed"),
        ({"lam": 0.0}, "lam must be positive"),
        ({"lam": np.nan}, "lam must be positive"),
        ({"omega": -1}, "omega"),
        ({"omega": (1, 2, 3)}, "1 or 2 entries"),
        ({"omega": 10**6}, "too many"),
        ({"omega": 100, "solver": "primal"}, "too many"),
        ({"solver": "qr"}, "solver must be"),
    ],
)
def test_bad_settings(rng, settings, message):
    with pytest.raises(ValueError, match=message):
        TorusRegressor(**settings).fit(rng.random((10, 2)), rng.random(10))
