import numpy as np
import pytest
from scipy.integrate import quad

from knncut import continuum, datasets

DISC = datasets.Region([[-1, 1], [-1, 1]], inside=lambda X: (X**2).sum(axis=1) < 1)


def close_to(value):
    return pytest.approx(value, rel=0.01)


@pytest.mark.parametrize("dim", [1, 2, 3, 4])
def test_smooth_function_under_the_default_weight(dim):
    expected = quad(lambda x: 2 * x * ((1 + 0.6 * (x - 1)) / 2) ** (1 - 1 / dim), 0, 2)[0]
    found = continuum.weighted_tv(datasets.ramp(dim), lambda X: X[:, 0] ** 2, n_paths=4096)
    assert found == close_to(expected)


@pytest.mark.parametrize("degrees", [0, 10, 45, 120])
def test_a_chord_of_a_disc_has_one_length_at_any_angle(degrees):
    normal = [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
    assert continuum.weighted_tv(DISC, lambda X: X @ normal > 0.6, 0) == close_to(1.6)


def test_a_jump_is_weighted_where_it_happens_even_with_long_steps():
    found = continuum.weighted_tv(datasets.torus(2), lambda X: X[:, 0] < 0.5, 2, n_steps=8)
    assert found == close_to(0.4**2 + 1.6**2)


def test_slopes_and_jumps_add_up():
    box = datasets.Region([[0, 1]] * 3)
    found = continuum.weighted_tv(box, lambda X: X[:, 1] + 3 * (X[:, 0] > 0.3), n_paths=2**15)
    assert found == close_to(4)


def test_the_boundary_is_free_and_u_is_never_asked_outside():
    def dome(X):
        return np.sqrt(1 - (X**2).sum(axis=1)) ** 2

    assert continuum.weighted_tv(DISC, dome, 0, n_paths=4096) == close_to(4 * np.pi / 3)
    assert continuum.weighted_tv(DISC, DISC.contains, n_paths=64) == 0


def test_on_a_sphere():
    sphere = datasets.sphere(2, 6, contrast=0.5)
    cap = continuum.weighted_tv(sphere, lambda X: sphere.height(X) > 0.6)
    assert cap == close_to(2 * np.pi * 0.8 * np.sqrt(1.3 / (4 * np.pi)))
    assert continuum.weighted_tv(sphere, sphere.height, 0, n_paths=4096) == close_to(np.pi**2)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.eye(2), np.sin), TypeError, "Expected a distribution"),
        ((DISC, [0, 1]), TypeError, "u must be a function"),
        ((DISC, np.sin), ValueError, "one value for each row"),
        ((DISC, lambda X: X[:, 0] * np.nan), ValueError, "u is not finite"),
        ((DISC, DISC.contains, -1), ValueError, "power"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        continuum.weighted_tv(*arguments)
