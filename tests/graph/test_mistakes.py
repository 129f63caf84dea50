import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import blobs, random_weights
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris
from sklearn.neighbors import kneighbors_graph

import knncut

POINTS = {
    "blobs": blobs([10, 10], [[1, 1], [6, 1]])[0],
    "iris, which has copies": load_iris().data,
    "digits": load_digits().data[:400],
}


@pytest.mark.parametrize(
    "wrap", [np.array, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, sparse.csr_array]
)
def test_a_square_matrix_is_not_mistaken_for_points(wrap):
    X = POINTS["blobs"]
    for matrix in (random_weights(0, 20), cdist(X, X), kneighbors_graph(X, 3).toarray()):
        with pytest.raises(ValueError, match=r"knncut\.Graph.*precomputed.*give k"):
            knncut.knn_graph(wrap(matrix))
        assert knncut.knn_graph(wrap(matrix), 5).dim == 20
    assert knncut.knn_graph(wrap(np.random.default_rng(0).random((20, 20)))).dim == 20


@pytest.mark.parametrize("names", [("source", "target", "weight"), ("From", "To", "n")])
def test_a_table_of_edges_is_not_mistaken_for_points(names):
    frame = pd.DataFrame(np.random.default_rng(0).integers(30, size=(50, 3)), columns=names)
    with pytest.raises(ValueError, match="from_edges"):
        knncut.knn_graph(frame)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("name", POINTS)
def test_distances_are_not_mistaken_for_weights(name, metric):
    distances = cdist(POINTS[name], POINTS[name], metric)
    with pytest.raises(ValueError, match=r"looks like distances.*metric='precomputed'"):
        knncut.Graph(distances)
    assert knncut.Graph(sparse.csr_array(distances)).n_components == 1


@pytest.mark.parametrize("name", POINTS)
def test_complete_graphs_of_similarities_pass(name):
    distances = cdist(POINTS[name], POINTS[name])
    ratios, rng = distances / distances.mean(), np.random.default_rng(0)
    noise = rng.uniform(0.5, 1, distances.shape)
    for weights in (np.exp(-(ratios**2)), np.exp(-ratios / 50), noise + noise.T, ratios * 0 + 1):
        np.fill_diagonal(weights, 0)
        assert knncut.Graph(weights).n_edges == len(weights) * (len(weights) - 1) // 2
    assert knncut.Graph(nx.to_numpy_array(nx.complete_bipartite_graph(6, 6))).n_edges == 36
