import numpy as np
import pytest
from oracles import same_partition
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import knncut

CENTERS = np.random.default_rng(0).random((80, 2))


def jittered(copies):
    center = np.arange(80).repeat(copies)
    return CENTERS[center] + np.random.default_rng(1).normal(0, 1e-7, (len(center), 2)), center


def edges_between_centers(graph, center):
    clumps = graph.canonical.clumps
    clump = graph.canonical.rows.to_rows(clumps.rows.vertex_of_row)
    assert same_partition(clump, center)
    order = clump[np.unique(center, return_index=True)[1]]
    return clumps.edges.toarray()[np.ix_(order, order)]


@pytest.mark.parametrize("copies", [3, 15, 1 + np.arange(80) % 25, 1 + np.arange(80) % 3 * 20])
def test_clumps_have_the_graph_of_exact_copies(copies, tmp_path):
    X, center = jittered(copies)
    expected = knncut.knn_graph(CENTERS[center]).adjacency.toarray()
    knncut.knn_graph(X).save(tmp_path / "graph")
    for graph in (
        knncut.Graph.load(tmp_path / "graph"),
        knncut.knn_graph(cdist(X, X), metric="precomputed"),
    ):
        np.testing.assert_allclose(edges_between_centers(graph, center), expected, rtol=1e-3)


def test_clumps_ignore_the_order_of_the_rows():
    X, _ = jittered(15)
    first, second = (knncut.knn_graph(rows).canonical.clumps for rows in (X, X[::-1]))
    assert (first.edges != second.edges).nnz == 0


@pytest.mark.parametrize("n_columns", [1, 2, 20])
def test_ordinary_data_has_no_clumps(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, n_columns))
    dense_amid_sparse = X * np.where(np.arange(1500) % 4, 1e-3, 1)[:, None]
    many_blobs = make_blobs(1500, n_columns, centers=50, random_state=0)[0]
    for points in (X, np.exp(2 * X), dense_amid_sparse, many_blobs):
        assert knncut.knn_graph(points).canonical.clumps is None
