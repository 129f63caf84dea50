import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

import knncut
from knncut.neighbors.cells import CellSearch
from knncut.neighbors.index import Index
from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.sparse import SparseSearch
from knncut.neighbors.tree import TreeSearch
from knncut.runtime.workers import Workers

pytestmark = pytest.mark.filterwarnings("ignore:The spread of")

CLOUDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lattice": lambda rng, shape: rng.integers(0, 9, shape).astype(float),
    "heavy tails": lambda rng, shape: np.exp(10 * rng.normal(size=shape)),
    "far clumps": lambda rng, shape: rng.random(shape) + 1e7 * rng.integers(0, 2, (shape[0], 1)),
}


SEARCHES = {
    "tree": lambda cloud: TreeSearch(cloud, Workers()),
    "exact cells": lambda cloud: CellSearch(cloud, Workers(), exact=True),
    "cells": lambda cloud: CellSearch(cloud, Workers()),
    "metric": MetricSearch,
}


def searched(kind, X):
    """An index that is made to use this search, and its points' distances, by brute force."""
    index = Index(X, workers=Workers())
    index._search = {**SEARCHES, "sparse": SparseSearch}[kind](index._cloud)
    points = X[np.unique(index.point_of_row, return_index=True)[1]]
    points = points.toarray() if sparse.issparse(points) else points
    return index, cdist(points, points) + np.diag(np.full(len(points), np.inf))


@pytest.mark.parametrize("search_type", ["tree", "exact cells"])
@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(sorted(CLOUDS)),
    n_rows=st.sampled_from([20, 33, 300, 1400]),
    n_columns=st.sampled_from([1, 2, 3, 7, 25]),
    k=st.sampled_from([1, 4, 40]),
)
def test_exact_searches_match_all_pairs(search_type, seed, kind, n_rows, n_columns, k):
    X = CLOUDS[kind](np.random.default_rng(seed), (n_rows, n_columns))
    search, distances = searched(search_type, X)
    k = min(k, len(distances) - 1)
    neighbors, found = search.nearest(k, Workers())
    np.testing.assert_allclose(found, np.sort(distances, axis=1)[:, :k], rtol=1e-9)
    np.testing.assert_allclose(found, np.take_along_axis(distances, neighbors, 1), rtol=1e-9)
    assert all(len(set(row)) == k for row in neighbors.tolist())


@pytest.mark.parametrize("search_type", ["tree", "exact cells"])
def test_ties_go_to_the_lowest_rank(search_type):
    search, distances = searched(search_type, np.indices((12, 12)).reshape(2, -1).T)
    ranks = np.broadcast_to(search._search.rank_of_point, distances.shape)
    assert np.array_equal(search.nearest(10, Workers())[0], np.lexsort((ranks, distances))[:, :10])


@pytest.mark.parametrize("kind", CLOUDS)
def test_processors_without_byte_products_find_the_same_neighbours(kind, monkeypatch):
    X = CLOUDS[kind](np.random.default_rng(0), (1400, 37))
    monkeypatch.setattr("knncut.neighbors.scan.code_type", lambda: np.float32)
    search, distances = searched("exact cells", X)
    np.testing.assert_allclose(
        search.nearest(5, Workers())[1], np.sort(distances)[:, :5], rtol=1e-9
    )


def test_rows_too_wide_for_32_bit_products_of_full_codes():
    rng = np.random.default_rng(0)
    signs = np.where(rng.random((1, 150_000)) < 0.5, -1.0, 1.0)
    X = signs * np.linspace(-1, 1, 12)[:, None] ** 3
    search, distances = searched("exact cells", X)
    np.testing.assert_allclose(search.nearest(1, Workers())[1][:, 0], distances.min(1), rtol=1e-9)


def test_a_tree_built_in_parts_is_the_same_tree(monkeypatch):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    whole = Index(X, workers=Workers())
    monkeypatch.setattr("knncut.neighbors.tree._SUBTREE_SIZE", 40)
    parts = Index(X, workers=Workers())
    assert np.array_equal(whole.point_of_row, parts.point_of_row)
    np.testing.assert_equal(whole.nearest(5, Workers()), parts.nearest(5, Workers()))


