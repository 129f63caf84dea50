import sys

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from knncut.continuum import tl1_distance


def functions(seed, n=40, n_columns=2):
    generator = np.random.default_rng(seed)
    return generator.random((n, n_columns)), generator.random(n)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_equal_masses_give_the_best_matching(seed, scale):
    (X, u), (Y, v) = functions(seed), functions(seed + 10)
    costs = cdist(X, Y) + abs(u[:, None] - v)
    found = tl1_distance(scale * X, scale * u, scale * Y, scale * v)
    assert found / scale == pytest.approx(costs[linear_sum_assignment(costs)].mean())


def test_masses_on_a_line_give_the_wasserstein_distance_plus_the_offset():
    (X, x_mass), (Y, y_mass) = functions(0, 30, 1), functions(1, 50, 1)
    x_mass[0] = 0
    found = tl1_distance(X, np.zeros(30), Y, np.full(50, 2), x_mass=x_mass, y_mass=y_mass)
    assert found == pytest.approx(2 + wasserstein_distance(X[:, 0], Y[:, 0], x_mass, y_mass))


@pytest.mark.parametrize("cell", [None, 0.1])
def test_a_function_is_at_distance_zero_from_itself(cell):
    X, u = functions(0)
    assert tl1_distance(X, u, X[::-1], u[::-1], cell=cell) == pytest.approx(0, abs=1e-12)


def test_paths_cross_the_seam_of_a_periodic_box():
    found = tl1_distance([[0.05, 0]], [True], [[2.75, 0.4]], [False], period=[1, np.inf])
    assert found == pytest.approx(1.5)


@pytest.mark.parametrize("cell", [0.02, 0.1])
def test_merging_stays_within_its_bound(cell):
    X, Y = functions(0, 500)[0], functions(1, 400)[0]
    sets = X, X[:, 0] < 0.5, Y, Y[:, 1] < 0.3
    assert tl1_distance(*sets, cell=cell) == pytest.approx(tl1_distance(*sets), abs=cell / 2)


def test_large_inputs_need_a_cell():
    X, Y = functions(0, 20_000)[0], functions(1, 20_000)[0]
    sets = X, X[:, 0] < 0.5, Y + np.array([3, 0]), Y[:, 0] < 0.5
    with pytest.raises(ValueError, match="Pass a cell"):
        tl1_distance(*sets)
    assert tl1_distance(*sets, cell=0.1) == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"u": [0]}, "u must hold a finite number for each of the 2 rows of X"),
        ({"v": [0, np.nan]}, "v must hold"),
        ({"Y": np.eye(2, 3)}, "X has 2 columns, but Y has 3"),
        ({"y_mass": [1, -1]}, "y_mass must not be negative"),
        ({"cell": 0}, "cell must be"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        tl1_distance(**{"X": np.eye(2), "u": [0, 1], "Y": np.eye(2), "v": [1, 1], **change})


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    with pytest.raises(ImportError, match="pip install POT"):
        tl1_distance([[0]], [0], [[1]], [0])
