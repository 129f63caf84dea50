import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from knncut import continuum, datasets
from knncut.datasets import Region


def turn(degrees):
    return Rotation.from_euler("z", degrees, degrees=True).as_matrix()[:2, :2]


def misplaced(cut, expected):
    points, masses = cut.region.quadrature(2**15)
    share = masses @ (cut.contains(points) != expected(points))
    return min(share, 1 - share)


def test_a_disc_is_cut_along_a_diameter():
    disc = Region([[-1, 1]] * 2, inside=lambda X: (X**2).sum(axis=1) < 1)
    cut = continuum.cheeger(disc, resolution=64)
    assert cut.value == pytest.approx(4 / np.sqrt(np.pi), rel=0.01)
    assert cut.mass == pytest.approx(0.5, abs=0.002)
    assert cut.level([[0, 0]])[0] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("degrees", [8, 30])
def test_a_disc_stretched_by_three_percent_is_cut_across_the_stretch(degrees):
    # A cut along the nearest axis would cost only 0.06% more at 8°, so any pull towards it shows.
    axes = turn(degrees)
    oval = Region([[-1.1, 1.1]] * 2, inside=lambda X: ((X @ axes / [1.03, 1]) ** 2).sum(axis=1) < 1)
    cut = continuum.cheeger(oval, 0)
    assert 180 * misplaced(cut, lambda X: X @ axes[:, 0] > 0) < 3


@pytest.mark.parametrize("degrees", [20, 45])
def test_a_tilted_rectangle_is_cut_straight_across(degrees):
    axes = turn(degrees)
    rectangle = Region([[-1.2, 1.2]] * 2, inside=lambda X: (abs(X @ axes) < [1, 0.5]).all(axis=1))
    cut = continuum.cheeger(rectangle, 0, resolution=48)
    assert cut.value == pytest.approx(2, rel=0.01)
    assert misplaced(cut, lambda X: X @ axes[:, 0] > 0) < 0.003


def test_a_tilted_brick_is_cut_straight_across():
    axes = Rotation.from_euler("zy", [25, 35], degrees=True).as_matrix()
    halves = np.array([1, 0.5, 0.5])
    bounds = np.outer(abs(axes) @ halves, [-1, 1])
    brick = Region(bounds, inside=lambda X: (abs(X @ axes) < halves).all(axis=1))
    cut = continuum.cheeger(brick, resolution=22)
    assert cut.value == pytest.approx(2 * 0.5 ** (2 / 3), rel=0.01)
    assert misplaced(cut, lambda X: X @ axes[:, 0] > 0) < 0.005


def test_a_ramp_is_cut_at_its_median():
    median = (np.sqrt(0.4**2 + 1.2) - 0.4) / 0.6
    cut = continuum.cheeger(datasets.ramp(2), resolution=48)
    assert cut.value == pytest.approx(2 * np.sqrt(0.2 + 0.3 * median), rel=0.01)
    assert misplaced(cut, lambda X: X[:, 0] > median) < 0.003


def test_a_torus_needs_two_cuts():
    cut = continuum.cheeger(Region([[0, 2], [0, 1]], periodic=True), 0, resolution=32)
    assert cut.perimeter == pytest.approx(2, rel=0.01)
    points = np.random.default_rng(0).random((50, 2))
    np.testing.assert_allclose(cut.level(points - 2), cut.level(points), atol=1e-9)


def test_a_small_lobe_on_a_thin_stalk_beats_a_balanced_cut():
    def lollipop(X):
        return abs(X[:, 1]) < np.select([X[:, 0] < 1, X[:, 0] < 1.3], [0.5, 0.03], 0.15)

    cut = continuum.cheeger(Region([[0, 1.6], [-0.5, 0.5]], inside=lollipop), 0, resolution=64)
    assert cut.contains([[1.5, 0], [0.5, 0]]).tolist() == [True, False]
    assert cut.value == pytest.approx(0.06 * 1.108 / 0.108, rel=0.08)


def test_a_thinly_filled_corner_beats_the_halves():
    bell = Region([[-2, 2]] * 2, lambda X: np.exp(-(X**2).sum(axis=1) / 2))
    cut = continuum.cheeger(bell, 2, resolution=96)
    assert cut.mass < 0.01
    assert cut.value < 0.6 * continuum.weighted_tv(bell, lambda X: X[:, 0] > 0, 2) / 0.5


def test_a_cut_can_be_curved():
    # The cheapest ring is the circle of radius 0.5, where the density is 0.02 of the rest.
    moat = Region(
        [[-1, 1]] * 2, lambda X: 1 - 0.98 * np.exp(-((np.hypot(*X.T) - 0.5) ** 2) / 0.2**2)
    )
    cut = continuum.cheeger(moat, 2, resolution=48)
    assert cut.contains([[0, 0]])[0]
    assert cut.perimeter == pytest.approx(np.pi * moat.density([[0.5, 0]])[0] ** 2, rel=0.05)


@pytest.mark.parametrize("region", [datasets.torus(1), datasets.ramp(4), datasets.sphere()])
def test_other_spaces_are_refused(region):
    with pytest.raises(ValueError, match="Region of 2 or 3 dimensions"):
        continuum.cheeger(region)


def test_unworkable_resolutions_are_refused():
    with pytest.raises(ValueError, match="at least 20"):
        continuum.cheeger(datasets.ramp(), resolution=5)
    with pytest.raises(MemoryError, match="lower resolution"):
        continuum.cheeger(datasets.ramp(3), resolution=10_000)


def test_a_best_set_that_shrinks_to_nothing_is_an_error():
    bell = Region([[-5, 5]] * 2, lambda X: np.exp(-(X**2).sum(axis=1) / 2))
    with pytest.raises(ValueError, match="density falls nearly to 0"):
        continuum.cheeger(bell, 2, resolution=24)
