import networkx as nx
import numpy as np
import pytest
from oracles import OBJECTIVES, blobs, random_weights, same_partition, slow_values
from scipy import linalg, sparse

import knncut


def square_graph(n_points, seed=0):
    return knncut.knn_graph(np.random.default_rng(seed).random((n_points, 2)))


def eigenvalues_of(graph, embedding):
    return [knncut.total_variation(graph, u, p=2) for u in embedding.T]


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize(
    "graph",
    [
        knncut.Graph(random_weights(0, 30)),
        knncut.knn_graph(np.random.default_rng(0).integers(0, 12, (500, 2))),
        square_graph(900),
        knncut.Graph(nx.random_regular_graph(4, 700, seed=0)),
        knncut.Graph(nx.path_graph(800)),
        knncut.Graph(nx.hypercube_graph(9)),
        knncut.Graph(nx.star_graph(400)),
        knncut.Graph(nx.complete_graph(200)),
        knncut.Graph(nx.barabasi_albert_graph(600, 3, seed=0)),
        knncut.Graph(sparse.block_diag([square_graph(300, seed).adjacency for seed in range(3)])),
    ],
    ids=[
        "small",
        "copies",
        "square",
        "expander",
        "path",
        "cube",
        "star",
        "complete",
        "hubs",
        "apart",
    ],
)
def test_the_embedding_has_scipys_eigenvalues(graph, normalized):
    weights = graph.adjacency.toarray()
    degree = weights.sum(axis=1)
    mass = degree if normalized else graph.mass
    expected = linalg.eigvalsh(np.diag(degree) - weights, np.diag(mass))[1:6]
    embedding = knncut.spectral_embedding(graph, 5, normalized=normalized)
    assert eigenvalues_of(graph, embedding) == pytest.approx(expected, rel=1e-5, abs=1e-13)

    row_mass = (mass / graph.mass)[graph.vertex_of_row]
    assert embedding.T * row_mass @ embedding == pytest.approx(np.eye(5), abs=1e-8)
    assert row_mass @ embedding == pytest.approx(np.zeros(5), abs=1e-8)


def test_a_large_grid_has_its_known_eigenvalues():
    graph = knncut.Graph(nx.grid_2d_graph(150, 100))
    across, down = 4 * np.sin(np.pi / 2 / np.array([150, 100])) ** 2
    found = eigenvalues_of(graph, knncut.spectral_embedding(graph, 3))
    assert found == pytest.approx([across, down, across + down], rel=1e-3)


def test_it_works_when_the_graph_will_not_coarsen(monkeypatch):
    graph = knncut.Graph(nx.random_regular_graph(6, 2100, seed=0))
    expected = eigenvalues_of(graph, knncut.spectral_embedding(graph, 1))
    monkeypatch.setattr("knncut.linalg.eigenpairs.coarsen", lambda *_, **__: [])
    found = eigenvalues_of(graph, knncut.spectral_embedding(graph, 1))
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_two_clusters_are_the_best_level_set_of_the_fiedler_vector(objective):
    weights = random_weights(3, 40, weighted=True)
    cut = knncut.balanced_cut(
        knncut.Graph(weights), objective=objective, method="spectral", min_size=1
    )
    normalized = objective in ("conductance", "normalized")
    fiedler = knncut.spectral_embedding(cut.graph, 1, normalized=normalized)[:, 0]
    level_sets = (fiedler > np.sort(fiedler)[:-1, None]).astype(int)
    assert cut.relaxed == pytest.approx(fiedler)
    assert cut.value == pytest.approx(slow_values(weights, level_sets, objective).min())
    assert (cut.history, cut.optimal, cut.lower_bound) == ((), False, None)


def test_more_clusters_are_rounded_from_the_embedding():
    X, truth = blobs([200] * 5, [[0, 0], [6, 0], [12, 0], [3, 5], [9, 5]])
    cut = knncut.normalized_cut(X, n_clusters=5, method="spectral")
    assert cut.relaxed.shape == (1000, 4)
    assert sum(np.bincount(truth[cut.labels == label]).max() for label in range(5)) > 980


@pytest.mark.parametrize("bridge", [1e-6, 1e-14, 1e-40])
def test_nearly_disconnected_parts_are_found(bridge):
    weights = sparse.block_diag([square_graph(400, seed).adjacency for seed in range(4)]).tolil()
    for end in (400, 800, 1200):
        weights[0, end] = weights[end, 0] = bridge
    cut = knncut.cheeger(knncut.Graph(weights), n_clusters=4, method="spectral")
    assert same_partition(cut.labels, np.arange(1600) // 400)


@pytest.mark.parametrize("objective", ["cheeger", "conductance"])
def test_components_under_the_floor_do_not_take_the_eigenvector(objective):
    barbell = nx.barbell_graph(30, 0)
    graph = nx.disjoint_union_all([barbell, nx.path_graph(2), nx.empty_graph(3)])
    cut = knncut.balanced_cut(graph, objective=objective, method="spectral", min_size=10)
    assert same_partition(cut.labels[:60], np.arange(60) // 30)


def test_fragments_have_no_relaxed_value():
    graph = nx.disjoint_union(nx.barbell_graph(30, 0), nx.empty_graph(1))
    with pytest.warns(knncut.KnncutWarning, match="set aside"):
        cut = knncut.cheeger(graph, method="spectral")
    assert np.array_equal(np.isnan(cut.relaxed), cut.fragments)


def test_weights_over_24_powers_of_ten_give_a_finite_embedding():
    upper = sparse.triu(square_graph(1500).adjacency)
    upper.data = 10 ** np.random.default_rng(0).uniform(-12, 12, upper.nnz)
    graph = knncut.Graph(upper + upper.T)
    cut = knncut.normalized_cut(graph, method="spectral", min_size=1)
    assert np.isfinite(cut.relaxed).all()
    assert cut.value < 1e-4


def test_a_small_graph_with_wild_weights_has_scipys_eigenvalues():
    for seed in range(6):
        upper = sparse.triu(knncut.Graph(nx.complete_bipartite_graph(3, 300)).adjacency)
        upper.data = 10 ** np.random.default_rng(seed).uniform(-12, 12, upper.nnz)
        weights = (upper + upper.T).toarray()
        graph, expected = knncut.Graph(weights), linalg.eigvalsh(np.diag(weights.sum(0)) - weights)
        found = eigenvalues_of(graph, knncut.spectral_embedding(graph, 30))
        assert found == pytest.approx(expected[1:31], rel=1e-3, abs=1e-13 * expected[-1])


def test_threads_and_row_order_do_not_matter():
    X = np.random.default_rng(0).random((12_000, 2))
    order = np.random.default_rng(1).permutation(len(X))
    first = knncut.cheeger(X, n_clusters=4, method="spectral", n_jobs=1)
    second = knncut.cheeger(X[order], n_clusters=4, method="spectral", n_jobs=2)
    assert np.array_equal(first.labels[order], second.labels)
    assert np.array_equal(first.relaxed[order], second.relaxed)


def test_requests_that_cannot_be_met_are_refused():
    path = knncut.Graph(nx.path_graph(2500))
    with pytest.raises(ValueError, match="less than the graph's 2,500 vertices"):
        knncut.spectral_embedding(path, 2500)
    with pytest.raises(ValueError, match=r'limit of 200.*method="multilevel"'):
        knncut.cheeger(path, n_clusters=300, method="spectral")
    with pytest.raises(TypeError, match="knn_graph"):
        knncut.spectral_embedding(np.eye(3))
