from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import blobs, same_partition, slow_knn_weights
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from sklearn.metrics import adjusted_rand_score

import knncut
from knncut.graph.build import as_graph
from knncut.graph.canonical import find_components


@pytest.mark.parametrize("n_columns", [2, 20])
@pytest.mark.parametrize("mutual", [False, True])
@pytest.mark.parametrize("weights", ["gaussian", "binary"])
def test_weights_follow_the_definition(weights, mutual, n_columns):
    X = np.random.default_rng(0).normal(size=(200, n_columns))
    graph = knncut.knn_graph(X, 4, weights=weights, mutual=mutual)
    expected = slow_knn_weights(X, 4, weights, mutual)
    assert isinstance(graph.adjacency, sparse.csr_array)
    np.testing.assert_allclose(graph.adjacency.toarray(), expected, rtol=1e-8)
    n_components, component = connected_components(expected)
    assert graph.n_components == n_components
    assert same_partition(graph.canonical.rows.to_rows(graph.canonical.component), component)


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "correlation", "canberra"])
def test_other_metrics_follow_the_definition(metric):
    X = np.random.default_rng(0).normal(size=(150, 5))
    adjacency = knncut.knn_graph(X, 6, metric=metric).adjacency.toarray()
    np.testing.assert_allclose(adjacency, slow_knn_weights(X, 6, metric=metric), rtol=1e-8)


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
def test_metrics_that_learn_a_scale_ignore_the_units(metric):
    X = np.random.default_rng(0).normal(size=(150, 3))
    first, second = (knncut.knn_graph(X * unit, metric=metric) for unit in (1, [1, 50, 0.1]))
    assert abs(first.adjacency - second.adjacency).max() < 1e-8


def test_cosine_is_euclidean_on_unit_rows():
    X = np.random.default_rng(0).normal(size=(150, 12))
    expected = slow_knn_weights(X / np.linalg.norm(X, axis=1, keepdims=True), 6)
    adjacency = knncut.knn_graph(X, 6, metric="cosine").adjacency.toarray()
    np.testing.assert_allclose(adjacency, expected, rtol=1e-8)


@given(seed=st.integers(0, 10**6), n_columns=st.sampled_from([2, 5, 15]), power=st.floats(-20, 20))
def test_scaling_and_rotation_keep_the_graph(seed, n_columns, power):
    X = np.random.default_rng(seed).normal(size=(120, n_columns))
    moved = X @ ortho_group.rvs(n_columns, random_state=seed) * 10**power
    assert abs(knncut.knn_graph(X).adjacency - knncut.knn_graph(moved).adjacency).max() < 1e-8


def test_vertices_are_numbered_by_first_appearance():
    graph = knncut.knn_graph([[5], [1], [5], [0], [1], [5]], 1, weights="binary")
    assert graph.vertex_of_row.tolist() == [0, 1, 0, 2, 1, 0]
    assert graph.mass.tolist() == [3, 2, 1]
    assert graph.adjacency.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_copies_add_edge_weight():
    X, copies = np.random.default_rng(0).random((30, 2)), np.arange(30) % 4 + 1
    graph, plain = knncut.knn_graph(X.repeat(copies, axis=0), 4), knncut.knn_graph(X, 4)
    expected = slow_knn_weights(X, 4) * np.sqrt(np.outer(copies, copies))
    np.testing.assert_allclose(graph.adjacency.toarray(), expected, rtol=1e-8)
    assert knncut.gtv(graph, X[:, 0].repeat(copies)) == pytest.approx(knncut.gtv(plain, X[:, 0]))


