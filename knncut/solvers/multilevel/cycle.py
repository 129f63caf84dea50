"""A V-cycle: coarsen, partition the coarsest level, and refine on each level back up.

The scheme is that of METIS (Karypis and Kumar, 1998). Cycles that start from one partition are from
Walshaw (2004), and those that recombine two from KaHIP (Sanders and Schulz, 2012).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from knncut.linalg.coarsening import Contraction, coarsen, restrict
from knncut.linalg.level import Level
from knncut.objectives.kernels import imbalance
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.coarsest import search_coarsest
from knncut.solvers.multilevel.effort import Effort, Width
from knncut.solvers.multilevel.flows import refine_by_flows
from knncut.solvers.multilevel.kernels.fm import Scratch, new_scratch, refine
from knncut.solvers.multilevel.kernels.local_moving import move_vertices
from knncut.solvers.multilevel.kernels.model import (
    MASS,
    SIZE,
    Candidate,
    Goal,
    Partition,
    best,
    new_partition,
)

# The constants were tuned for score against time, on k-NN graphs, networks and meshes.
_MIN_COARSEST = 60
_COARSEST_PER_CLUSTER = 6
# A priced search merges single vertices, in quadratic time, so beyond this size it has half as many.
_AMPLE_COARSEST = 200
_MAX_SWEEPS = 6
# Pairs of clusters are slow to refine where the boundary has many arcs, and most of the level's.
# Such a thick boundary gets no flows, and few sweeps on a coarse level.
_THICK_ARCS, _THICK_SHARE, _THICK_SWEEPS = 50_000, 0.6, 2
# Local moving alone serves a priced score, unless the boundary or the whole graph has few arcs, or
# a cluster is within _NEAR_LIMIT of a size limit, where vertices must be swapped.
_FEW_BOUNDARY_ARCS, _FEW_ARCS, _NEAR_LIMIT = 5_000, 100_000, 1.05
# Where the coarsest level keeps over _MIXED_SHARE of the edge weight, its vertices mix true groups
# and overstate the cost of every even partition. A result whose effective number of clusters is
# under _LOPSIDED times the wanted is then challenged by one found at a raised price.
_MIXED_SHARE, _LOPSIDED, _RAISED_PRICE = 0.4, 0.8, 3.0


@dataclass(frozen=True)
class Cycle:
    """What one job needs to work on partitions of any level of the `finest` graph.

    The last `n_anchors` vertices of that graph are never contracted.
    """

    goal: Goal
    effort: Effort
    finest: Level
    generator: np.random.Generator
    workers: Workers
    n_anchors: int = 0

    def coarsen(
        self, level: Level, target: int, fence: Integers | None = None
    ) -> list[Contraction]:
        """A random hierarchy over the level."""
        return coarsen(level, target, self.generator, self.workers, fence)

    def run(self, level: Level, parents: Sequence[Integers]) -> Candidate:
        """A new partition; with one or two parents, one that starts from the first of them.

        Contraction crosses no parent's boundary, so the coarse levels can hold any mix of them.
        Held vertices need a parent, and keep the clusters that they have in the first.
        """
        n_clusters = self.goal.n_clusters
        start = fence = parents[0] if parents else None
        if len(parents) == 2:
            fence = parents[0] * n_clusters + parents[1]
        if fence is not None and self.n_anchors:
            # An anchor has neighbours all over the graph, which must not be grouped through it.
            fence = fence.copy()
            fence[-self.n_anchors :] = n_clusters**2 + np.arange(self.n_anchors)
        size = max(_MIN_COARSEST, _COARSEST_PER_CLUSTER * n_clusters)
        if self.goal.price:
            size = min(size, max(_AMPLE_COARSEST, size // 2))
        steps = self.coarsen(level, size, fence)
        found = self._partition(level, steps, start)
        if start is None and steps and self._may_have_collapsed(steps[-1].level, found):
            dearer = self.goal._replace(price=_RAISED_PRICE * self.goal.price)
            even = replace(self, goal=dearer)._partition(level, steps, None)
            found = best(found, self._uncoarsen(level, [], even.partition, (), ()))
        return found

    def finish(self, level: Level, steps: list[Contraction], winner: Candidate) -> Candidate:
        """Carry a partition of the last step's level to `level`, with every kind of refinement."""
        bands = self.effort.final_bands
        return self._uncoarsen(level, steps, winner.partition, bands, bands)

    def _may_have_collapsed(self, coarsest: Level, found: Candidate) -> bool:
        if not self.goal.price or coarsest.degree.sum() <= _MIXED_SHARE * self.finest.degree.sum():
            return False
        shares = found.partition.totals[:, MASS] / self.goal.mean_mass
        return bool(np.mean([imbalance(share) for share in shares]) > -np.log(_LOPSIDED))

    def _partition(
        self, level: Level, steps: list[Contraction], start: Integers | None
    ) -> Candidate:
        n_clusters = self.goal.n_clusters
        for step in steps:
            start = None if start is None else restrict(start, step)
        coarsest = steps[-1].level if steps else level
        if start is not None and coarsest.held.any():
            # Splitting and merging would renumber the clusters under the held vertices.
            partition = new_partition(start.copy(), n_clusters)
            scratch = new_scratch(len(start), n_clusters, self.generator)
            self._refine(coarsest, partition, scratch, ())
        else:
            goal, trials = self._goal_on(coarsest), self.effort.trials
            _, partition = search_coarsest(
                coarsest, goal, start, trials, self.generator, self.workers
            )
        return self._uncoarsen(level, steps, partition, (), self.effort.search_bands)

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
        return (
            len(self.finest.indices) <= share * _FEW_ARCS
            or _boundary_arcs(level, partition) <= thick
        )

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
