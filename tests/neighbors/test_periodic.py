import numpy as np
import pytest
from scipy import sparse

import knncut


def distances_by_hand(X, period):
    gaps = np.abs(X[:, None] - X[None]) % period
    distances = np.linalg.norm(np.minimum(gaps, period - gaps), axis=2)
    np.fill_diagonal(distances, np.inf)
    return distances


BOXES = [(1, 1.0), (2, 2.5), (3, [1, 2, 0.5]), (2, [2 * np.pi, np.inf]), (20, 1)]


@pytest.mark.parametrize(("n_columns", "period"), BOXES)
@pytest.mark.parametrize("k", [1, 7, 149])
def test_knn_graph_matches_brute_force(n_columns, period, k):
    X = np.random.default_rng(k).normal(0, 3, (150, n_columns))
    distances = distances_by_hand(X, np.array(period))
    radii = np.sort(distances, axis=1)[:, [k - 1]]
    chosen = np.exp(-4 * (distances / radii) ** 2) * (distances <= radii)
    graph = knncut.knn_graph(X, k, period=period)
    np.testing.assert_allclose(graph.adjacency.toarray(), (chosen + chosen.T) / 2, atol=1e-9)


@pytest.mark.parametrize(("n_columns", "period"), BOXES)
def test_epsilon_graph_matches_brute_force(n_columns, period):
    X = np.random.default_rng(0).normal(0, 3, (150, n_columns))
    distances = distances_by_hand(X, np.array(period))
    radius = 1.001 * np.quantile(distances, 0.1)
    graph = knncut.epsilon_graph(X, radius, period=period)
    np.testing.assert_array_equal(graph.adjacency.toarray(), distances <= radius)


@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_stray_points_see_round_the_box(n_columns):
    generator = np.random.default_rng(n_columns)
    clump = generator.normal(0, 0.01, (600, n_columns))
    X = np.vstack([clump, generator.random((12, n_columns))])
    distances = distances_by_hand(X, 1)
    chosen = distances <= np.sort(distances, axis=1)[:, [4]]
    graph = knncut.knn_graph(X, 5, period=1, weights="binary")
    np.testing.assert_array_equal(graph.adjacency.toarray(), chosen | chosen.T)


def test_rows_a_period_apart_are_copies():
    graph = knncut.knn_graph([[0], [360], [-1e-20], [90], [-270], [200]], 1, period=360)
    assert graph.vertex_of_row.tolist() == [0, 0, 0, 1, 1, 2]
    assert "periodic" in repr(graph)


def test_points_too_near_to_measure_get_no_self_loops():
    X = np.array([[0], [1e-200], [2e-200], [3e-200], [0.3], [0.6]])
    X = np.vstack([X, np.linspace(0.7, 0.9, 5)[:, None]])
    adjacency = knncut.knn_graph(X, 2, period=1, weights="binary").adjacency
    assert not adjacency.diagonal().any()
    assert adjacency.sum(axis=1).min() >= 2


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_scale_does_not_matter_and_input_is_kept(scale):
    X = np.random.default_rng(0).normal(size=(100, 3)) * [1, 1, 0]
    period, scaled = np.array([1, np.inf, np.inf]), X * scale
    expected = knncut.knn_graph(X, 5, period=period).adjacency
    found = knncut.knn_graph(scaled, 5, period=period * scale).adjacency
    np.testing.assert_allclose(found.toarray(), expected.toarray())
    np.testing.assert_array_equal(scaled, X * scale)


def test_ties_on_a_lattice_ignore_row_order_and_threads():
    X = np.indices((12, 12)).reshape(2, -1).T
    order = np.random.default_rng(0).permutation(len(X))
    graph = knncut.knn_graph(X, 6, period=12, n_jobs=1)
    shuffled = knncut.knn_graph(X[order], 6, period=12, n_jobs=2)
    assert (graph.adjacency[order][:, order] != shuffled.adjacency).nnz == 0


def test_a_fragment_joins_the_cluster_across_the_seam():
    X = np.r_[np.linspace(0.01, 0.2, 300), np.linspace(0.5, 0.7, 300), np.linspace(0.95, 0.96, 6)]
    with pytest.warns(knncut.KnncutWarning, match="set aside"):
        labels = knncut.cheeger(knncut.knn_graph(X[:, None], 5, period=1)).labels
    assert labels[-1] == labels[0] != labels[300]


@pytest.mark.parametrize("period", [0, -1, np.nan, [1, 2, 3], [1, None], "1", True])
def test_bad_periods_are_refused(period):
    with pytest.raises(ValueError, match="period must be a positive number"):
        knncut.knn_graph(np.eye(4, 2), 1, period=period)


def test_period_needs_dense_euclidean_points():
    with pytest.raises(ValueError, match="euclidean"):
        knncut.knn_graph(np.eye(4), 1, period=2, metric="cosine")
    with pytest.raises(ValueError, match="dense"):
        knncut.knn_graph(sparse.eye_array(20), 1, period=2)


def test_points_crowded_at_the_seam_keep_their_order():
    X = np.append(np.random.default_rng(0).random(1000), np.arange(40) * 1e-20)[:, None]
    adjacency = knncut.knn_graph(X, period=1).adjacency
    assert set(range(1001, 1011)) <= set(adjacency[[1000]].indices)
