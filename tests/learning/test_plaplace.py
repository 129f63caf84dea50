import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from oracles import random_weights
from scipy import sparse
from scipy.sparse.linalg import spsolve
from sklearn.datasets import load_digits

import knncut


def energy(graph, u, y, p, gamma):
    misfit = np.sum((u - y)[y >= 0] ** 2) / (2 * gamma**2) if gamma else 0
    return 2 * knncut.total_variation(graph, u, p) + misfit


@pytest.mark.parametrize("gamma", [0, 0.3])
@pytest.mark.parametrize("p", [1.05, 1.5, 2, 3, 8])
def test_the_minimum_is_cvxpys(p, gamma):
    for seed in range(3):
        weights = random_weights(seed, 25)
        graph, y = knncut.Graph(weights), np.array([0, 1, 1, 0, 1] + [-1] * 20)
        upper, u = sparse.coo_array(np.triu(weights)), cp.Variable(25)
        smoothness = 2 * upper.data @ cp.power(cp.abs(u[upper.row] - u[upper.col]), p, approx=False)
        if gamma:
            problem = cp.Problem(cp.Minimize(smoothness + cp.sum_squares(u[:5] - y[:5]) / 0.18))
        else:
            problem = cp.Problem(cp.Minimize(smoothness), [u[:5] == y[:5]])
        found = knncut.PLaplaceClassifier(p=p, gamma=gamma).fit(graph, y).function_
        assert energy(graph, found, y, p, gamma) == pytest.approx(problem.solve("CLARABEL"), 1e-5)
        assert gamma or np.array_equal(found[:5], y[:5])


@pytest.mark.parametrize("p", [1.2, 4, 30, 500])
def test_a_weighted_path_has_its_closed_form(p):
    weights = np.random.default_rng(0).uniform(0.5, 2, 299)
    graph = knncut.Graph(sparse.diags_array([weights, weights], offsets=[1, -1]))
    jumps = weights ** (-1 / (p - 1))
    found = knncut.PLaplaceClassifier(p=p).fit(graph, {0: 0, 299: 1}).function_
    assert found[1:] == pytest.approx(jumps.cumsum() / jumps.sum(), abs=1e-4)


@pytest.mark.parametrize("spread", [0, 6])
def test_p_2_is_the_sparse_solve_for_every_class(spread):
    rng = np.random.default_rng(0)
    upper = sparse.triu(knncut.knn_graph(rng.random((2000, 2))).adjacency)
    upper.data *= 10 ** rng.uniform(-spread, spread, upper.nnz)
    adjacency, y = (upper + upper.T).tocsr(), np.append(np.arange(12) % 4, [-1] * 1988)
    laplacian = sparse.diags_array(adjacency.sum(axis=1)) - adjacency
    expected = spsolve(laplacian[12:, 12:], adjacency[12:, :12] @ np.eye(4)[y[:12]])
    model = knncut.PLaplaceClassifier(center=False).fit(knncut.Graph(adjacency), y)
    assert model.function_[12:] == pytest.approx(expected, abs=1e-3)
    assert np.array_equal(model.transduction_, model.function_.argmax(axis=1))


@pytest.mark.parametrize("p", [1.2, 1.6, 4])
def test_classes_solved_together_get_the_functions_that_they_get_alone(p):
    graph = knncut.knn_graph(np.random.default_rng(0).random((600, 2)))
    y, model = np.append(np.arange(33) % 11, [-1] * 567), knncut.PLaplaceClassifier(p=p, gamma=0.2)
    together = model.fit(graph, y).function_
    for name in (0, 7, 10):
        alone = model.fit(graph, np.where(y < 0, -1, y == name)).function_
        assert together[:, name] == pytest.approx(alone, abs=1e-3)


def test_very_firm_labels_act_as_hard_ones():
    graph, y = knncut.knn_graph(np.random.default_rng(0).random((2000, 2))), {0: 0, 1: 1, 2: 1}
    hard, firm = (knncut.PLaplaceClassifier(gamma=gamma).fit(graph, y) for gamma in (0, 1e-7))
    assert firm.function_ == pytest.approx(hard.function_, abs=1e-4)


def test_labels_are_forgotten_below_the_dimension_and_kept_above_it():
    def contrast(n, p):
        X = np.random.default_rng(0).random((n, 3))
        X[:2] = [[0.25, 0.5, 0.5], [0.75, 0.5, 0.5]]
        model = knncut.PLaplaceClassifier(6, p=p, weights="binary").fit(X, {0: 0, 1: 1})
        return model.function_[X[:, 0] > 0.75].mean() - model.function_[X[:, 0] < 0.25].mean()

    # At p = 2 theory has the contrast fall as n^(-1/3), here to 0.37 of what it was.
    assert contrast(8000, p=2) < 0.55 * contrast(400, p=2)
    assert contrast(8000, p=8) > 0.8 * contrast(400, p=8) > 0.3


def test_centring_rescues_few_labels_and_spares_a_rare_class():
    X, digit = load_digits(return_X_y=True)
    graph, first = knncut.knn_graph(X), np.arange(len(X))

    def accuracy(truth, n_labels, center):
        y = np.where(first < n_labels, truth, -1)
        return np.mean(
            knncut.PLaplaceClassifier(center=center).fit(graph, y).transduction_ == truth
        )

    assert accuracy(digit, 10, True) > accuracy(digit, 10, False) + 0.02
    assert accuracy(1 * (digit == 8), 400, True) > 0.98


def test_soft_labels_overrule_a_wrong_one_and_hard_labels_do_not():
    graph, y = nx.barbell_graph(8, 0), [1, 0, 0, 0, 0, 0, 0, -1] + [1] * 8
    assert knncut.PLaplaceClassifier().fit(graph, y).transduction_[0] == 1
    assert knncut.PLaplaceClassifier(gamma=0.5).fit(graph, y).transduction_[0] == 0
