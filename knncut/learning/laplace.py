"""Solves (L + diag(absorption)) u = source, by conjugate gradients with a multigrid cycle."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from knncut.learning.descent import conjugate_gradients, sum_rows
from knncut.learning.kernels import (
    Grid,
    add_gathered,
    gather_residual,
    invert_diagonal,
    multiply,
    relax,
)
from knncut.learning.lanes import map_blocks, zeros
from knncut.learning.task import Task
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.kernels.model import Level
from knncut.solvers.multilevel.levels import coarsen, finest_level
from knncut.solvers.problem import Problem
from knncut.solvers.spectral.multigrid import thin_out

_COARSEST = 40
_MAX_DENSE = 200
_TOLERANCE = 1e-5
_OVERCORRECTION = 1.5


class Hierarchy:
    """A graph's levels, on which systems with its own weights or with like ones are posed."""

    def __init__(self, edges: sparse.csr_array, absorption: Floats, workers: Workers) -> None:
        copies = np.ones(len(absorption), dtype=np.int64)
        level = finest_level(Problem(edges, copies, OBJECTIVES["ratio"], 1))
        # The absorption takes the place of the mass, so the coarse levels add it up.
        level = level._replace(mass=absorption)
        # The grouping only changes the path to the solution, so its seed is no parameter.
        steps = thin_out(level, coarsen(level, _COARSEST, np.random.default_rng(0), workers))
        self._levels = [level, *(step.level for step in steps)]
        self._groups, self._workers = [step.group for step in steps], workers

    def system(self) -> "LaplaceSystem":
        """The system with the graph's own weights and absorption."""
        grids = [grid_of(level, level.mass) for level in self._levels]
        return LaplaceSystem(grids, self._groups, self._workers)

    def reweighted(self, weight: Floats, absorption: Floats) -> "LaplaceSystem":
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
        return LaplaceSystem(grids, self._groups, self._workers)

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


def grid_of(level: Level, absorption: Floats) -> Grid:
    """The level's Laplacian plus this diagonal."""
    inverse = 1 / (level.degree + absorption)
    return Grid(level.indptr, level.indices, level.edge_weight, absorption, inverse)


class LaplaceSystem:
    """The system on every level. Every component must absorb somewhere."""

    def __init__(self, grids: list[Grid], groups: list[Integers], workers: Workers) -> None:
        self._grids, self._groups, self._workers = grids, groups, workers
        self._inverse = _invert(grids[-1]) if len(grids[-1].absorption) <= _MAX_DENSE else None

    def multiply(self, u: Floats) -> Floats:
        """The matrix times a block."""
        self._workers.checkpoint()
        image = zeros(u.shape)
        multiply(self._grids[0], u, image)
        return image

    def solve(self, source: Floats, tolerance: float = _TOLERANCE) -> Floats:
        """The solution for a block, to this relative error in the energy norm."""
        return conjugate_gradients(
            self.multiply, self._cycle, source, lambda _, energy: tolerance**2 * energy
        )[0]

    def _cycle(self, source: Floats, depth: int = 0, u: Floats | None = None) -> Floats:
        """A symmetric W-cycle, which improves u if it is given."""
        grid, is_last = self._grids[depth], depth == len(self._groups)
        if is_last and self._inverse is not None:
            if u is None:
                u = np.ascontiguousarray((self._inverse @ source.T[..., None])[..., 0].T)
            return u
        u = zeros(source.shape) if u is None else u
        relax(grid, source, u, False)
        if not is_last:
            group = self._groups[depth]
            residual = zeros((len(self._grids[depth + 1].absorption), *source.shape[1:]))
            gather_residual(grid, source, u, group, residual)
            correction = self._cycle(residual, depth + 1, self._cycle(residual, depth + 1))
            add_gathered(correction, _OVERCORRECTION, group, u)
        relax(grid, source, u, True)
        return u


def _invert(grid: Grid) -> Floats:
    """The inverse, or a stack with one for each lane."""
    vertices = np.arange(len(grid.absorption))
    matrix = np.zeros((*grid.absorption.shape[1:], len(vertices), len(vertices)))
    matrix[..., vertices.repeat(np.diff(grid.indptr)), grid.indices] = -grid.weight.T
    # The excess keeps the matrix definite when rounding has swallowed the absorption.
    matrix[..., vertices, vertices] = (1 + 1e-13) / grid.inverse_diagonal.T
    root = np.linalg.inv(np.linalg.cholesky(matrix))
    return root.mT @ root


def interpolate(task: Task, firmness: float, workers: Workers) -> Floats:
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
        functions[free] += map_blocks(system.solve, [sources], workers, "spreading")
    return functions
