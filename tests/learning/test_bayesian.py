import networkx as nx
import numpy as np
import pytest
from oracles import blobs, random_weights
from scipy.optimize import minimize
from scipy.special import log_ndtr
from sklearn.datasets import load_digits

import knncut
from knncut.learning import bayesian, precision, prior


@pytest.fixture(params=["dense", "expansion", "few labels", "many labels"])
def exact(request, monkeypatch):
    """Sends small graphs down each path, and says whether it is the exact one."""
    if request.param != "dense":
        monkeypatch.setattr(prior, "_MAX_COMPLETE", 0)
    if request.param.endswith("labels"):
        monkeypatch.setattr(bayesian, "_MAX_EXPANDED", 0)
    if request.param == "many labels":
        monkeypatch.setattr(precision, "_MAX_WOODBURY", 0)
    return request.param == "dense"


def prior_precision(graph, alpha, tau):
    weights = graph.adjacency.toarray()
    values, vectors = np.linalg.eigh(np.diag(weights.sum(axis=1)) - weights)
    values[: graph.n_components] = 0
    return (vectors * (values + tau**2) ** alpha) @ vectors.T


def two_clouds():
    X, _ = blobs([200, 100], [[0, 0], [30, 30]])
    y = np.where(np.arange(300) % 25 == 0, X[:, 1] > 0, -1)
    return knncut.knn_graph(X), y


@pytest.mark.parametrize(("alpha", "tau"), [(1, 0), (2, 0), (0.6, 0), (1.5, 0.1), (3.3, 0.3)])
def test_the_gaussian_posterior_is_that_of_dense_algebra(alpha, tau, exact):
    graph, y = two_clouds()
    covariance = np.linalg.inv(prior_precision(graph, alpha, tau) + np.diag((y >= 0) / 0.2**2))
    mean, std = covariance @ ((y >= 0) * (2 * y - 1)) / 0.2**2, np.sqrt(covariance.diagonal())
    model = knncut.BayesianGraphClassifier(alpha=alpha, tau=tau, gamma=0.2).fit(graph, y)
    assert model.function_ == pytest.approx(mean, abs=1e-6 if exact else 3e-3)
    assert np.sqrt(np.mean((model.std_ / std - 1) ** 2)) < (1e-6 if exact else 0.18)
    assert np.mean(model.std_ / std) == pytest.approx(1, abs=0.05)
    # Whitened by the true covariance, the draws are independent and standard.
    white = np.linalg.solve(np.linalg.cholesky(covariance), (model.sample(40) - mean).T)
    assert np.mean(white**2) == pytest.approx(1, abs=0.05)
    assert np.mean(white.mean(axis=1) ** 2) == pytest.approx(1 / 40, rel=0.3)


@pytest.mark.parametrize("tau", [0, 0.2])
def test_the_probit_mode_is_the_minimiser_for_every_class(tau, exact):
    graph = knncut.Graph(random_weights(1, 60))
    y, stiffness = np.append([0, 1, 2] * 3, [-1] * 51), prior_precision(graph, 1.5, tau)
    model = knncut.BayesianGraphClassifier(alpha=1.5, tau=tau, noise="probit").fit(graph, y)
    for name, found in enumerate(model.function_.T):
        signs = np.where(y[:9] == name, 1, -1)

        def energy(u, signs=signs):
            return u @ stiffness @ u / 2 - log_ndtr(signs * u[:9] / 0.5).sum()

        assert energy(found) == pytest.approx(minimize(energy, found).fun, abs=1e-6)


@pytest.mark.parametrize("tau", [0, 0.6])
def test_probit_samples_match_importance_sampling(tau):
    X = np.array([[0], [0], [1], [2.1], [3.3], [4.6], [6]])
    y, graph = np.array([0, 1, 0, -1, 1, -1, 1]), knncut.knn_graph(X, 2, weights="binary")
    stiffness, rng = prior_precision(graph, 1, tau), np.random.default_rng(0)
    covariance = np.linalg.inv(stiffness + np.eye(6) / 20)
    u = rng.multivariate_normal(np.zeros(6), covariance, 400_000, method="cholesky")
    on_rows = u[:, graph.vertex_of_row]
    likelihood = log_ndtr((2 * y - 1) * on_rows / 0.5)[:, y >= 0].sum(axis=1)
    weights = np.exp(likelihood + np.sum(u**2, axis=1) / 40)
    model = knncut.BayesianGraphClassifier(alpha=1, tau=tau, noise="probit").fit(graph, y)
    samples = model.sample(12_000, n_steps=60)
    assert samples.mean(axis=0) == pytest.approx(np.average(on_rows, 0, weights), abs=0.05)
    assert np.cov(samples.T) == pytest.approx(np.cov(on_rows.T, aweights=weights), abs=0.06)


