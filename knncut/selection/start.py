"""Turns another tool's labels into a start for a solver."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Integers
from knncut.solvers.problem import Problem


def complete_start(problem: Problem, labels: Integers) -> Integers:
    """Give every vertex a cluster, and every cluster a vertex.

    A cluster is missing when it held only fragments; it gets one vertex, which the solver will grow
    or replace.
    """
    labels = follow_nearest(problem.edges, labels)
    labels[labels == UNLABELED] = 0
    missing = np.flatnonzero(np.bincount(labels, minlength=problem.n_clusters) == 0)
    if len(missing):
        spare = np.delete(np.arange(len(labels)), np.unique(labels, return_index=True)[1])
        labels[spare[: len(missing)]] = missing
    return labels


def follow_nearest(edges: sparse.csr_array, labels: Integers) -> Integers:
    """A copy of the labels in which each -1 follows the labelled vertex fewest edges away."""
    labels = labels.copy()
    unlabeled = labels == UNLABELED
    if unlabeled.any() and not unlabeled.all():
        _, _, nearest = dijkstra(
            edges,
            indices=np.flatnonzero(~unlabeled),
            unweighted=True,
            min_only=True,
            return_predecessors=True,
        )
        labels[nearest >= 0] = labels[nearest[nearest >= 0]]
    return labels
