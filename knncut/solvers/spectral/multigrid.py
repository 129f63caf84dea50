"""An approximate inverse of the Laplacian, from the multilevel solver's own coarse graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knncut.runtime.arrays import Floats
from knncut.solvers.multilevel.kernels.model import Level
from knncut.solvers.multilevel.levels import Contraction
from knncut.solvers.spectral.kernels import gather_residual, relax

# A function that is constant on groups has more energy than the smooth one that it stands for,
# so a coarse correction falls short. Any factor under 2 keeps the cycle positive definite.
_OVERCORRECTION = 1.5


@dataclass(frozen=True)
class Multigrid:
    """A symmetric W-cycle for (L + shift M) u = source.

    `coarsest_inverse` solves the last level; it is None if that level is too large to invert.
    """

    shift: float
    coarsest_inverse: Floats | None

    def solve(self, level: Level, steps: Sequence[Contraction], source: Floats) -> Floats:
        """Approximate u on a level, given the contractions that lead on from it."""
        if not steps and self.coarsest_inverse is not None:
            return self.coarsest_inverse @ source
        u = np.zeros(len(source))
        self._cycle(level, steps, source, u)
        return u

    def _cycle(self, level: Level, steps: Sequence[Contraction], source: Floats, u: Floats) -> None:
        relax(level, self.shift, source, u, False)
        if steps:
            coarse, group = steps[0]
            residual = np.zeros(len(coarse.mass))
            gather_residual(level, self.shift, source, u, group, residual)
            correction = self.solve(coarse, steps[1:], residual)
            if len(steps) > 1 or self.coarsest_inverse is None:
                self._cycle(coarse, steps[1:], residual, correction)
            correction *= _OVERCORRECTION
            u += correction[group]
        relax(level, self.shift, source, u, True)
