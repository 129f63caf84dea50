"""Agreement with known classes. A lower cut is not always a better clustering."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks import peers
from benchmarks.data import Data
from benchmarks.measure import markdown, matched_accuracy

SETS = ["usps", "optdigits", "pendigits", "coil20", "isolet1", "letter"]
Tool = Callable[[np.ndarray, int], list[np.ndarray]]


def _knncut(floor_share: float | None = None, n_seeds: int = 5) -> Tool:
    def run(X: np.ndarray, n_clusters: int) -> list[np.ndarray]:
        graph = knncut.knn_graph(X)
        floor = floor_share and max(1, int(floor_share * len(X) / n_clusters))
        return [
            knncut.cheeger(graph, n_clusters=n_clusters, min_size=floor, random_state=seed).labels
            for seed in range(n_seeds)
        ]

    return run


def _leiden(X: np.ndarray, n_clusters: int) -> list[np.ndarray]:
    graph = knncut.knn_graph(X)
    return [peers.leiden_for(graph.adjacency, n_clusters)[0][graph.vertex_of_row]]


def _compare(data: Data, tools: dict[str, Tool]) -> str:
    sets = {name: found for name in SETS if (found := data.points(name))}
    shapes = data.shapes()
    rows = []
    for name, tool in tools.items():
        scores = [
            np.median([matched_accuracy(y, labels) for labels in tool(X, y.max() + 1)])
            for X, y in sets.values()
        ]
        agreement = [
            np.median([adjusted_rand_score(y[y > 0], labels[y > 0]) for labels in tool(X, y.max())])
            for X, y in shapes.values()
        ]
        scores += [np.mean(agreement)] if shapes else []
        rows.append([name, *(f"{score:.3f}" for score in scores)])
    return markdown(["", *sets, *([f"{len(shapes)} shape sets"] if shapes else [])], rows)


def labelled_sets(data: Data) -> str:
    return _compare(
        data,
        {
            "knncut": _knncut(),
            "scikit-learn": lambda X, n: [peers.spectral(X.astype(float), n, "arpack")],
            "Leiden": _leiden,
            "Genie": lambda X, n: [peers.genie(X, n)],
        },
    )


def floors(data: Data) -> str:
    shares = (0.05, 0.1, 0.2, 0.4)
    return _compare(data, {f"min_size = {share} n / R": _knncut(share, 3) for share in shares})
