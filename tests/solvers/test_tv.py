import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from oracles import OBJECTIVES, random_weights
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

import knncut
from knncut.linalg.matrices import incidence
from knncut.objectives.objective import check_objective
from knncut.runtime.child import Isolated
from knncut.solvers.problem import Problem
from knncut.solvers.sweep import ClusterPair
from knncut.solvers.tv.descent import subgradient
from knncut.solvers.tv.program import denoise

POINTS = np.random.default_rng(6).random((400, 2))
GRAPH = knncut.knn_graph(POINTS)


def test_the_dual_program_minimises_the_primal_objective():
    edges = sparse.csr_array(random_weights(0, 30, weighted=True)) / 10
    difference, weight = incidence(edges)
    rng, u = np.random.default_rng(0), cp.Variable(30)
    for mass in (np.ones(30), rng.uniform(1, 9, 30)):
        s = rng.normal(size=30)
        objective = weight @ cp.abs(difference @ u) + mass @ cp.square(u) / 2 - s @ u
        lowest = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
        u.value = denoise(edges, mass, s, "CLARABEL")
        assert objective.value == pytest.approx(lowest, rel=1e-2)


def test_the_cheeger_step_is_a_subgradient_of_the_distance_to_the_median():
    rng = np.random.default_rng(0)
    edges = sparse.csr_array(random_weights(0, 21))
    problem = Problem(edges, np.ones(21, dtype=np.int64), check_objective("cheeger"), 2)
    u, *others = rng.normal(size=(50, 21))
    sweep = ClusterPair(problem).sweep(u)
    s = subgradient(sweep) / problem.value(sweep.upper_side(sweep.best).astype(np.int32))
    assert s @ u == pytest.approx(np.abs(u - np.median(u)).sum())
    assert all(s @ v <= np.abs(v - np.median(v)).sum() for v in others)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("n_clusters", [2, 4])
def test_it_descends_from_the_spectral_cut(objective, n_clusters):
    options = {"objective": objective, "n_clusters": n_clusters}
    start = knncut.balanced_cut(GRAPH, method="spectral", **options)
    cut = knncut.balanced_cut(GRAPH, method="tv", **options)
    assert (cut.history[0], cut.history[-1]) == pytest.approx((start.value, cut.value))
    assert (np.diff(cut.history) < 0).all()
    assert cut.value < start.value
    rounded = cut.relaxed > 0.5 if n_clusters == 2 else cut.relaxed.argmax(axis=1)
    assert knncut.cut_value(GRAPH, rounded, objective) == pytest.approx(cut.value)


def rings():
    return make_circles(1500, noise=0.09, factor=0.5, random_state=0)


def stripes():
    rng = np.random.default_rng(0)
    stripe = rng.integers(3, size=1500)
    return np.column_stack([rng.uniform(0, 16, 1500), 5.4 * stripe + rng.normal(size=1500)]), stripe


@pytest.mark.parametrize("shape", [rings, stripes])
def test_it_leaves_the_basin_of_a_wrong_spectral_cut(shape):
    X, truth = shape()
    start = knncut.cheeger(X, n_clusters=truth.max() + 1, method="spectral")
    descent = knncut.cheeger(X, method="tv", init=start.labels)
    search = knncut.cheeger(X, n_clusters=truth.max() + 1, method="tv")
    assert adjusted_rand_score(truth, descent.labels) < 0.6
    assert adjusted_rand_score(truth, search.labels) > 0.95


def test_column_r_of_the_relaxed_functions_belongs_to_cluster_r():
    cut = knncut.cheeger(GRAPH, n_clusters=4, method="tv")
    assert np.array_equal(cut.relaxed.argmax(axis=1), cut.labels)
    assert cut.relaxed.sum(axis=1) == pytest.approx(1)