def test_a_survey_with_many_equal_answers():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=30_000)
    answers = (np.arange(12) // 4 == group[:, None]) ^ (rng.random((30_000, 12)) < 0.08)
    assert adjusted_rand_score(group, knncut.cheeger(answers, n_clusters=3).labels) > 0.98


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_the_geometry_holds_the_true_distances(metric, unit):
    X = np.random.default_rng(0).random((60, 3)) + np.arange(60)[:, None] % 3 * 10
    canonical = knncut.knn_graph(X * unit, 5, metric=metric).canonical
    geometry, links = canonical.geometry, canonical.geometry.links
    true = cdist(*[canonical.rows.to_vertices(X)] * 2, metric) * (unit / geometry.unit)
    assert np.array_equal(geometry.neighbors, true.argsort()[:, 1:6])
    np.testing.assert_allclose(geometry.lengths, np.sort(true)[:, 1:6], rtol=1e-6)
    np.testing.assert_allclose(links.lengths, true[links.first, links.second], rtol=1e-6)
    assert len(links.lengths) >= 2
    assert np.median(geometry.reach) == pytest.approx(1)


@pytest.mark.parametrize("name", ["k", "dim", "mass", "adjacency", "n_rows", "vertex_of_row"])
def test_a_graph_cannot_be_changed(name):
    graph = knncut.knn_graph(np.arange(9)[:, None], 2)
    with pytest.raises(AttributeError, match="cannot be changed"):
        setattr(graph, name, 1)
    with pytest.raises(ValueError, match="read-only"):
        graph.mass[0] = 5


@pytest.mark.parametrize("n_distinct", [1, 2, 6])
def test_k_is_lowered_to_fit(n_distinct):
    with pytest.warns(knncut.KnncutWarning, match=f"lowered to {n_distinct - 1}"):
        graph = knncut.knn_graph(np.arange(30)[:, None] % n_distinct, 10)
    assert (graph.k, graph.n_edges) == (n_distinct - 1, n_distinct * (n_distinct - 1) // 2)


@pytest.mark.parametrize("options", [{}, {"weights": "binary"}])
def test_a_weight_of_three_is_three_copies(options):
    rng = np.random.default_rng(0)
    X, counts = rng.random((300, 2)).round(2), rng.integers(1, 6, 300)
    weighted = knncut.knn_graph(X, sample_weight=counts, **options)
    repeated = knncut.knn_graph(X.repeat(counts, axis=0), **options)
    assert (weighted.adjacency != repeated.adjacency).nnz == 0
    assert np.array_equal(weighted.mass, repeated.mass)
    first, second = (knncut.cheeger(graph, n_clusters=3) for graph in (weighted, repeated))
    assert np.array_equal(first.labels.repeat(counts), second.labels)
    assert first.value == second.value


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_the_unit_of_the_weights_does_not_matter(n_clusters):
    X, truth = blobs([200, 100, 40], [[0, 0], [10, 0], [0, 20]])
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    for unit in (2.0**-40, 1, 2.0**40):
        assert same_partition(
            knncut.cluster(X, n_clusters, sample_weight=weights * unit).labels, truth
        )


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 0, 1], "0 at row 1. Drop"),
        ([1, 1, -2], "-2 at row 2. Drop"),
        ([1, np.nan, 1], "nan at row 1"),
        ([1, 1e300, 1], "Rescale or clip"),
        ([1, 1], "each of the 3 rows"),
        (np.ma.array([1, 1, 1], mask=[0, 1, 0]), "masked at row 1"),
    ],
)
def test_bad_weights_are_explained(weights, message):
    with pytest.raises(ValueError, match=message):
        knncut.knn_graph([[0], [1], [3]], 1, sample_weight=weights)


def test_an_option_that_a_given_graph_would_ignore_is_refused():
    graph = knncut.knn_graph(np.arange(30)[:, None], "theory", weights="binary")
    assert as_graph(graph, "theory", 1, False, weights="binary", mutual=None) is graph
    for option in ({"weights": "gaussian"}, {"mutual": True}, {"metric": "cosine"}):
        with pytest.raises(ValueError, match="already a graph"):
            as_graph(graph, None, 1, False, **option)
    with pytest.raises(ValueError, match="sample_weight to knn_graph"):
        as_graph(graph, None, 1, False, np.ones(30))


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [2, 20])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
def test_epsilon_graphs_follow_the_definition(metric, n_columns, wrap):
    X = np.random.default_rng(0).normal(size=(200, n_columns))
    distances = cdist(X, X, metric)
    radius = np.quantile(distances, 0.04) * 1.001
    graph = knncut.epsilon_graph(wrap(X), radius, metric=metric)
    assert np.array_equal(
        graph.adjacency.toarray(), (distances <= radius) & ~np.eye(200, dtype=bool)
    )


def test_graphs_too_large_for_memory_are_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=8e9))
    X = np.random.default_rng(0).random((500_000, 2))
    with pytest.raises(MemoryError, match=r"GB.*smaller radius"):
        knncut.epsilon_graph(X, 10.0)
    with pytest.raises(MemoryError, match=r"GB.*smaller k"):
        knncut.knn_graph(X, 4_000)
    with pytest.raises(ValueError, match=r"limit.*smaller k"):
        knncut.knn_graph(X, 400_000)


def test_components_within_labels():
    path = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(6, 6)).tocsr()
    assert find_components(path, np.int32([0, 0, 1, 1, 0, 2])).tolist() == [0, 0, 1, 1, 2, 3]
