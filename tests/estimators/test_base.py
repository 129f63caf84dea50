import pickle

import dask.array as da
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import slow_knn_weights
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsTransformer
from sklearn.preprocessing import normalize

from knncut.estimators import voting
from knncut.estimators.base import GraphEstimator
from knncut.estimators.fitted import Fitted


class Bare(GraphEstimator):
    def fit(self, X):
        self._fitted = Fitted(self._read_input(X))
        return self

    def follow(self, X):
        """Each new point's shares of the fitted rows."""

        def shares(poll):
            shape = len(poll.indptr) - 1, self.graph_.n_rows
            weights = sparse.csr_array((poll.weight, poll.rows, poll.indptr), shape)
            return normalize(weights.toarray(), "l1")

        return self._poll(X, shares)


def fitted(X, **parameters):
    estimator = Bare()
    vars(estimator).update(parameters)
    return estimator.fit(X)


def points(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


def slow_weights(distances, k=10):
    radius = np.sort(distances, axis=1)[:, k - 1, None]
    weights = (distances <= radius) * np.exp(-4 * (distances / radius) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("n_columns", [3, 10, 30])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("store_old", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("store_new", [np.asarray, sparse.coo_matrix])
def test_new_points_get_the_weights_of_the_definition(n_columns, metric, store_old, store_new):
    old, new = points(80, n_columns), points(20, n_columns, seed=1)
    distances = cdist(new, old, metric) ** (0.5 if metric == "cosine" else 1)
    estimator = fitted(store_old(old), metric=metric)
    found = estimator.follow(store_new(new))
    np.testing.assert_allclose(found, slow_weights(distances), atol=1e-8)
    assert (estimator.follow(store_new(old)) == np.eye(80)).all()


@pytest.mark.parametrize("n_columns", [2, 30])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-200, 0), (1e200, 0)])
def test_offsets_and_scales_change_nothing(n_columns, scale, offset):
    old, new = points(80, n_columns), points(20, n_columns, seed=1)
    found = fitted(old * scale + offset).follow(new * scale + offset)
    np.testing.assert_allclose(found, slow_weights(cdist(new, old)), atol=1e-4)


def test_many_queries_keep_their_order(monkeypatch):
    monkeypatch.setattr(voting, "_NEIGHBORS_PER_BLOCK", 20_000)
    old, new = points(60, 2), points(9000, 2, seed=1)
    found = fitted(old).follow(new)
    np.testing.assert_allclose(found, slow_weights(cdist(new, old)))


def test_few_queries_among_many_rows():
    old, new = points(3000, 2), points(7, 2, seed=1)
    np.testing.assert_allclose(fitted(old).follow(new), slow_weights(cdist(new, old)))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_dask_arrays_are_never_loaded_whole(metric, monkeypatch):
    old, new = points(300, 20), points(50, 20, seed=1)
    estimator = fitted(da.from_array(old, chunks=(70, 20)), metric=metric)
    load = da.Array.__array__

    def load_little(array, *arguments, **options):
        assert len(array) <= 20
        return load(array, *arguments, **options)

    monkeypatch.setattr(da.Array, "__array__", load_little)
    distances = cdist(new, old, metric) ** (0.5 if metric == "cosine" else 1)
    found = estimator.follow(da.from_array(new, chunks=(20, 7)))
    np.testing.assert_allclose(found, slow_weights(distances), atol=1e-8)
    assert (estimator.follow(old) == np.eye(300)).all()
    new[45, 3] = np.nan
    with pytest.raises(ValueError, match="row 45, column 3"):
        estimator.follow(da.from_array(new, chunks=20))


@pytest.mark.parametrize("n_columns", [2, 30])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_point_beyond_all_precision_is_refused(n_columns, store):
    new = points(400, n_columns)
    new[333, 1] = -1e200
    with pytest.raises(ValueError, match="Row 333 of X is too far"):
        fitted(store(points(30, n_columns))).follow(store(new))


def test_copies_count_once():
    old, new = points(40, 2), points(5, 2, seed=1)
    found = fitted(np.tile(old, (15, 1))).follow(new)
    np.testing.assert_allclose(found.reshape(5, 15, 40).sum(axis=1), slow_weights(cdist(new, old)))


def test_a_fit_survives_pickling_and_a_change_to_its_input():
    old, new = points(80, 3), points(5, 3, seed=1)
    expected = slow_weights(cdist(new, old))
    estimator = fitted(old)
    old[:] = 0
    for _ in range(2):
        estimator = pickle.loads(pickle.dumps(estimator))
        np.testing.assert_allclose(estimator.follow(new), expected)


@pytest.mark.parametrize("weights", ["gaussian", "binary"])
@pytest.mark.parametrize("mutual", [False, True])
def test_listed_distances_give_the_graph_of_the_points(weights, mutual):
    old = points(80, 3)
    for listed in (KNeighborsTransformer(n_neighbors=14).fit_transform(old), cdist(old, old)):
        estimator = fitted(
            listed, affinity="precomputed_nearest_neighbors", weights=weights, mutual=mutual
        )
        expected = slow_knn_weights(old, 10, weights, mutual)
        np.testing.assert_allclose(estimator.graph_.adjacency.toarray(), expected)


def test_listed_distances_place_new_points():
    old, new = points(80, 3), points(20, 3, seed=1)
    lister = KNeighborsTransformer(n_neighbors=14).fit(old)
    estimator = fitted(lister.transform(old), affinity="precomputed_nearest_neighbors")
    found = estimator.follow(lister.transform(new))
    np.testing.assert_allclose(found, slow_weights(cdist(new, old)))
    assert (estimator.follow(lister.transform(old)) == np.eye(80)).all()


def test_precomputed_rows_are_normalised():
    estimator = fitted(1 - np.eye(3), affinity="precomputed")
    found = estimator.follow([[1, 3, 0], [0, 0, 0]])
    assert found.tolist() == [[0.25, 0.75, 0], [0, 0, 0]]


def test_frames_are_checked_by_name():
    frame = pd.DataFrame(points(30, 2), columns=["mass", "length"])
    estimator = fitted(frame)
    assert list(estimator.feature_names_in_) == ["mass", "length"]
    with pytest.raises(ValueError, match="same order"):
        estimator.follow(frame[["length", "mass"]])
    mixed = frame.assign(colour=["red", "blue"] * 15)
    assert (fitted(mixed).follow(mixed) == np.eye(30)).all()


def test_misuse_is_explained():
    distances = cdist(*[points(30, 2)] * 2)
    with pytest.raises(ValueError, match="looks like distances"):
        fitted(distances, affinity="precomputed")
    listed = KNeighborsTransformer(n_neighbors=3).fit_transform(points(30, 2))
    with pytest.raises(ValueError, match="only 3 others"):
        fitted(listed, affinity="precomputed_nearest_neighbors", n_neighbors=20)
    with pytest.raises(ValueError, match="no coordinates"):
        fitted(points(30, 2)).fit(nx.path_graph(4)).follow([[0, 0]])
    with pytest.raises(ValueError, match="already a graph"):
        fitted(nx.path_graph(4), n_neighbors=3)
    with pytest.raises(ValueError, match="needs a square matrix"):
        fitted(np.ones((4, 2)), affinity="precomputed")
    with pytest.raises(ValueError, match="n_neighbors must be at least 1"):
        fitted(points(30, 2), n_neighbors=0)
    with pytest.raises(ValueError, match=r"knncut\.Graph\(X\)"):
        fitted(nx.adjacency_matrix(nx.cycle_graph(30)))
