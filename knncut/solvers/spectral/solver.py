"""Rounds the spectral embedding to a partition."""

import numpy as np
from scipy import linalg, sparse

from knncut.linalg.eigenpairs import check_size
from knncut.linalg.matrices import positive_mass
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.solvers.problem import Problem, Settings, Solution
from knncut.solvers.sizes import meet_size_limits, spread_evenly
from knncut.solvers.spectral.embedding import embed
from knncut.solvers.sweep import ClusterPair

_MAX_LLOYD_STEPS = 30
_SETTLED_SHARE = 3e-3


def solve_spectral(problem: Problem, settings: Settings) -> Solution:
    """The best sweep cut of the Fiedler vector, or for more clusters a rounding of several."""
    check_size(problem.n_vertices, problem.n_clusters - 1, 'Use method="multilevel".')
    embedding = embed(problem, settings.seed, settings.workers)
    if embedding.shape[1] < problem.n_clusters - 1:
        # Nearly every vertex is a component under `min_size`, so there is nothing to relax.
        return Solution(
            meet_size_limits(problem, spread_evenly(problem.copies, problem.n_clusters))
        )
    if problem.n_clusters == 2:
        fiedler = embedding[:, 0]
        sweep = ClusterPair(problem).sweep(fiedler)
        level = len(sweep.cost) // 2 if sweep.best is None else sweep.best
        return Solution(_admitted(problem, sweep.upper_side(level).astype(np.int32)), fiedler)
    with single_threaded_blas():
        roundings = [_admitted(problem, labels) for labels in _round(problem, embedding)]
    return Solution(min(roundings, key=problem.value), embedding)


def _admitted(problem: Problem, labels: Integers) -> Integers:
    return labels if problem.admits(labels) else meet_size_limits(problem, labels)


def _round(problem: Problem, embedding: Floats) -> tuple[Integers, Integers]:
    """Labels by pivoted QR (Damle, Minden and Ying), and those of k-means started from them."""
    mass = positive_mass(problem.mass)
    points = np.column_stack([np.full(len(mass), mass.sum() ** -0.5), embedding])
    points /= np.abs(points).max()
    pivots = linalg.qr(points.T, mode="r", pivoting=True)[1][: problem.n_clusters]
    axes = linalg.polar(points[pivots].T)[0]
    labels = np.abs(points @ axes).argmax(axis=1)
    labels[pivots] = np.arange(problem.n_clusters)
    return labels, _lloyd(points, mass, labels)


def _lloyd(points: Floats, mass: Floats, labels: Integers) -> Integers:
    """Weighted k-means, stopped before any cluster empties.

    scikit-learn's depends on the number of threads, and its OpenMP pool does not survive a fork.
    """
    n_clusters, columns = points.shape[1], np.arange(len(mass) + 1)
    for _ in range(_MAX_LLOYD_STEPS):
        share = mass / np.bincount(labels, mass)[labels]
        centers = sparse.csc_array((share, labels, columns)) @ points
        closeness = points @ centers.T
        closeness -= (centers**2).sum(axis=1) / 2
        nearest = closeness.argmax(axis=1)
        if np.bincount(nearest, minlength=n_clusters).min() == 0:
            break
        labels, moved = nearest, np.mean(nearest != labels)
        if moved < _SETTLED_SHARE:
            break
    return labels
