"""Graphs from points, beside the fastest libraries' searches for the neighbours alone."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

import knncut
from benchmarks.data import box
from benchmarks.inputs import CASES
from benchmarks.survey.race import Heat, Race

SIZES = (2_000, 20_000, 200_000)
_DEGREE = 20
_RECALL_SAMPLE = 200


def _scipy(X: np.ndarray, k: int, period: float | None = None, norm: float = 2) -> np.ndarray:
    """Queries go in the tree's order, which is much faster."""
    tree = KDTree(X, balanced_tree=False, compact_nodes=False, boxsize=period)
    neighbors = np.empty((len(X), k + 1), dtype=np.intp)
    neighbors[tree.indices] = tree.query(X[tree.indices], k + 1, p=norm, workers=-1)[1]
    return neighbors


def _scikit_learn(X: Any, k: int, metric: str) -> np.ndarray:
    return NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=-1).fit(X).kneighbors()[1]


def _descent(X: np.ndarray, k: int) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=k + 1, n_jobs=-1, low_memory=False).neighbor_graph[0]


def _nearest(X: Any, k: int = 10, metric: str = "euclidean", n_clusters: int = 0) -> Heat:
    def recall(found: Any) -> float:
        index = NearestNeighbors(n_neighbors=k + 1, metric=metric, algorithm="brute").fit(X)
        true = index.kneighbors(X[:_RECALL_SAMPLE])[1][:, 1:]
        if isinstance(found, knncut.Graph):
            found = found.adjacency[:_RECALL_SAMPLE].tolil().rows
        return np.mean([np.isin(*pair) for pair in zip(true, found, strict=False)])

    peers = {"scikit-learn": partial(_scikit_learn, X, k, metric)}
    if not sparse.issparse(X) and X.shape[1] <= 16:
        peers["SciPy"] = partial(_scipy, X, k, norm=1 if metric == "manhattan" else 2)
    elif not sparse.issparse(X):
        peers["pynndescent"] = partial(_descent, X, k)
    return Heat(partial(knncut.knn_graph, X, k, metric=metric), peers, recall)


def _case(name: str, n_rows: int) -> Heat:
    case = CASES[name](n_rows)
    return _nearest(case.X, **case.options)


def _periodic(n_rows: int) -> Heat:
    X = np.random.default_rng(3).random((n_rows, 3))
    return Heat(partial(knncut.knn_graph, X, period=1), {"SciPy": partial(_scipy, X, 10, 1)})


def _within(n_columns: int, n_rows: int) -> Heat:
    X = box(n_rows, n_columns, seed=3)
    radius = np.median(NearestNeighbors().fit(X).kneighbors(X[:100], _DEGREE)[0][:, -1])

    def by_scipy() -> sparse.csr_array:
        pairs = KDTree(X, balanced_tree=False).query_pairs(radius, output_type="ndarray")
        upper = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(n_rows, n_rows))
        return upper + upper.T

    index = NearestNeighbors(radius=radius, n_jobs=-1)
    peers = {"scikit-learn": lambda: index.fit(X).radius_neighbors_graph()}
    return Heat(
        partial(knncut.epsilon_graph, X, radius),
        {"SciPy": by_scipy, **peers} if n_columns <= 16 else peers,
    )


RACES = [
    *(
        Race(f"`knn_graph`: {name}", SIZES, partial(_case, name), "Recall")
        for name in [
            "2 clusters in 3-D",
            "10 clusters in 2-D, k = 100",
            "10 clusters in 8-D",
            "10 clusters in 12-D",
            "10 clusters in 50-D",
            "10 clusters in 1,000-D",
            "Noise in 20-D",
            "Sparse text, cosine",
        ]
    ),
    Race(
        "`knn_graph`: Manhattan, 3-D",
        SIZES,
        lambda n: _nearest(box(n, 3), metric="manhattan"),
        "Recall",
    ),
    Race("`knn_graph`: periodic, 3-D", SIZES, _periodic),
    Race("`epsilon_graph`: 3-D", SIZES, partial(_within, 3)),
    Race("`epsilon_graph`: 50-D", (500, 5_000, 50_000), partial(_within, 50)),
]
