"""Laplace learning: the function of least Dirichlet energy that fits the labels."""

from functools import partial

import numpy as np

from knncut.learning.task import Task
from knncut.linalg.hierarchy import Hierarchy
from knncut.runtime.arrays import Floats
from knncut.runtime.lanes import map_blocks
from knncut.runtime.workers import Workers


def interpolate(task: Task, fidelity: float, workers: Workers, tolerance: float = 1e-5) -> Floats:
    """Minimise Σ w (u_i - u_j)² + fidelity Σ (u_i - y_i)² for each column of the targets.

    The first sum has each edge once, and the second each labelled row. An infinite fidelity weight
    makes u equal to the labels.
    """
    functions = task.targets.copy()
    if np.isfinite(fidelity):
        free, edges = np.ones(task.n_vertices, dtype=bool), task.edges
        diagonal = fidelity * task.n_votes
        # A large fidelity weight would dominate the error's norm, so one Jacobi step comes first.
        functions *= (diagonal / (diagonal + task.degree))[:, None]
        sources = edges @ functions
    else:
        free, rows = ~task.labeled, task.edges[~task.labeled]
        edges, diagonal, sources = rows[:, free], rows @ (1.0 * task.labeled), rows @ functions
    if len(sources):
        system = Hierarchy.from_edges(edges, diagonal, workers).preconditioner()
        solve = partial(system.solve, workers=workers, tolerance=tolerance)
        functions[free] += map_blocks(solve, [sources], workers, "spreading")
    return functions