def test_the_relaxed_function_is_no_better_than_its_best_level_set():
    cut = knncut.cheeger(GRAPH, method="tv", init=knncut.cheeger(GRAPH, method="spectral").labels)
    spread = np.abs(cut.relaxed - np.median(cut.relaxed)).sum()
    assert cut.value <= knncut.total_variation(GRAPH, cut.relaxed) / spread < cut.history[-2]


def test_a_stationary_start_is_returned_as_its_indicator():
    cut = knncut.cheeger(nx.barbell_graph(5, 0), method="tv")
    assert cut.history == (0.2,)
    assert sorted(cut.relaxed) == [0] * 5 + [1] * 5


@pytest.mark.parametrize("n_clusters", [2, 3])
def test_it_descends_from_init(n_clusters):
    bands = (POINTS[:, 0] * n_clusters).astype(int)
    cut = knncut.cheeger(GRAPH, method="tv", init=bands)
    assert cut.history[0] == pytest.approx(knncut.cut_value(GRAPH, bands))
    assert cut.value < cut.history[0]


def test_odd_graphs_keep_their_floor_and_never_get_worse():
    for seed in range(40):
        weights, n_clusters = random_weights(seed, 12, connected=seed % 3), 2 + seed % 2
        options = {"objective": OBJECTIVES[seed // 2 % 4], "n_clusters": n_clusters, "min_size": 3}
        graph = knncut.Graph(weights * 10.0 ** (seed - 20))
        cut = knncut.balanced_cut(graph, method="tv", **options)
        assert cut.n_clusters == n_clusters
        assert cut.sizes.min() >= 3
        start = knncut.balanced_cut(graph, method="spectral", **options)
        assert cut.value <= start.value * (1 + 1e-12)


@pytest.mark.parametrize("solver", ["OSQP", "scs"])
def test_other_solvers_descend_too(solver):
    cut = knncut.cheeger(GRAPH, method="tv", solver=solver)
    assert cut.value == pytest.approx(knncut.cheeger(GRAPH, method="tv").value, rel=0.05)


@pytest.mark.parametrize("solver", ["SCIPY", "no such solver"])
def test_a_solver_that_cannot_do_it_is_refused(solver):
    with pytest.raises(ValueError, match=r"quadratic programs \(.*'CLARABEL'"):
        knncut.cheeger(GRAPH, method="tv", solver=solver)


def test_a_failed_solve_is_reported_and_leaves_the_start(monkeypatch):
    monkeypatch.setattr(Isolated, "call", lambda *_: "infeasible")
    with pytest.warns(knncut.KnncutWarning, match="CLARABEL ended with status 'infeasible'"):
        cut = knncut.cheeger(GRAPH, method="tv")
    assert cut.value == knncut.cheeger(GRAPH, method="spectral").value


def test_a_time_limit_leaves_the_best_cut_so_far():
    cut = knncut.cheeger(GRAPH, method="tv", time_limit=1e-9)
    assert cut.history == pytest.approx([knncut.cheeger(GRAPH, method="spectral").value])


def test_large_graphs_are_refused():
    with pytest.raises(ValueError, match=r'500,000 edges.*method="multilevel"'):
        knncut.cheeger(knncut.Graph(np.ones((1100, 1100))), method="tv")
    with pytest.raises(ValueError, match=r'factorises.*method="multilevel"'):
        knncut.cheeger(nx.gnm_random_graph(16_000, 90_000, seed=0), method="tv", min_size=100)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"solver": "OSQP"}, ValueError, "not of 'multilevel'"),
        ({"method": "tv", "solver": 3}, TypeError, "name of a cvxpy solver"),
        ({"method": "spectral", "time_limit": 1}, ValueError, "time_limit applies"),
        ({"method": "tv", "time_limit": float("nan")}, ValueError, "above 0"),
        ({"method": "tv", "time_limit": "1"}, TypeError, "time_limit must be a number"),
    ],
)
def test_options_that_would_be_ignored_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        knncut.cheeger(GRAPH, **options)
