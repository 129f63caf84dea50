"""Solves (L + diag(absorption)) u = source, by conjugate gradients with a multigrid cycle."""

from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from knncut.learning.task import Task
from knncut.linalg.coarsening import coarsen
from knncut.linalg.descent import conjugate_gradients, sum_rows
from knncut.linalg.kernels import (
    Grid,
    invert_diagonal,
    multiply,
)
from knncut.linalg.multigrid import Multigrid, grid_of, thin_out
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import map_blocks, zeros
from knncut.runtime.workers import Workers
from knncut.solvers.problem import Problem

_COARSEST = 40
_TOLERANCE = 1e-5


class Hierarchy:
    """A graph's levels, on which systems with its own weights or with like ones are posed."""

    def __init__(self, edges: sparse.csr_array, absorption: Floats, workers: Workers) -> None:
        copies = np.ones(len(absorption), dtype=np.int64)
        level = Problem(edges, copies, OBJECTIVES["ratio"], 1).level
        # The absorption takes the place of the mass, so the coarse levels add it up.
        level = level._replace(mass=absorption)
        # The grouping only changes the path to the solution, so its seed is no parameter.
        steps = thin_out(level, coarsen(level, _COARSEST, np.random.default_rng(0), workers))
        self._levels = [level, *(step.level for step in steps)]
        self._groups = [step.group for step in steps]

    def system(self) -> Multigrid:
        """The system with the graph's own weights and absorption."""
        grids = [grid_of(level, level.mass) for level in self._levels]
        return Multigrid(grids, self._groups)

    def reweighted(self, weight: Floats, absorption: Floats) -> Multigrid:
        """The system with these blocks of weights on the arcs, and absorption at the vertices."""
        grids = []
        for depth, level in enumerate(self._levels):
            if depth:
                weight = sum_rows(weight, self._coarse_arcs[depth - 1], 1 + len(level.indices))[1:]
                absorption = sum_rows(absorption, self._groups[depth - 1], len(level.mass))
            grids.append(
                Grid(level.indptr, level.indices, weight, absorption, zeros(absorption.shape))
            )
            invert_diagonal(grids[-1])
        return Multigrid(grids, self._groups)

    @cached_property
    def _coarse_arcs(self) -> list[Integers]:
        """For each arc, the number of the arc on the next level, from 1; or 0 inside a group."""
        found = []
        for (fine, coarse), group in zip(pairwise(self._levels), self._groups, strict=True):
            numbers = np.arange(1, 1 + len(coarse.indices), dtype=np.uint32)
            shape = (len(coarse.mass),) * 2
            table = sparse.csr_array((numbers, coarse.indices, coarse.indptr), shape, copy=True)
            ends = group.repeat(np.diff(fine.indptr)), group[fine.indices]
            found.append(table[ends] if len(fine.indices) else numbers)
        return found


def solve(system: Multigrid, source: Floats, workers: Workers, tolerance: float) -> Floats:
    """The solution for a block, to this relative error in the energy norm."""

    def apply(u: Floats) -> Floats:
        workers.checkpoint()
        image = zeros(u.shape)
        multiply(system.grids[0], u, image)
        return image

    return conjugate_gradients(
        apply, system.cycle, source, lambda _, energy: tolerance**2 * energy
    )[0]


def interpolate(
    task: Task, firmness: float, workers: Workers, tolerance: float = _TOLERANCE
) -> Floats:
    """Minimise Σ w (u_i - u_j)² + firmness Σ (u_i - y_i)² for each column of the targets.

    The first sum has each edge once, and the second each labelled row. Infinite firmness holds
    the labels.
    """
    functions = task.targets.copy()
    if np.isfinite(firmness):
        free, edges = np.ones(task.n_vertices, dtype=bool), task.edges
        absorption = firmness * task.n_votes
        # Firm labels would swamp the measure of the error, so a first Jacobi step takes them out.
        functions *= (absorption / (absorption + task.degree))[:, None]
        sources = edges @ functions
    else:
        free, rows = ~task.labeled, task.edges[~task.labeled]
        edges, absorption, sources = rows[:, free], rows @ (1.0 * task.labeled), rows @ functions
    if len(sources):
        system = Hierarchy(edges, absorption, workers).system()
        functions[free] += map_blocks(
            partial(solve, system, workers=workers, tolerance=tolerance),
            [sources],
            workers,
            "spreading",
        )
    return functions
