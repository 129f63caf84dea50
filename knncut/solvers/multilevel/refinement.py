"""Carries a partition to finer levels, and chooses how to refine it on each."""

from dataclasses import dataclass

import numpy as np

from knncut.linalg.coarsening import Contraction
from knncut.linalg.level import Level
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.effort import Effort, Width
from knncut.solvers.multilevel.flows import refine_by_flows
from knncut.solvers.multilevel.kernels.fm import Scratch, new_scratch, refine
from knncut.solvers.multilevel.kernels.local_moving import move_vertices
from knncut.solvers.multilevel.kernels.model import (
    SIZE,
    Candidate,
    Goal,
    Partition,
)

# The constants were tuned for score against time, on k-NN graphs, networks and meshes.
_MAX_SWEEPS = 6
# Pairs of clusters are slow to refine where the boundary has many arcs, and most of the level's.
# Such a thick boundary gets no flows, and few sweeps on a coarse level.
_THICK_ARCS, _THICK_SHARE, _THICK_SWEEPS = 50_000, 0.6, 2
# Local moving alone serves a priced score, unless the boundary or the whole graph has few arcs, or
# a cluster is within _NEAR_LIMIT of a size limit, where vertices must be swapped.
_FEW_BOUNDARY_ARCS, _FEW_ARCS, _NEAR_LIMIT = 5_000, 100_000, 1.05


@dataclass(frozen=True)
class Refiner:
    """What one job needs to refine partitions of any level of the `finest` graph."""

    goal: Goal
    effort: Effort
    finest: Level
    generator: np.random.Generator
    workers: Workers

    def finish(self, level: Level, steps: list[Contraction], winner: Candidate) -> Candidate:
        """Carry a partition of the last step's level to `level`, with every kind of refinement."""
        bands = self.effort.final_bands
        return self._uncoarsen(level, steps, winner.partition, bands, bands)

    def _uncoarsen(
        self,
        level: Level,
        steps: list[Contraction],
        partition: Partition,
        coarse_bands: tuple[Width, ...],
        bands: tuple[Width, ...],
    ) -> Candidate:
        scratch = new_scratch(len(level.mass), self.goal.n_clusters, self.generator)
        for step in reversed(steps):
            if step is not steps[-1]:
                self._refine(step.level, partition, scratch, coarse_bands)
            labels, boundary, totals = partition
            partition = Partition(labels.take(step.group), boundary.take(step.group), totals)
        return Candidate(self._refine(level, partition, scratch, bands), partition)

    def _refine(
        self, level: Level, partition: Partition, scratch: Scratch, bands: tuple[Width, ...]
    ) -> float:
        self.workers.checkpoint()
        goal, patience = self._goal_on(level), self.effort.patience
        if goal.price:
            score = move_vertices(level, goal, partition, level is self.finest)
            if not self._needs_pairs(level, partition):
                return score
            if goal.max_size == np.inf and len(level.mass) > self.effort.banded_size:
                bands = ()
        thick = max(_THICK_ARCS, _THICK_SHARE * len(level.indices))
        is_hurried = level is not self.finest and _boundary_arcs(level, partition) > thick
        sweeps = _THICK_SWEEPS if is_hurried else _MAX_SWEEPS
        score = refine(level, goal, partition, scratch, sweeps, patience)
        n_arcs = _boundary_arcs(level, partition) if bands else 0
        for width in bands if n_arcs <= thick else ():
            if not width.is_worthwhile(n_arcs, len(self.finest.indices)):
                continue
            if refine_by_flows(level, goal, partition, scratch, width.multiple, self.workers):
                score = refine(level, goal, partition, scratch, _MAX_SWEEPS, patience)
        return score

    def _needs_pairs(self, level: Level, partition: Partition) -> bool:
        sizes, goal = partition.totals[:, SIZE], self.goal
        if sizes.min() < _NEAR_LIMIT * goal.min_size or _NEAR_LIMIT * sizes.max() > goal.max_size:
            return True
        share = self.effort.pairwise_share
        thick = max(_FEW_BOUNDARY_ARCS, share * len(level.indices))
        is_small = len(self.finest.indices) <= share * _FEW_ARCS
        return is_small or _boundary_arcs(level, partition) <= thick

    def _goal_on(self, level: Level) -> Goal:
        """The goal, with size limits that a coarse level's large vertices can meet."""
        goal = self.goal
        if level is self.finest or (goal.min_size <= goal.unit and goal.max_size == np.inf):
            return goal
        mean = level.size.sum() / goal.n_clusters
        slack = level.size.max(where=~level.held, initial=0)
        return goal._replace(
            min_size=min(goal.min_size, mean - slack), max_size=max(goal.max_size, mean + slack)
        )


def _boundary_arcs(level: Level, partition: Partition) -> int:
    vertices = np.flatnonzero(partition.boundary)
    return int((level.indptr[vertices + 1] - level.indptr[vertices]).sum())
