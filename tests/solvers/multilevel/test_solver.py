import networkx as nx
import numpy as np
import pytest
from oracles import OBJECTIVES, blobs, brute_force, random_weights
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks.networks import planted_network
from knncut.objectives.objective import check_objective
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

EFFORTS = ("fast", "standard", "thorough")


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("n_clusters", "max_vertices"), [(2, 16), (3, 10)])
def test_small_graphs_are_solved_to_the_optimum(objective, n_clusters, max_vertices):
    misses = 0
    for seed in range(200):
        weights = random_weights(seed, 4 + seed % (max_vertices - 3))
        graph = knncut.Graph(weights)
        cut = knncut.balanced_cut(graph, objective=objective, n_clusters=n_clusters, min_size=1)
        misses += cut.value != pytest.approx(brute_force(weights, objective, n_clusters))
    assert misses <= 2


@pytest.mark.parametrize("effort", EFFORTS[1:])
def test_a_long_grid_is_cut_straight_across_its_middle(effort):
    assert knncut.cheeger(nx.grid_2d_graph(30, 100), effort=effort).value == 30 / 1500


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sizes", [(2000, 100, 20), (5000, 5000, 60, 30)])
def test_small_clusters_are_not_lost(sizes, seed):
    centers = [[0, 0], [7, 0], [0, 7], [-6, -4]][: len(sizes)]
    X, truth = blobs(sizes, centers, seed=seed)
    cut = knncut.cheeger(X, n_clusters=len(sizes), min_size=1)
    assert cut.value <= knncut.cut_value(cut.graph, truth) * (1 + 1e-9)


def test_digits_beat_spectral_clustering_in_value_and_agreement():
    X, digit = load_digits(return_X_y=True)
    cut = knncut.cheeger(X, n_clusters=10)
    rival = SpectralClustering(10, affinity="precomputed", random_state=0)
    rival_labels = rival.fit_predict(cut.graph.adjacency)
    assert cut.value < knncut.cut_value(cut.graph, rival_labels)
    assert adjusted_rand_score(digit, cut.labels) > adjusted_rand_score(digit, rival_labels)


@pytest.mark.parametrize("effort", EFFORTS[:2])
def test_many_planted_groups_are_found_where_every_vertex_is_on_a_boundary(effort):
    graph = knncut.Graph(nx.planted_partition_graph(40, 50, 0.25, 0.003, seed=0))
    labels = knncut.cluster(graph, 40, effort=effort).labels
    assert adjusted_rand_score(np.arange(2000) // 50, labels) > 0.97


def test_more_effort_gives_lower_values():
    graph = knncut.knn_graph(np.random.default_rng(0).random((4000, 3)))
    fast, standard, thorough = (knncut.cheeger(graph, n_clusters=15, effort=e) for e in EFFORTS)
    assert fast.value > standard.value >= thorough.value


@pytest.mark.parametrize("n_clusters", [2, 50, 299, 300])
def test_every_cluster_is_used(n_clusters):
    X = np.random.default_rng(0).random((300, 2))
    assert len(set(knncut.cheeger(X, n_clusters=n_clusters, min_size=1).labels)) == n_clusters


ODD_GRAPHS = {
    "star": nx.star_graph(400),
    "complete": nx.complete_graph(120),
    "path": nx.path_graph(700),
    "hubs": nx.barabasi_albert_graph(600, 2, seed=0),
    "bipartite": nx.complete_bipartite_graph(3, 300),
    "with isolated vertices": nx.disjoint_union(nx.cycle_graph(300), nx.empty_graph(2)),
    "no edges": nx.empty_graph(200),
}


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("spread", [0, 12])
@pytest.mark.parametrize("name", ODD_GRAPHS)
def test_odd_graphs_and_extreme_weights_give_valid_cuts(name, spread, objective):
    graph, rng = ODD_GRAPHS[name].copy(), np.random.default_rng(0)
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] = 10 ** rng.uniform(-spread, spread)
    for n_clusters, min_size in [(2, 1), (5, 1), (4, 25)]:
        cut = knncut.balanced_cut(
            graph, objective=objective, n_clusters=n_clusters, min_size=min_size
        )
        assert len(cut.sizes) == n_clusters
        assert cut.sizes.min() >= min_size
        assert 0 <= cut.value == knncut.cut_value(graph, cut.labels, objective) < np.inf


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_unit_of_the_weights_does_not_matter(objective):
    edges = knncut.knn_graph(np.random.default_rng(0).random((1500, 2))).adjacency
    cuts = [
        knncut.balanced_cut(knncut.Graph(edges * unit), objective=objective, n_clusters=3)
        for unit in (1, 2.0**-600, 2.0**40)
    ]
    assert all(np.array_equal(cut.labels, cuts[0].labels) for cut in cuts)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(3))
def test_weak_links_are_found_among_weights_of_all_magnitudes(seed, objective):
    rng = np.random.default_rng(seed)
    upper = sparse.triu(knncut.knn_graph(rng.random((3000, 2))).adjacency)
    upper.data = 10 ** rng.uniform(-12, 12, upper.nnz)
    graph = knncut.Graph(upper + upper.T)
    # Single linkage is nearly optimal when a cut is as heavy as its heaviest edge.
    tree = minimum_spanning_tree(upper.power(-1)).tocoo()
    values = []
    for weakest in np.argsort(-tree.data)[:40]:
        rest = tree.copy()
        rest.data[weakest] = 0
        rest.eliminate_zeros()
        values.append(knncut.cut_value(graph, connected_components(rest)[1], objective))
    assert knncut.balanced_cut(graph, objective=objective, min_size=1).value <= 1.01 * min(values)


def test_groups_that_coarsening_mixes_do_not_collapse_into_one():
    graph, groups = planted_network(4, 0.4, n_vertices=6000)
    component = connected_components(graph.adjacency)[1]
    kept = component == np.bincount(component).argmax()
    edges, groups = graph.adjacency[kept][:, kept], groups[kept]
    objective, price = check_objective("conductance"), 0.3 * edges.sum() / 4
    problem = Problem(edges, np.ones(len(groups)), objective, 4, price=price)
    for seed in range(5):
        labels = solve_multilevel(problem, Settings("fast", seed, Workers()))
        assert problem.score(labels) < problem.score(groups)
