import numpy as np
import pytest

from regression import (
    TorusRegressor,
    discrepancy_schedule,
    mesh_norm,
    mesh_norm_schedule,
    star_discrepancy,
)


def ball(points):
    return np.where(np.linalg.norm(points - 0.5, axis=1) < 0.3, 0.8, 0.2)


def error(rng, n, m, schedule=None):
    X, queries = rng.random((n, m)), rng.random((20_000, m))
    settings = {} if schedule is None else schedule(X)._asdict()
    model = TorusRegressor(**settings, solver="nufft").fit(X, rng.random(n) < ball(X))
    return np.sqrt(np.mean((model.predict(queries) - ball(queries)) ** 2))


@pytest.mark.parametrize("m", [1, 2])
def test_the_default_converges_at_the_rate_for_a_jump(rng, m):
    sizes = [2_000, 8_000, 32_000, 128_000]
    slope = np.polyfit(np.log(sizes), np.log([error(rng, n, m) for n in sizes]), 1)[0]
    assert slope == pytest.approx(-1 / (2 * m + 2), abs=0.04)


def test_the_discrepancy_schedule_improves_with_data(rng):
    def schedule(X):
        return discrepancy_schedule(star_discrepancy(X).upper, 1, alpha=0.7, beta=2.1)

    assert error(rng, 100_000, 1, schedule) < 0.7 * error(rng, 1_000, 1, schedule)


def test_the_mesh_norm_schedule_does_no_better_than_a_constant(rng):
    def schedule(X):
        return mesh_norm_schedule(mesh_norm(X).upper, 1, alpha=1.5, beta=3)

    assert min(error(rng, n, 1, schedule) for n in (300, 3_000)) > 0.25


def test_kappa_scales_each_axis():
    schedule = discrepancy_schedule(1 / 16, 2, alpha=0.5, beta=2.5, kappa=[1, 2.5])
    assert schedule == (1024, (4, 10), 2)


@pytest.mark.parametrize("schedule", [discrepancy_schedule, mesh_norm_schedule])
@pytest.mark.parametrize(
    ("change", "condition"),
    [
        ({"alpha": 2}, "α < 2/"),
        ({"alpha": 0}, "α"),
        ({"beta": 2}, "2 < β"),
        ({"beta": 4}, "β < 4k"),
        ({"k": 2}, "α < 2/"),
        ({"k": 0}, "k must exceed"),
        ({"zeta": 0}, "ζ > 0"),
        ({"kappa": -1}, "κ > 0"),
        ({"kappa": [1, 1]}, "one for each"),
    ],
)
def test_conditions_are_checked(schedule, change, condition):
    with pytest.raises(ValueError, match=condition):
        schedule(**{"zeta": 0.1, "n_features": 1, "alpha": 1, "beta": 3} | change)


@pytest.mark.parametrize(("alpha", "beta", "text"), [(0.5, 3, "α > 1/2"), (1.9, 2.2, "β > α")])
def test_the_mesh_norm_adds_conditions(alpha, beta, text):
    discrepancy_schedule(0.1, 1, alpha=alpha, beta=beta)
    with pytest.raises(ValueError, match=text):
        mesh_norm_schedule(0.1, 1, alpha=alpha, beta=beta)
