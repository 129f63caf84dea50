"""A graph with its coarser versions, from which multigrid preconditioners are made."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from knncut.linalg.coarsening import Contraction, coarsen
from knncut.linalg.iterative import sum_rows
from knncut.linalg.kernels import Grid, invert_diagonal
from knncut.linalg.level import Level, level_of
from knncut.linalg.multigrid import MAX_INVERTED, Multigrid
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import zeros
from knncut.runtime.workers import Workers

_COARSEST = 40
# A W-cycle visits each level twice as often as the one above, so it must be much cheaper.
_MIN_SHRINK = 4


class Hierarchy:
    """Ever coarser `levels`; groups[i] gives each vertex of levels[i] its vertex on the next.

    Examples
    --------
    >>> path = sparse.diags_array([np.ones(9)] * 2, offsets=[-1, 1], format="csr")
    >>> Hierarchy.from_edges(path, np.ones(10), Workers())
    Hierarchy
    level   vertices      edges
        0         10          9
    """

    def __init__(self, level: Level, steps: Sequence[Contraction]) -> None:
        self.levels: list[Level] = [level]
        self.groups: list[Integers] = []
        skipped = None
        for count, (coarse, group) in enumerate(steps, start=1):
            skipped = group if skipped is None else group[skipped]
            is_cheap = _MIN_SHRINK * len(coarse.indices) <= len(self.levels[-1].indices)
            if is_cheap or count == len(steps):
                self.levels.append(coarse)
                self.groups.append(skipped)
                skipped = None

    @classmethod
    def from_edges(cls, edges: sparse.csr_array, mass: Floats, workers: Workers) -> Self:
        """Coarsen a symmetric graph. The masses, which may be 0, add up on each level."""
        ones = np.ones(len(mass))
        level = level_of(edges, edges @ ones, mass, ones)
        # The grouping only changes the path to a solution, so its seed is no parameter.
        return cls(level, coarsen(level, _COARSEST, np.random.default_rng(0), workers))

    def __repr__(self) -> str:
        rows = (
            f"{depth:5} {len(level.mass):10,} {len(level.indices) // 2:10,}"
            for depth, level in enumerate(self.levels)
        )
        return "\n".join(["Hierarchy", "level   vertices      edges", *rows])

    def preconditioner(
        self, absorption: Floats | None = None, max_inverted: int = MAX_INVERTED
    ) -> Multigrid:
        """The multigrid cycle for L + diag(absorption); by default, the absorption is the mass."""
        absorption, grids = self.levels[0].mass if absorption is None else absorption, []
        for depth, level in enumerate(self.levels):
            if depth:
                absorption = sum_rows(absorption, self.groups[depth - 1], len(level.mass))
            inverse = 1 / (level.degree + absorption)
            grids.append(Grid(level.indptr, level.indices, level.edge_weight, absorption, inverse))
        return Multigrid(grids, self.groups, max_inverted)

    def reweighted(self, weight: Floats, absorption: Floats) -> Multigrid:
        """The cycle for L + diag(absorption), where L has this block of weights on the arcs."""
        grids = []
        for depth, level in enumerate(self.levels):
            if depth:
                weight = sum_rows(weight, self._coarse_arcs[depth - 1], 1 + len(level.indices))[1:]
                absorption = sum_rows(absorption, self.groups[depth - 1], len(level.mass))
            grids.append(
                Grid(level.indptr, level.indices, weight, absorption, zeros(absorption.shape))
            )
            invert_diagonal(grids[-1])
        return Multigrid(grids, self.groups)

    @cached_property
    def _coarse_arcs(self) -> list[Integers]:
        """For each arc, the number of the arc on the next level, from 1; or 0 inside a group."""
        found = []
        for (fine, coarse), group in zip(pairwise(self.levels), self.groups, strict=True):
            numbers = np.arange(1, 1 + len(coarse.indices), dtype=np.uint32)
            shape = (len(coarse.mass),) * 2
            table = sparse.csr_array((numbers, coarse.indices, coarse.indptr), shape, copy=True)
            ends = group.repeat(np.diff(fine.indptr)), group[fine.indices]
            found.append(table[ends] if len(fine.indices) else numbers)
        return found
