from itertools import islice

import networkx as nx
import numpy as np
import pytest
from oracles import OBJECTIVES, brute_force, random_weights

import knncut
from knncut.solvers.bounds import electrical, routing


def quick_bound(graph, *problem):
    return knncut.lower_bound(graph, *problem, time_limit=0.002)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_it_is_never_above_the_optimum(objective, monkeypatch):
    # Without eigenvalues, which have their own tests, flows are what is tested.
    monkeypatch.setattr("knncut.solvers.bounds.bound.dense_bounds", lambda *_: np.zeros(1))
    shares = []
    for seed in range(200):
        rng = np.random.default_rng([seed, len(objective)])
        n_vertices, n_clusters = rng.integers(4, 9), int(rng.choice([2, 2, 3, 4]))
        weights = random_weights(rng.integers(10**9), n_vertices, connected=seed % 4)
        spread = np.triu(10 ** (rng.choice([0, 12]) * rng.uniform(-1, 1, weights.shape)))
        weights = weights * (spread + spread.T)
        best = brute_force(weights, objective, n_clusters)
        bound = quick_bound(knncut.Graph(weights), objective, n_clusters)
        assert 0 <= bound <= best
        shares += [bound / best] if best else []
    assert np.median(shares) > 0.5


@pytest.fixture
def five_electrical_rounds(monkeypatch):
    def first_bounds(*arguments):
        return islice(routing.flow_bounds(*arguments), 5)

    monkeypatch.setattr("knncut.solvers.bounds.bound.dense_bounds", lambda *_: np.zeros(1))
    monkeypatch.setattr("knncut.solvers.bounds.bound.flow_bounds", first_bounds)
    monkeypatch.setattr(routing, "_MAX_PATH_VERTICES", 0)


@pytest.mark.usefixtures("five_electrical_rounds")
@pytest.mark.parametrize("solver_error", [0, 1e-3, 1e17])
def test_electrical_flows_prove_nothing_false_however_bad_the_solves(solver_error, monkeypatch):
    solve, rng, shares = electrical.conjugate_gradients, np.random.default_rng(0), []

    def solve_badly(*system):
        u = solve(*system)
        u += solver_error * rng.normal(size=u.shape)
        return u

    monkeypatch.setattr(electrical, "conjugate_gradients", solve_badly)
    for seed in range(60):
        objective, n_clusters = OBJECTIVES[seed % 4], int(rng.choice([2, 2, 3, 4]))
        weights = random_weights(seed, rng.integers(4, 9), connected=seed % 3)
        spread = np.triu(10 ** (12 * (seed % 5 == 0) * rng.uniform(-1, 1, weights.shape)))
        weights = weights * (spread + spread.T)
        best = brute_force(weights, objective, n_clusters)
        graph = knncut.Graph(weights)
        bound = knncut.lower_bound(graph, objective, n_clusters, time_limit=np.inf, n_jobs=1)
        assert 0 <= bound <= best
        shares += [bound / best] if best else []
    assert np.median(shares) > 0.5 or solver_error > 1


@pytest.mark.usefixtures("five_electrical_rounds")
def test_a_few_electrical_rounds_come_close_on_any_number_of_threads():
    graph = knncut.Graph(nx.grid_2d_graph(100, 50))
    one, two = (knncut.lower_bound(graph, time_limit=np.inf, n_jobs=n) for n in (1, 2))
    assert one == two
    assert 0.7 < one / (50 / 2500) <= 1


@pytest.mark.usefixtures("five_electrical_rounds")
def test_a_faint_edge_does_not_spoil_electrical_flows():
    grid = nx.grid_2d_graph(20, 10)
    nx.set_edge_attributes(grid, 1.0, "weight")
    grid.add_edge((0, 0), (19, 9), weight=1e-30)
    assert 0.7 < knncut.lower_bound(grid, time_limit=np.inf) / (10 / 100) <= 1


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_copies_count_as_mass(objective):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        graph = knncut.knn_graph(np.repeat(rng.random((9, 2)), rng.integers(1, 30, 9), axis=0), 4)
        best = brute_force(graph.adjacency, objective, 2, 1, graph.mass)
        assert best / 3 <= quick_bound(graph, objective) <= best


