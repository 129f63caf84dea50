import pickle

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from knncut.neighbors.index import Index
from knncut.runtime.workers import Workers


def true_distances(first, second, metric):
    distances = cdist(first, second, metric)
    return np.sqrt(2 * abs(distances)) if metric == "cosine" else distances


@pytest.mark.parametrize(
    ("n_columns", "metric", "stored", "mode"),
    [
        (3, "euclidean", np.asarray, "auto"),
        (3, "cityblock", np.asarray, "auto"),
        (5, "canberra", np.asarray, "auto"),
        (30, "cosine", np.asarray, "auto"),
        (30, "euclidean", np.asarray, "approximate"),
        (30, "cosine", sparse.csr_array, "auto"),
        (30, "euclidean", lambda X: da.from_array(X, chunks=(150, -1)), "auto"),
    ],
)
def test_own_points_and_queries_get_true_distances_before_and_after_a_pickle(
    n_columns, metric, stored, mode
):
    X, new = np.split(np.random.default_rng(0).normal(size=(450, n_columns)), [400])
    index = Index(stored(X), metric, workers=Workers(), mode=mode)
    points = X[index.point_of_row.argsort()]
    neighbors, distances = index.nearest(4, Workers())
    expected = np.take_along_axis(true_distances(points, points, metric), neighbors, axis=1)
    np.testing.assert_allclose(distances, expected, rtol=1e-8)

    expected = true_distances(new, X, metric)
    for asked in (index, pickle.loads(pickle.dumps(index))):
        rows, distances = asked.query(new, 4, Workers())
        assert np.array_equal(rows, expected.argsort(axis=1)[:, :4])
        np.testing.assert_allclose(distances, np.sort(expected)[:, :4], rtol=1e-8)
        assert not asked.query(X[:20], 1, Workers())[1].any()


def test_a_pickle_holds_little_but_the_rows():
    X = np.random.default_rng(0).random((2000, 20)).astype(np.float32)
    assert len(pickle.dumps(Index(X, workers=Workers()))) < X.nbytes + 1000


def test_a_copying_index_ignores_later_edits():
    X = np.random.default_rng(0).random((100, 20))
    index, kept = Index(X, workers=Workers(), copy=True), X.copy()
    X[:] = 0
    for asked in (index, pickle.loads(pickle.dumps(index))):
        assert asked.query(kept, 1, Workers())[0].ravel().tolist() == list(range(100))


def test_queries_wrap_round_a_period():
    index = Index([[10], [180], [200]], workers=Workers(), period=360)
    rows, distances = index.query([[-5], [715]], 1, Workers())
    assert (rows.tolist(), distances.tolist()) == ([[0], [0]], [[15], [15]])


@pytest.mark.parametrize(("n_columns", "metric"), [(3, "euclidean"), (30, "cosine")])
def test_a_subset_and_own_rows_keep_the_unit(n_columns, metric):
    X = np.random.default_rng(0).normal(size=(300, n_columns))
    index = Index(X, metric, workers=Workers())
    expected = true_distances(X[:9], X, metric)
    rows, distances = index.query_own(np.arange(9), 3, Workers())
    assert np.array_equal(rows, expected.argsort()[:, :3])
    np.testing.assert_allclose(distances[:, 1:], np.sort(expected)[:, 1:3], rtol=1e-8)

    part, kept = index.subset(np.arange(0, 300, 3), Workers()), X[index.point_of_row.argsort()][::3]
    distances = part.nearest(2, Workers())[1][part.point_of_row]
    expected = np.sort(true_distances(kept, kept, metric))[:, 1:3]
    np.testing.assert_allclose(distances, expected, rtol=1e-8)