def test_sparse_rows_match_all_pairs():
    X = sparse.random_array((1300, 60), density=0.1, rng=0)
    search, distances = searched("sparse", X.tocsr())
    np.testing.assert_allclose(
        search.nearest(5, Workers())[1], np.sort(distances, axis=1)[:, :5], rtol=1e-9
    )


SPARSE_VALUES = {
    "positive": lambda rng, n: rng.random(n),
    "signed": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: np.ones(n),
    "heavy tails": lambda rng, n: np.exp(20 * rng.normal(size=n)),
}


@pytest.mark.parametrize("kind", SPARSE_VALUES)
def test_the_cosine_filter_loses_no_neighbour(kind, monkeypatch):
    rng = np.random.default_rng(0)
    places = rng.integers(2300, size=30_000), (300 ** rng.random(30_000)).astype(int)
    X = sparse.csr_array((SPARSE_VALUES[kind](rng, 30_000), places), shape=(2301, 300))
    search, new = Index(X, workers=Workers()), 2 * X[:300]
    found = search.nearest(4, Workers()), search.query(new, 4, Workers())
    assert "_filter" in vars(search._search)
    monkeypatch.setattr("knncut.neighbors.sparse._MIN_FILTERED_QUERIES", np.inf)
    np.testing.assert_equal(found, (search.nearest(4, Workers()), search.query(new, 4, Workers())))


@pytest.mark.parametrize("signs", [[1], [-1, 1]])
def test_the_approximate_sparse_search_keeps_its_recall_in_any_row_order(signs, monkeypatch):
    monkeypatch.setattr("knncut.neighbors.sparse._PAIR_COST", 0.1)
    rng = np.random.default_rng(0)
    rows, words = rng.integers(5000, size=150_000), (4000 ** rng.random(150_000)).astype(int)
    weights = np.log(1 + words) * rng.choice(signs, 4000)[words]
    X = sparse.vstack(
        [
            sparse.csr_array((weights, (rows, words)), (5000, 4020)),
            sparse.eye_array(20, 4020, k=4000),
        ]
    ).tocsr()
    exact, order = knncut.knn_graph(X, metric="cosine", neighbors="exact"), rng.permutation(5020)
    rough, shuffled = (knncut.knn_graph(some, metric="cosine") for some in (X, X[order]))
    assert (exact.neighbors, rough.neighbors) == ("exact", "approximate")
    assert exact.adjacency.multiply(rough.adjacency).nnz >= 0.95 * exact.adjacency.nnz
    assert (rough.adjacency[order][:, order] != shuffled.adjacency).nnz == 0


@pytest.mark.parametrize("search_type", SEARCHES)
def test_nearest_outside_matches_all_pairs(search_type):
    X = np.random.default_rng(0).normal(size=(600, 3))
    search, distances = searched(search_type, X)
    group = (np.arange(600) // 130).astype(np.int32)
    queries = np.arange(0, 600, 7, dtype=np.int32)
    distances[group[:, None] == group] = np.inf
    found, lengths = search.nearest_outside(queries, group, Workers())
    assert np.array_equal(found, distances[queries].argmin(1))
    np.testing.assert_allclose(lengths, distances[queries].min(1), rtol=1e-9)


@pytest.mark.parametrize("intrinsic", [3, 8, 20])
def test_the_approximate_search_keeps_its_recall(intrinsic):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, intrinsic)) @ rng.normal(size=(intrinsic, 40))
    exact = knncut.knn_graph(X, weights="binary", neighbors="exact")
    rough = knncut.knn_graph(X, weights="binary", neighbors="approximate")
    assert (exact.neighbors, rough.neighbors) == ("exact", "approximate")
    assert exact.adjacency.multiply(rough.adjacency).nnz >= 0.98 * exact.adjacency.nnz


