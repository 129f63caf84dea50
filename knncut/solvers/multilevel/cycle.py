"""A V-cycle: coarsen, partition the coarsest level, and refine on each level back up.

The scheme is that of METIS (Karypis and Kumar, 1998). Cycles that start from one partition are from
Walshaw (2004), and those that recombine two from KaHIP (Sanders and Schulz, 2012).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from knncut.linalg.coarsening import Contraction, coarsen, contract_groups, restrict
from knncut.linalg.level import Level
from knncut.objectives.kernels import imbalance
from knncut.runtime.arrays import Integers
from knncut.solvers.multilevel.coarsest import search_coarsest
from knncut.solvers.multilevel.kernels.fm import new_scratch
from knncut.solvers.multilevel.kernels.model import (
    MASS,
    Candidate,
    best,
    new_partition,
)
from knncut.solvers.multilevel.refinement import Refiner

# The constants were tuned for score against time, on k-NN graphs, networks and meshes.
_MIN_COARSEST = 60
_COARSEST_PER_CLUSTER = 6
# A priced search merges single vertices, in quadratic time, so above this size it gets half.
_AMPLE_COARSEST = 200
# Where the coarsest level keeps over _MIXED_SHARE of the edge weight, its vertices mix true groups
# and overstate the cost of every even partition. A result whose effective number of clusters is
# under _LOPSIDED times the wanted is then challenged by one found at a raised price.
_MIXED_SHARE, _LOPSIDED, _RAISED_PRICE = 0.4, 0.8, 3.0


@dataclass(frozen=True)
class Cycle(Refiner):
    """Makes and recombines partitions. The last `n_anchors` vertices are never contracted."""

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
        steps = self.coarsen(level, self._coarsest_size, fence)
        found = self._partition(level, steps, start)
        if start is None and steps and self._may_have_collapsed(steps[-1].level, found):
            dearer = self.goal._replace(price=_RAISED_PRICE * self.goal.price)
            even = replace(self, goal=dearer)._partition(level, steps, None)
            found = best(found, self._uncoarsen(level, [], even.partition, (), ()))
        return found

    def refine(self, labels: Integers) -> Candidate:
        """Contract the full graph within these clusters, and refine them on the way back."""
        steps = self.coarsen(self.finest, self._coarsest_size, labels)
        for step in steps:
            labels = restrict(labels, step)
        clusters = contract_groups(steps[-1].level if steps else self.finest, labels)
        partition = new_partition(labels, self.goal.n_clusters)
        partition.totals.T[:] = clusters.level.degree, clusters.level.mass, clusters.level.size
        return self.finish(self.finest, steps, Candidate(np.inf, partition))

    @property
    def _coarsest_size(self) -> int:
        size = max(_MIN_COARSEST, _COARSEST_PER_CLUSTER * self.goal.n_clusters)
        return min(size, max(_AMPLE_COARSEST, size // 2)) if self.goal.price else size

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
            found = search_coarsest(coarsest, goal, start, trials, self.generator, self.workers)
            partition = found.partition
        return self._uncoarsen(level, steps, partition, (), self.effort.search_bands)
