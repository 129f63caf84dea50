"""Solves (L + diag(absorption)) u = source, by conjugate gradients with a multigrid cycle."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from knncut.learning.task import Task
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Floats
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.kernels.model import Level
from knncut.solvers.multilevel.levels import coarsen, finest_level
from knncut.solvers.problem import Problem
from knncut.solvers.spectral.kernels import apply_laplacian
from knncut.solvers.spectral.multigrid import Multigrid, thin_out

_COARSEST = 120
_MAX_DENSE = 1000
_MAX_ITERATIONS = 500
_TOLERANCE = 1e-5


class LaplaceSystem:
    """The system on one graph. Every component must absorb somewhere.

    The absorption takes the place of a level's mass, so the coarse levels add it up.
    """

    def __init__(self, edges: sparse.csr_array, absorption: Floats, workers: Workers) -> None:
        copies = np.ones(len(absorption), dtype=np.int64)
        level = finest_level(Problem(edges, copies, OBJECTIVES["ratio"], 1))
        self._level = level = level._replace(mass=absorption)
        self._workers = workers
        # The grouping only changes the path to the solution, so its seed is no parameter.
        self._steps = thin_out(level, coarsen(level, _COARSEST, np.random.default_rng(0), workers))
        coarsest = self._steps[-1].level if self._steps else level
        self._multigrid = Multigrid(1.0, _invert(coarsest))

    def solve(self, source: Floats, tolerance: float = _TOLERANCE) -> Floats:
        """The solution, to a residual of `tolerance` times the source's."""
        level, shape = self._level, (len(source),) * 2
        # Scaled by the diagonal, the residual counts light vertices as much as heavy ones.
        root = np.sqrt(level.degree + level.mass)

        def multiply(scaled: Floats) -> Floats:
            self._workers.checkpoint()
            u, image = scaled / root, np.empty(len(root))
            apply_laplacian(level, u, image)
            image += level.mass * u
            return image / root

        def precondition(residual: Floats) -> Floats:
            return self._multigrid.solve(level, self._steps, residual * root) * root

        scaled, _ = cg(
            LinearOperator(shape, multiply, dtype=float),
            source / root,
            rtol=tolerance,
            maxiter=_MAX_ITERATIONS,
            M=LinearOperator(shape, precondition, dtype=float),
        )
        return scaled / root


def _invert(level: Level) -> Floats | None:
    if len(level.mass) > _MAX_DENSE:
        return None
    diagonal = level.degree + level.mass
    shape = (len(diagonal),) * 2
    edges = sparse.csr_array((level.edge_weight, level.indices, level.indptr), shape=shape)
    # The excess keeps the matrix definite when rounding has swallowed the absorption.
    factor = linalg.cho_factor(np.diag(diagonal * (1 + 1e-13)) - edges.toarray())
    return linalg.cho_solve(factor, np.eye(len(diagonal)))


def interpolate(task: Task, firmness: float, workers: Workers) -> Floats:
    """Minimise Σ w (u_i - u_j)² + firmness Σ (u_i - y_i)² for each column of the targets.

    The first sum has each edge once, and the second each labelled row. Infinite firmness holds
    the labels.
    """
    functions = task.targets.copy()
    if np.isfinite(firmness):
        free, edges = np.ones(task.n_vertices, dtype=bool), task.edges
        absorption = firmness * task.n_votes
        sources = absorption[:, None] * functions
    else:
        free, rows = ~task.labeled, task.edges[~task.labeled]
        edges, absorption, sources = rows[:, free], rows @ (1.0 * task.labeled), rows @ functions
    if free.any():
        system = LaplaceSystem(edges, absorption, workers)
        functions[free] = np.transpose(workers.map(system.solve, list(sources.T), "spreading"))
    return functions
