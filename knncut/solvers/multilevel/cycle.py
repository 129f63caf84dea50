"""A V-cycle: coarsen, partition the coarsest level, and refine on each level back up.

The scheme is that of METIS (Karypis and Kumar, 1998). Cycles that start from one partition are from
Walshaw (2004), and those that recombine two from KaHIP (Sanders and Schulz, 2012).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knncut.linalg.coarsening import Contraction, coarsen, restrict
from knncut.linalg.level import Level
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.coarsest import search_coarsest
from knncut.solvers.multilevel.effort import Effort, Width
from knncut.solvers.multilevel.flows import refine_by_flows
from knncut.solvers.multilevel.kernels.fm import Scratch, new_scratch, refine
from knncut.solvers.multilevel.kernels.model import Goal, Partition, new_partition

_MIN_COARSEST = 60
_COARSEST_PER_CLUSTER = 6
_MAX_SWEEPS = 6
_HURRIED_SWEEPS = 2
_CHEAP_ARCS = 50_000
_THICK_SHARE = 0.6


class Candidate(NamedTuple):
    """A partition of some level, and its score."""

    score: float
    partition: Partition

    @property
    def labels(self) -> Integers:
        """The partition's labels."""
        return self.partition.labels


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
        steps = self.coarsen(level, max(_MIN_COARSEST, _COARSEST_PER_CLUSTER * n_clusters), fence)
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
            labels = search_coarsest(coarsest, goal, start, trials, self.generator, self.workers)
            partition = new_partition(labels, n_clusters)
        return self._uncoarsen(level, steps, partition, (), self.effort.search_bands)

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
        is_hurried = level is not self.finest and _has_thick_boundary(level, partition)
        sweeps = _HURRIED_SWEEPS if is_hurried else _MAX_SWEEPS
        score = refine(level, goal, partition, scratch, sweeps, patience)
        for width in () if _has_thick_boundary(level, partition) else bands:
            if not width.is_worthwhile(_boundary_arcs(level, partition), len(self.finest.indices)):
                continue
            if refine_by_flows(level, goal, partition, scratch, width.multiple, self.workers):
                score = refine(level, goal, partition, scratch, _MAX_SWEEPS, patience)
        return score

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


def _boundary_arcs(level: Level, partition: Partition) -> float:
    return np.count_nonzero(partition.boundary) / len(level.mass) * len(level.indices)


def _has_thick_boundary(level: Level, partition: Partition) -> bool:
    """Whether a large level has no thin boundary to refine, as in social graphs."""
    return _boundary_arcs(level, partition) > max(_CHEAP_ARCS, _THICK_SHARE * len(level.indices))
