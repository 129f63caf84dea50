import itertools

import cvxpy as cp
import numpy as np
import pytest
from oracles import blobs, random_weights
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs

import knncut


@pytest.mark.parametrize("lam", [0.003, 0.03, 0.3])
def test_two_classes_reach_the_minimum_over_all_real_functions(lam):
    rng = np.random.default_rng(0)
    X = rng.random((70, 2))[rng.integers(70, size=120)]
    y = np.where(rng.random(120) < 0.2, -1, (X[:, 0] > 0.5) ^ (rng.random(120) < 0.2))
    model = knncut.TVClassifier(5, lam=lam, weights="binary").fit(X, y)
    graph, known, n = model.graph_, y >= 0, model.graph_.n_vertices
    arcs, u = sparse.coo_array(graph.adjacency), cp.Variable(n)
    gtv = arcs.data @ cp.abs(u[arcs.row] - u[arcs.col]) / (n**2 * (5 / n) ** 1.5)
    risk = cp.mean(cp.abs(u[graph.vertex_of_row[known]] - y[known]))
    found = np.mean((model.transduction_ != y)[known]) + lam * knncut.gtv(
        graph, model.transduction_
    )
    assert found == pytest.approx(cp.Problem(cp.Minimize(risk + lam * gtv)).solve("CLARABEL"))


@pytest.mark.parametrize("seed", range(8))
def test_no_expansion_improves_three_classes(seed):
    weights, y = random_weights(seed, 9), np.array([0, 1, 2, 0, 1, 2, 0, -1, -1])
    lam = 0.4 / weights.sum()

    def energy(labelings):
        cut = ((labelings[:, :, None] != labelings[:, None, :]) * weights).sum(axis=(1, 2)) / 2
        return (labelings != y)[:, :7].mean(axis=1) + lam * cut

    found = knncut.TVClassifier(lam=lam).fit(knncut.Graph(weights), y).transduction_
    subsets = np.array(list(itertools.product([False, True], repeat=9)))
    expansions = np.vstack([np.where(subsets, chosen, found) for chosen in range(3)])
    assert energy(expansions).min() == pytest.approx(energy(found[None])[0])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("weights", "least"), [("binary", 0.97), ("gaussian", 0.96)])
def test_validation_finds_a_weight_near_the_best(n_classes, weights, least):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 2))
    truth = (n_classes * X[:, 0]).astype(int)
    y = (truth + (rng.random(3000) < 0.25) * rng.integers(1, n_classes, 3000)) % n_classes
    fit = lambda lam: knncut.TVClassifier(lam=lam, weights=weights).fit(X, y)  # noqa: E731
    model = fit(None)
    best = max(np.mean(fit(model.lam_ * 2.0**n).transduction_ == truth) for n in (-3, -1, 1, 3))
    assert np.mean(model.transduction_ == truth) > max(best - 0.005, least)
    again = fit(model.lam_)
    assert np.array_equal(again.transduction_, model.transduction_)


@pytest.mark.parametrize("flipped", [0, 0.2])
def test_new_points_fare_as_well_as_under_the_best_k_nearest_neighbours(flipped):
    rng = np.random.default_rng(1)
    X, new = rng.random((2, 5000, 3))
    truth, new_truth = (np.linalg.norm(points - 0.5, axis=1) < 0.45 for points in (X, new))
    y = truth ^ (rng.random(5000) < flipped)
    model, nearest = knncut.TVClassifier().fit(X, y), y[KDTree(X).query(new, 81)[1]]
    best = min(np.mean((nearest[:, :k].mean(axis=1) > 0.5) != new_truth) for k in range(1, 82, 4))
    assert np.mean(model.predict(new) != new_truth) <= best
    assert np.array_equal(model.predict(X[:500]), model.transduction_[:500])


def test_many_classes_are_denoised():
    X, truth = blobs([60] * 25, [[6 * (index // 5), 6 * (index % 5)] for index in range(25)])
    y = np.where(np.arange(1500) % 5 == 0, np.random.default_rng(0).integers(25, size=1500), truth)
    assert np.mean(knncut.TVClassifier().fit(X, y).transduction_ == truth) > 0.98


@pytest.mark.parametrize("n_rows", [2000, 10_000])
def test_validation_keeps_a_class_from_swallowing_the_others(n_rows):
    X, truth = make_blobs(n_rows, 8, centers=10, cluster_std=3.5, random_state=3)
    rng = np.random.default_rng(3)
    y = (truth + (rng.random(n_rows) < 0.2) * rng.integers(1, 10, n_rows)) % 10
    assert np.mean(knncut.TVClassifier().fit(X, y).transduction_ == truth) > 0.93


def test_too_few_labels_are_named():
    X, truth = blobs([500, 500], [[0, 0], [2, 0]])
    with pytest.warns(knncut.KnncutWarning, match="4 labels among 1,000 rows.*SeededCut"):
        knncut.TVClassifier().fit(X, np.where(np.arange(1000) % 250 == 0, truth, -1))
