"""The clustering tools that knncut is measured against."""

import random
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import SpectralClustering

from knncut import Graph
from knncut.graph.edges import connect_neighbors
from knncut.runtime.workers import Workers

K = 10


def spectral(X: Any, n_clusters: int, solver: str, k: int = K) -> np.ndarray:
    """scikit-learn on the same neighbours (it counts the point itself), or on the same graph."""
    return SpectralClustering(
        n_clusters,
        affinity="precomputed" if isinstance(X, Graph) else "nearest_neighbors",
        n_neighbors=k + 1,
        eigen_solver=solver,
        assign_labels="cluster_qr",
        n_jobs=-1,
        random_state=0,
    ).fit_predict(X.adjacency if isinstance(X, Graph) else X)


def descent_graph(X: np.ndarray) -> sparse.csr_array:
    """pynndescent's neighbours, with knncut's weights."""
    from pynndescent import NNDescent

    neighbors, distances = NNDescent(
        X, n_neighbors=K + 1, n_jobs=-1, low_memory=False
    ).neighbor_graph
    lengths = distances[:, 1:].astype(np.float64)
    return connect_neighbors(neighbors[:, 1:], lengths, "gaussian", False, Workers())


def as_igraph(adjacency: sparse.csr_array) -> Any:
    import igraph

    upper = sparse.triu(adjacency).tocoo()
    graph = igraph.Graph(adjacency.shape[0], np.column_stack(upper.coords))
    graph.es["weight"] = upper.data
    return graph


def leiden(graph: Any, resolution: float, seed: int = 0) -> np.ndarray:
    """igraph's Leiden, which is much faster than leidenalg's."""
    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    found = graph.community_leiden("modularity", weights="weight", resolution=resolution)
    return np.array(found.membership)


def leiden_for(
    adjacency: sparse.csr_array, n_clusters: int, seed: int = 0, speck: float = 0.02
) -> tuple[np.ndarray, float]:
    """Leiden's labels at a resolution that gives n_clusters, or nearly, and that resolution.

    Clusters under `speck` times an even share are not counted, as knncut does not count fragments.
    """
    graph, low, high, tried = as_igraph(adjacency), 1e-4, 30.0, []
    for _ in range(14):
        resolution = np.sqrt(low * high)
        labels = leiden(graph, resolution, seed)
        count = np.sum(np.bincount(labels) >= max(2, speck * len(labels) / n_clusters))
        tried.append((abs(count - n_clusters), labels, resolution))
        if count == n_clusters:
            break
        low, high = (resolution, high) if count < n_clusters else (low, resolution)
    return min(tried, key=lambda trial: trial[0])[1:]
