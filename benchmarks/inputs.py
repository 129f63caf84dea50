"""Awkward kinds of input, at any size, that no default was tuned on."""

from collections.abc import Callable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfTransformer

import knncut


class Case(NamedTuple):
    """Points or a graph, the true clusters if there are any, and the options of the cut."""

    X: Any
    truth: np.ndarray | None
    options: dict[str, Any]


def _blobs(
    n_rows: int, n_columns: int, n_clusters: int, spread: float = 1.0, **options: Any
) -> Case:
    X, truth = make_blobs(n_rows, n_columns, centers=n_clusters, cluster_std=spread, random_state=3)
    return Case(X, truth, {"n_clusters": n_clusters, **options})


def _wide(n_rows: int) -> Case:
    rng, narrow = np.random.default_rng(3), _blobs(n_rows, 20, 10, 5.0)
    X = narrow.X @ rng.normal(size=(20, 1000)) + 5 * rng.normal(size=(n_rows, 1000))
    return narrow._replace(X=X.astype(np.float32))


def _repeated(n_rows: int) -> Case:
    few = _blobs(n_rows // 5, 3, 5)
    rows = np.random.default_rng(3).integers(n_rows // 5, size=n_rows)
    return few._replace(X=few.X[rows], truth=few.truth[rows])


def _unequal(n_rows: int) -> Case:
    sizes = [int(n_rows * share) for share in (0.9, 0.08, 0.02)]
    X, truth = make_blobs(sizes, centers=[[0, 0], [6, 0], [0, 6]], random_state=3)
    return Case(X, truth, {"n_clusters": 3})


def _text(n_rows: int) -> Case:
    """Documents of 60 words: two thirds from a common Zipf law, and a third from their topic's."""
    rng, n_words = np.random.default_rng(3), 30_000
    truth = rng.integers(10, size=n_rows)
    words = (n_words ** rng.random((n_rows, 60))).astype(int)
    words[:, :20] = (words[:, :20] + 1000 * (1 + truth[:, None])) % n_words
    counts = sparse.csr_array((np.ones(words.size), (np.repeat(range(n_rows), 60), words.ravel())))
    X = sparse.csr_matrix(TfidfTransformer().fit_transform(counts).tocoo())
    return Case(X, truth, {"n_clusters": 10, "metric": "cosine"})


def _social(n_rows: int) -> Case:
    """Ten communities with power-law degrees, and a fifth of the edges between them."""
    rng, size = np.random.default_rng(3), n_rows // 10
    ends = (size * rng.random((2, 8 * n_rows)) ** 3).astype(int)
    community = rng.integers(10, size=ends.shape)
    community[1] = np.where(rng.random(8 * n_rows) < 0.8, community[0], community[1])
    edges = sparse.coo_array((np.ones(8 * n_rows), tuple(community * size + ends)), (n_rows,) * 2)
    return Case(knncut.Graph((edges + edges.T) > 0), np.arange(n_rows) // size, {"n_clusters": 10})


def _shattered(n_rows: int) -> Case:
    grid, path = map(nx.adjacency_matrix, [nx.grid_2d_graph(n_rows // 100, 50), nx.path_graph(5)])
    adjacency = sparse.block_diag([grid, sparse.kron(sparse.eye_array(n_rows // 10), path)])
    return Case(knncut.Graph(adjacency), None, {"n_clusters": 2})


CASES: dict[str, Callable[[int], Case]] = {
    "2 clusters in 3-D": lambda n: _blobs(n, 3, 2, 3.0),
    "200 clusters in 3-D": lambda n: _blobs(n, 3, 200, 0.6),
    "10 clusters in 2-D, k = 5": lambda n: _blobs(n, 2, 10, k=5),
    "10 clusters in 2-D, k = 100": lambda n: _blobs(n, 2, 10, k=100),
    "10 clusters in 8-D": lambda n: _blobs(n, 8, 10, 3.5),
    "10 clusters in 12-D": lambda n: _blobs(n, 12, 10, 4.0),
    "10 clusters in 50-D": lambda n: _blobs(n, 50, 10, 8.0),
    "10 clusters in 1,000-D": _wide,
    "Noise in 20-D": lambda n: Case(
        np.random.default_rng(3).normal(size=(n, 20)), None, {"n_clusters": 10}
    ),
    "80% repeated rows": _repeated,
    "Sizes 90 : 8 : 2": _unequal,
    "Sparse text, cosine": _text,
    "Social graph with hubs": _social,
    "Thousands of components": _shattered,
}