@pytest.mark.parametrize("options", [{"noise": "probit"}, {"gamma": 1e-5}, {"alpha": 4}])
def test_many_small_components_get_the_dense_posterior(options, monkeypatch):
    graph = nx.disjoint_union_all([nx.grid_2d_graph(20, 10), *[nx.path_graph(4)] * 60])
    y = np.where(np.arange(440) % 4 == 0, np.arange(440) % 3, -1)
    dense = knncut.BayesianGraphClassifier(**options).fit(graph, y)
    monkeypatch.setattr(prior, "_MAX_COMPLETE", 0)
    found = knncut.BayesianGraphClassifier(**options).fit(graph, y)
    assert found.function_ == pytest.approx(dense.function_, abs=0.03)
    assert np.quantile(found.std_ / dense.std_, [0.05, 0.95]) == pytest.approx(1, abs=0.35)


def test_labels_far_firmer_than_the_prior_are_interpolated(exact):
    graph, y = two_clouds()
    firm = knncut.BayesianGraphClassifier(gamma=1e-3).fit(graph, y)
    light = knncut.BayesianGraphClassifier().fit(knncut.Graph(graph.adjacency * 1e-50), y)
    assert light.function_ == pytest.approx(firm.function_, abs=0.01)
    assert np.mean(light.transduction_ == firm.transduction_) > 0.99


@pytest.mark.parametrize("link", [1e-3, 2e-6, 1e-14])
def test_a_weak_link_does_not_spoil_the_posterior(link, monkeypatch):
    graph = nx.disjoint_union(*[nx.grid_2d_graph(12, 12)] * 2)
    graph.add_edge(0, 200, weight=link)
    y = {3: 0, 100: 1, 150: 1, 280: 0}
    dense = knncut.BayesianGraphClassifier(tau=0).fit(graph, y)
    monkeypatch.setattr(prior, "_MAX_COMPLETE", 0)
    found = knncut.BayesianGraphClassifier(tau=0).fit(graph, y)
    assert found.function_ == pytest.approx(dense.function_, abs=0.01)
    assert found.std_ == pytest.approx(dense.std_, rel=0.25)


def test_a_spectrum_too_wide_for_a_polynomial_is_still_solved(monkeypatch):
    graph, y = nx.path_graph(700), {0: 0, 200: 0, 350: 1, 690: 1}
    dense = knncut.BayesianGraphClassifier().fit(graph, y)
    for name, value in {"_MAX_COMPLETE": 0, "_MAX_DEGREE": 12, "_MAX_INVERTED_RANGE": 20}.items():
        monkeypatch.setattr(prior, name, value)
    monkeypatch.setattr(bayesian, "_MAX_EXPANDED", 0)
    found = knncut.BayesianGraphClassifier().fit(graph, y)
    assert found.function_ == pytest.approx(dense.function_, abs=0.01)


def test_probit_refuses_a_posterior_that_does_not_exist():
    graph = nx.disjoint_union(nx.path_graph(3), nx.path_graph(3))
    with pytest.raises(ValueError, match="positive tau"):
        knncut.BayesianGraphClassifier(tau=0, noise="probit").fit(graph, {0: 0, 3: 1})


def test_suggested_labels_beat_random_ones():
    X, digit = load_digits(return_X_y=True)
    graph, rows = knncut.knn_graph(X), np.arange(len(X))

    def fit(extra):
        y = np.where((rows < 10) | np.isin(rows, extra), digit, -1)
        return knncut.BayesianGraphClassifier().fit(graph, y)

    suggested = fit([]).suggest(30)
    assert len(set(suggested) - set(range(10))) == 30
    random = [fit(np.random.default_rng(seed).choice(rows, 30)) for seed in range(3)]
    at_random = np.mean([model.transduction_ == digit for model in random])
    assert np.mean(fit(suggested).transduction_ == digit) > at_random + 0.01


def test_a_large_component_without_labels_is_suggested_first_and_a_small_one_last():
    X, blob = blobs([100, 100, 12], [[0, 0], [40, 0], [0, 40]])
    model = knncut.BayesianGraphClassifier().fit(X, {0: 0, 1: 1})
    assert blob[model.suggest(4)].tolist() == [1, 0, 0, 0]
    assert sorted(model.suggest(1000)) == list(range(2, 212))
    assert np.array_equal(np.isinf(model.std_), blob > 0)


def test_wrong_predictions_are_the_doubtful_ones():
    X, digit = load_digits(return_X_y=True)
    model = knncut.BayesianGraphClassifier().fit(X, np.where(np.arange(len(X)) < 50, digit, -1))
    confidence, wrong = model.label_distributions_.max(axis=1), model.transduction_ != digit
    assert np.mean(confidence[wrong] < np.median(confidence)) > 0.9
