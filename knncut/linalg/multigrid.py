"""An approximate inverse of the Laplacian, by aggregation multigrid."""

from collections.abc import Sequence

import numpy as np

from knncut.linalg.iterative import conjugate_gradients
from knncut.linalg.kernels import Grid, add_gathered, gather_residual, multiply, relax
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import zeros
from knncut.runtime.workers import Workers

# A coarsest level of up to this many vertices is solved exactly.
MAX_INVERTED = 200
# A function that is constant on groups has more energy than the smooth one that it stands for,
# so a coarse correction falls short. Any factor under 2 keeps the cycle positive definite.
_OVERCORRECTION = 1.5


class Multigrid:
    """A symmetric W-cycle. groups[i] gives each vertex of grids[i] its vertex on the next grid.

    Every component needs a vertex of positive absorption, or the system is singular.
    """

    def __init__(
        self, grids: Sequence[Grid], groups: Sequence[Integers], max_inverted: int = MAX_INVERTED
    ) -> None:
        self.grids, self._groups = grids, groups
        self._inverse = _invert(grids[-1]) if len(grids[-1].absorption) <= max_inverted else None

    def solve(self, source: Floats, workers: Workers, tolerance: float) -> Floats:
        """Solve for a block to this relative error in energy norm, or raise `ConvergenceError`."""

        def allowance(_: Floats, energy: Floats) -> Floats:
            workers.checkpoint()
            return tolerance**2 * energy

        return conjugate_gradients(self.multiply, self.cycle, source, allowance)

    def multiply(self, u: Floats) -> Floats:
        """The system's matrix times a block."""
        multiply(self.grids[0], u, image := zeros(u.shape))
        return image

    def cycle(self, source: Floats, depth: int = 0, u: Floats | None = None) -> Floats:
        """An approximate solution for a block, on the level at `depth`. A given u is improved."""
        grid, is_last = self.grids[depth], depth == len(self._groups)
        if is_last and self._inverse is not None:
            if u is None:
                u = np.ascontiguousarray((self._inverse @ source.T[..., None])[..., 0].T)
            return u
        u = zeros(source.shape) if u is None else u
        relax(grid, source, u, False)
        if not is_last:
            group = self._groups[depth]
            residual = zeros((len(self.grids[depth + 1].absorption), *source.shape[1:]))
            gather_residual(grid, source, u, group, residual)
            correction = self.cycle(residual, depth + 1, self.cycle(residual, depth + 1))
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