@pytest.mark.parametrize("scale", [1e-200, 1 / 3, 1e200])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_rounding_does_not_lift_a_tight_bound_over_the_optimum(objective, scale):
    for n_vertices in (2, 4, 6):
        graph = knncut.Graph(np.full((n_vertices, n_vertices), scale))
        best = knncut.cut_value(graph, np.arange(n_vertices) % 2, objective)
        assert quick_bound(graph, objective) <= best
        if scale > 1e-100:
            assert quick_bound(graph, objective) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_flows_come_close_on_a_geometric_graph(objective):
    graph = knncut.knn_graph(np.random.default_rng(0).random((60, 2)), 6, weights="binary")
    value = knncut.balanced_cut(graph, objective=objective).value
    assert 0.85 * value < knncut.lower_bound(graph, objective, time_limit=np.inf) <= value


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("n_copies", [1, 2])
def test_flows_come_close_when_many_clusters_are_real(objective, n_copies):
    ring = nx.disjoint_union_all([nx.grid_2d_graph(4, 4)] * 6)
    ring.add_weighted_edges_from((16 * grid, (16 * grid + 31) % 96, 1) for grid in range(6))
    graph, labels = nx.disjoint_union_all([ring] * n_copies), np.arange(96 * n_copies) // 16
    value = knncut.cut_value(graph, labels, objective)
    assert 0.8 * value < knncut.lower_bound(graph, objective, 6 * n_copies, time_limit=np.inf)


def test_an_uneven_cut_is_bounded_tightly():
    lollipop = nx.lollipop_graph(20, 3)
    assert knncut.lower_bound(lollipop) == pytest.approx(1 / 3, rel=0.02)


def test_a_large_graph_gets_the_spectral_bound_from_inertia_counts(monkeypatch):
    monkeypatch.setattr("knncut.solvers.bounds.bound.flow_bounds", lambda *_: iter(()))
    monkeypatch.setattr("knncut.solvers.bounds.spectrum.MAX_DENSE", 200)
    graph = nx.random_regular_graph(8, 500, seed=0)
    eigenvalues = np.linalg.eigvalsh(nx.laplacian_matrix(graph).toarray())[:3]
    problem = knncut.Graph(graph), "ratio", 3
    bound = knncut.lower_bound(*problem, time_limit=np.inf, progress=True)
    assert 0.99 < bound / (eigenvalues.sum() / 500) < 1


def test_trivial_problems_have_bound_0():
    assert knncut.lower_bound(nx.path_graph(5), n_clusters=1) == 0
    assert knncut.lower_bound(nx.disjoint_union(nx.path_graph(5), nx.path_graph(2))) == 0


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="Cannot make 4 clusters of 3"):
        knncut.lower_bound(nx.path_graph(3), n_clusters=4)
    with pytest.raises(ValueError, match="time_limit must be a number above 0"):
        knncut.lower_bound(nx.path_graph(3), time_limit=0)
    with pytest.raises(TypeError, match="knn_graph"):
        knncut.lower_bound(np.eye(3))


@pytest.mark.parametrize("method", ["multilevel", "spectral"])
def test_certify_bounds_the_problem_without_its_fragments(method):
    graph = nx.disjoint_union(nx.grid_2d_graph(10, 5), nx.empty_graph(1))
    with pytest.warns(knncut.KnncutWarning, match="set aside"):
        cut = knncut.cheeger(graph, method=method, certify=True)
    assert 0.18 < cut.lower_bound <= cut.solved_value == 0.2
    assert cut.gap == pytest.approx(1 - cut.lower_bound / 0.2)
    assert "lower bound: 0." in repr(cut)


def test_a_bound_that_meets_the_value_is_a_proof():
    assert not knncut.cheeger(nx.path_graph(10)).optimal
    assert knncut.cheeger(nx.path_graph(10), certify=True).optimal
    apart = knncut.cheeger(nx.disjoint_union(nx.path_graph(5), nx.path_graph(5)), certify=True)
    assert (apart.lower_bound, apart.gap, apart.optimal) == (0, 0, True)
