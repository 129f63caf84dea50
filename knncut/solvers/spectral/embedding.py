"""The spectral embedding of a graph."""

from typing import Any

import numpy as np

from knncut.graph.canonical import find_components
from knncut.graph.graph import check_graph
from knncut.linalg.eigenpairs import check_size, lowest_eigenpairs
from knncut.linalg.matrices import positive_mass
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import RandomState, check_count, check_seed
from knncut.runtime.workers import Workers
from knncut.solvers.problem import Problem


def spectral_embedding(
    graph: Any,
    n_components: int = 2,
    *,
    normalized: bool = False,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Floats:
    """The lowest eigenvectors of a graph's Laplacian, after the constant one.

    They solve L u = λ M u, where M holds each vertex's number of rows, or with `normalized` its
    volume. Each column has Σ M u = 0 and Σ M u² = 1, so `total_variation(graph, u, p=2)` is its
    eigenvalue. On a disconnected graph the first columns have eigenvalue 0, and each sets one
    component, largest first, against the smaller ones.

    Parameters
    ----------
    graph : Graph or networkx graph
    n_components : int
        The number of eigenvectors: fewer than the vertices, and above 2,000 vertices at most 200.
    normalized : bool
        False relaxes the ratio cut, and True the normalised cut.
    random_state, n_jobs, progress
        As in `balanced_cut`.

    Returns
    -------
    ndarray of shape (n_rows, n_components)

    Examples
    --------
    >>> import knncut, networkx
    >>> path = networkx.path_graph(3)
    >>> u = knncut.spectral_embedding(path, 2)
    >>> [round(knncut.total_variation(path, column, p=2), 6) for column in u.T]
    [1.0, 3.0]
    """
    count, seed = check_count("n_components", n_components), check_seed(random_state)
    graph = check_graph(graph)
    if count >= graph.n_vertices:
        raise ValueError(
            f"n_components must be less than the graph's {graph.n_vertices:,} vertices; "
            f"got {count:,}."
        )
    check_size(graph.n_vertices, count, "Lower n_components.")
    canonical, objective = graph.canonical, OBJECTIVES["normalized" if normalized else "ratio"]
    problem = Problem(canonical.edges, canonical.rows.copies, objective, count + 1)
    with Workers(n_jobs, progress) as workers:
        return embed(problem, seed, workers)[canonical.rows.vertex_of_row]


def embed(problem: Problem, seed: int, workers: Workers) -> Floats:
    """The n_clusters - 1 eigenvectors that relax the problem.

    A component under `min_size` cannot be a cluster, so no eigenvector is spent on it.
    """
    count, component = problem.n_clusters - 1, find_components(problem.edges)
    contrasts = _contrasts(problem, component, count)
    count -= contrasts.shape[1]
    pairs = lowest_eigenpairs(problem.edges, problem.mass, component, count, seed, workers)
    return np.hstack([contrasts, pairs.vectors])


def _contrasts(problem: Problem, component: Integers, count: int) -> Floats:
    """Up to `count` orthonormal functions of mean 0 that are constant on each component."""
    sizes = np.bincount(component, problem.copies)
    masses = np.bincount(component, positive_mass(problem.mass))
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= problem.min_size)]
    values = np.zeros((len(sizes), min(count, max(len(ranked) - 1, 0))))
    for index, column in enumerate(values.T):
        own, later = ranked[index], ranked[index + 1 :]
        column[own], column[later] = 1 / masses[own], -1 / masses[later].sum()
        column /= np.sqrt(1 / masses[own] + 1 / masses[later].sum())
    return values[component]
