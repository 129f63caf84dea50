"""Slow, obvious versions of what the package computes, and small inputs to try them on."""

import itertools
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

OBJECTIVES = ("cheeger", "ratio", "conductance", "normalized")


def slow_values(weights, labelings, objective, copies=None):
    """The objective, straight from its definition, for each row of labels 0..R-1."""
    weights = weights.toarray() if sparse.issparse(weights) else np.asarray(weights)
    labelings = np.atleast_2d(labelings)
    copies = np.ones(len(weights)) if copies is None else copies
    mass = weights.sum(axis=1) if objective in ("conductance", "normalized") else copies
    n_clusters = labelings.max() + 1
    total = np.zeros(len(labelings))
    for cluster in range(n_clusters):
        inside = (labelings == cluster).astype(float)
        cut = ((inside @ weights) * (1 - inside)).sum(axis=1)
        balance = inside @ mass
        if objective in ("cheeger", "conductance"):
            balance = np.minimum(balance, (1 - inside) @ mass / (n_clusters - 1)) * n_clusters
        elif objective == "ratio":
            balance = balance * copies.sum()
        total += np.divide(cut, balance, out=np.zeros_like(cut), where=cut > 0)
    return total


@cache
def all_partitions(n_vertices, n_clusters):
    """Every labelling with no empty cluster and vertex 0 in cluster 0."""
    tails = itertools.product(range(n_clusters), repeat=n_vertices - 1)
    return np.array([(0, *tail) for tail in tails if len({0, *tail}) == n_clusters])


def brute_force(weights, objective, n_clusters=2, min_size=1, copies=None):
    """The lowest value of any partition that meets the floor."""
    labelings = all_partitions(weights.shape[0], n_clusters)
    rows = np.ones(weights.shape[0]) if copies is None else copies
    smallest = np.min([(labelings == cluster) @ rows for cluster in range(n_clusters)], axis=0)
    return slow_values(weights, labelings[smallest >= min_size], objective, copies).min()


def random_weights(seed, n_vertices, connected=True, weighted=None):
    """A dense symmetric matrix, of a density and, by default, a weighting that the seed picks."""
    rng = np.random.default_rng(seed)
    present = np.triu(rng.random((n_vertices, n_vertices)) < rng.uniform(0.02, 0.6), 1)
    if connected:
        for vertex in range(1, n_vertices):
            present[rng.integers(vertex), vertex] = True
    weighted = rng.random() < 0.5 if weighted is None else weighted
    upper = present * (rng.lognormal(size=present.shape) if weighted else 1.0)
    order = rng.permutation(n_vertices)
    return (upper + upper.T)[np.ix_(order, order)]


def slow_knn_weights(points, k, weights="gaussian", mutual=False, metric="euclidean"):
    """The k-NN graph of distinct, tie-free points."""
    distances = cdist(points, points, metric)
    np.fill_diagonal(distances, np.inf)
    radius = np.sort(distances, axis=1)[:, k - 1, None]
    chosen = distances <= radius
    joined = chosen & chosen.T if mutual else chosen | chosen.T
    one_way = chosen * np.exp(-4 * (distances / radius) ** 2)
    return joined * (1.0 if weights == "binary" else (one_way + one_way.T) / 2)


def same_partition(first, second):
    """Whether two labellings differ only in the names of their clusters."""
    n_pairs = len(set(zip(first, second, strict=True)))
    return n_pairs == len(set(first)) == len(set(second))


def blobs(sizes, centers, spread=1.0, seed=0):
    """Gaussian blobs, and each point's blob."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centers = np.asarray(centers, dtype=float)
    noise = np.random.default_rng(seed).normal(size=(len(truth), centers.shape[1]))
    return centers[truth] + spread * noise, truth