@pytest.mark.parametrize(("intrinsic", "is_exact"), [(3, True), (8, False)])
def test_many_narrow_rows_go_to_the_tree_if_their_dimension_is_low(
    intrinsic, is_exact, monkeypatch
):
    monkeypatch.setattr("knncut.neighbors.choice._MAX_EXACT_WORK", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, intrinsic)) @ np.linalg.qr(rng.normal(size=(8, 8)))[0][:intrinsic]
    assert (knncut.knn_graph(X).neighbors == "exact") == is_exact


def test_the_points_with_the_farthest_neighbours_get_their_true_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 4)) @ rng.normal(size=(4, 60))
    X[:50] = 30 * rng.normal(size=(50, 60))
    index = Index(X, workers=Workers(), mode="approximate")
    distances = index.nearest(10, Workers())[1][index.point_of_row[:50]]
    assert not index.exact
    np.testing.assert_allclose(distances, np.sort(cdist(X[:50], X))[:, 1:11], rtol=1e-9)


def test_noise_offers_no_short_cut_and_gets_the_exact_search():
    X = np.random.default_rng(0).normal(size=(3000, 200))
    assert knncut.knn_graph(X, neighbors="approximate").neighbors == "exact"


def test_the_approximate_search_ignores_row_order_and_threads():
    rng = np.random.default_rng(0)
    X, order = rng.normal(size=(6000, 5)) @ rng.normal(size=(5, 30)), rng.permutation(6000)
    first = knncut.cheeger(X, neighbors="approximate", n_jobs=1)
    second = knncut.cheeger(X[order], neighbors="approximate", n_jobs=2)
    assert first.graph.neighbors == "approximate"
    assert np.array_equal(first.labels[order], second.labels)


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev"])
@pytest.mark.parametrize("n_columns", [1, 3, 40])
@pytest.mark.parametrize("scale", [1, 2.0**600])
def test_other_norms_match_all_pairs(metric, n_columns, scale):
    X = np.random.default_rng(0).normal(size=(300, n_columns))
    distances = cdist(X, X, metric) + np.diag(np.full(len(X), np.inf))
    radii = np.sort(distances, axis=1)[:, [6]]
    chosen = np.exp(-4 * (distances / radii) ** 2) * (distances <= radii)
    found = knncut.knn_graph(X * scale, 7, metric=metric).adjacency.toarray()
    np.testing.assert_allclose(found, (chosen + chosen.T) / 2, atol=1e-9)
    radius = 1.001 * np.median(radii)
    found = knncut.epsilon_graph(X * scale, radius * scale, metric=metric).adjacency.toarray()
    assert np.array_equal(found, distances <= radius)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [10, 20])
@pytest.mark.parametrize("squared_radius", [2, 3, 6])
def test_a_pair_exactly_at_the_radius_is_within_it(stored, n_columns, squared_radius):
    X = np.unique(np.random.default_rng(0).random((1500, n_columns)) < 0.3, axis=0)
    expected = (cdist(X, X, "sqeuclidean") <= squared_radius) & ~np.eye(len(X), dtype=bool)
    found = knncut.epsilon_graph(stored(X), np.sqrt(squared_radius)).adjacency.toarray()
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("n_columns", [8, 12, 17])
def test_sparse_and_dense_rows_give_the_same_cut(n_columns):
    X = np.random.default_rng(0).random((800, n_columns))
    cuts = [knncut.cheeger(rows, n_clusters=5).labels for rows in (X, sparse.csr_array(X))]
    assert np.array_equal(*cuts)


def test_a_metric_need_not_be_hashable():
    class Gap:
        __hash__ = None

        def __call__(self, first, second):
            return np.linalg.norm(first - second)

    X = np.random.default_rng(0).random((40, 2))
    found, expected = knncut.knn_graph(X, metric=Gap()), knncut.knn_graph(X)
    np.testing.assert_allclose(found.adjacency.toarray(), expected.adjacency.toarray())


@pytest.mark.parametrize("n_columns", [2, 20])
def test_a_huge_radius_joins_all(n_columns):
    X = np.random.default_rng(0).random((30, n_columns))
    assert knncut.epsilon_graph(X, 1e308).n_edges == 30 * 29 // 2
