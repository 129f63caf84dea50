import numpy as np
import pytest
from scipy import stats
from scipy.special import ellipe

from knncut import datasets
from knncut.datasets import Region, Sphere

SIGNIFICANCE = 1e-4


@pytest.mark.parametrize(
    ("distribution", "cdf"),
    [
        (datasets.ramp(3), lambda x: 0.2 * x + 0.15 * x**2),
        (datasets.torus(2), lambda x: x + 0.6 * np.sin(2 * np.pi * x) / (2 * np.pi)),
        (Region([[1, 3]], lambda X: 7 * X[:, 0] ** 2), lambda x: (x**3 - 1) / 26),
    ],
)
def test_samples_follow_the_density(distribution, cdf):
    X = distribution.sample(40_000)
    assert X.shape == (40_000, distribution.n_columns)
    assert stats.kstest(X[:, 0], cdf).pvalue > SIGNIFICANCE
    for column in X.T[1:]:
        assert stats.kstest(column, "uniform").pvalue > SIGNIFICANCE


def test_a_sphere_is_round_askew_and_has_its_density():
    sphere = datasets.sphere(2, 6, contrast=0.5)
    X = sphere.sample(20_000)
    height = sphere.height(X)
    np.testing.assert_allclose(np.linalg.norm(X, axis=1), 1)
    assert np.linalg.matrix_rank(X) == 3
    assert X.std(axis=0).min() > 0.05
    assert stats.kstest(height, lambda z: (z + 1) / 2 + (z**2 - 1) / 8).pvalue > SIGNIFICANCE
    np.testing.assert_allclose(sphere.density(X), (1 + 0.5 * height) / (4 * np.pi), rtol=1e-4)


def test_a_dumbbell_has_the_area_of_its_oval():
    dumbbell = datasets.dumbbell(neck=0.3)
    area = 2 * 1.09 * ellipe(1 / 1.09**2)
    assert dumbbell.volume == pytest.approx(area, rel=1e-3)
    np.testing.assert_allclose(dumbbell.density(dumbbell.sample(500)), 1 / area, rtol=1e-3)
    assert dumbbell.contains([[0, 0.299], [0, 0.301]]).tolist() == [True, False]


@pytest.mark.parametrize("distribution", [datasets.dumbbell(3), datasets.neck_and_valley()])
def test_quadrature_agrees_with_samples(distribution):
    X = distribution.sample(20_000)
    points, masses = distribution.quadrature()
    for power in (1, 2):
        error = (X**power).std(axis=0) / np.sqrt(len(X))
        np.testing.assert_array_less(abs((X**power).mean(0) - masses @ points**power), 4 * error)


def test_density_wraps_on_a_torus_and_is_zero_outside_a_box():
    assert datasets.torus(1).density([[-0.5], [3]]) == pytest.approx([0.4, 1.6], rel=1e-4)
    assert datasets.ramp(1).density([[-5], [2.1]]).tolist() == [0, 0]


def test_the_seed_decides_the_sample():
    dumbbell = datasets.dumbbell()
    np.testing.assert_array_equal(dumbbell.sample(50, 3), datasets.dumbbell().sample(50, 3))
    assert not np.isin(dumbbell.sample(50, 3), dumbbell.sample(50, 4)).any()


def test_a_peak_that_the_survey_missed_is_still_sampled_in_full():
    heights = {"left": 1}
    steps = Region([[0, 1]], lambda X: np.where(X[:, 0] < 0.5, heights["left"], 1))
    assert steps.volume == 1
    heights["left"] = 3
    assert np.mean(steps.sample(10_000) < 0.5) == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Region([0, 1]), "bounds"),
        (lambda: Region([[1, 0]]), "bounds"),
        (lambda: Region([[0, np.inf]]), "bounds"),
        (lambda: Region([[-1, 1]], lambda X: X[:, 0]).sample(1), "negative"),
        (lambda: Region([[0, 1]], lambda X: X).sample(1), "one value for each row"),
        (lambda: Region([[0, 1]], inside=lambda X: X[:, 0] > 2).sample(1), "empty"),
        (lambda: Region([[0, 1]], inside=lambda X: X[:, 0] < 1e-4).sample(10**6), "tighter"),
        (lambda: Sphere(3, 3), "n_columns of 4"),
        (lambda: datasets.torus(2, contrast=1), "contrast"),
        (lambda: datasets.dumbbell(neck=0), "neck"),
        (lambda: datasets.ramp(2).density([0.5, 0.5]), r"shape \(n, 2\)"),
        (lambda: datasets.ramp(2).sample(0), "n_points"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
