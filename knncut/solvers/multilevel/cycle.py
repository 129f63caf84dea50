"""One trip down a hierarchy and back up, which makes or improves a partition."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.effort import Effort
from knncut.solvers.multilevel.kernels.heap import Heaps
from knncut.solvers.multilevel.kernels.model import Goal, Level, Partition
from knncut.solvers.multilevel.kernels.moves import Scratch, refine
from knncut.solvers.multilevel.kernels.regroup import MergeTable, regroup
from knncut.solvers.multilevel.levels import Contraction, coarsen, random_state, restrict
from knncut.solvers.multilevel.variation_step import variation_step

MIN_COARSEST = 60
COARSEST_PER_CLUSTER = 12
TRIAL_EXPONENT = 0.5
_MAX_EXTRA_PIECES = 256
_MAX_SWEEPS = 6
MIN_BAND_GAIN = 0.002


class Candidate(NamedTuple):
    """A partition of some level, and its score."""

    score: float
    partition: Partition


@dataclass(frozen=True)
class Cycle:
    """One thread's means of working on partitions."""

    goal: Goal
    effort: Effort
    generator: np.random.Generator
    workers: Workers

    def breed(self, level: Level, parents: list[Integers]) -> Candidate:
        """A new partition; with parents, one that is at least as good as the first of them.

        Contraction crosses no parent's boundary, so the coarse levels can hold any mix of them.
        """
        n_clusters = self.goal.n_clusters
        fence = np.zeros(len(level.mass), dtype=np.int32)
        for parent in parents:
            fence = fence * n_clusters + parent
        target = max(MIN_COARSEST, COARSEST_PER_CLUSTER * n_clusters)
        steps = coarsen(level, target, self.generator, self.workers, fence)
        start = parents[0].copy() if parents else None
        for step in steps:
            start = None if start is None else restrict(start, step)
        labels = self._search_coarsest(steps[-1].level if steps else level, bool(steps), start)
        return self.ascend(level, steps, self.open(labels), (), self.effort.search_bands)

    def open(self, labels: Integers) -> Partition:
        """A partition that takes over these labels, with every vertex on its frontier."""
        totals = np.empty((self.goal.n_clusters, 3))
        return Partition(labels, np.ones(len(labels), dtype=bool), totals)

    def ascend(
        self,
        level: Level,
        steps: list[Contraction],
        partition: Partition,
        coarse_bands: tuple[float, ...],
        bands: tuple[float, ...],
    ) -> Candidate:
        """Carry a partition of the last step's level to `level`, polishing it on each."""
        scratch = self._scratch(len(level.mass), self.goal.n_clusters)
        for step in reversed(steps):
            if step is not steps[-1]:
                self._polish(step.level, self._relaxed(step.level), partition, scratch, coarse_bands)
            labels, frontier, totals = partition
            partition = Partition(labels.take(step.group), frontier.take(step.group), totals)
        return Candidate(self._polish(level, self.goal, partition, scratch, bands), partition)

    def _polish(
        self,
        level: Level,
        goal: Goal,
        partition: Partition,
        scratch: Scratch,
        bands: tuple[float, ...],
    ) -> float:
        self.workers.checkpoint()
        score = refine(level, goal, partition, scratch, _MAX_SWEEPS, self.effort.patience)
        for width in bands:
            if not variation_step(level, goal, partition, scratch, width, self.workers):
                continue
            before = score
            score = refine(level, goal, partition, scratch, _MAX_SWEEPS, self.effort.patience)
        return score

    def _relaxed(self, level: Level) -> Goal:
        """The goal with a floor that this level's large vertices can meet."""
        if self.goal.min_size == 1:
            return self.goal
        reachable = level.size.sum() // self.goal.n_clusters - level.size.max()
        return self.goal._replace(min_size=float(np.clip(reachable, 1, self.goal.min_size)))

    def _search_coarsest(self, level: Level, is_coarse: bool, start: Integers | None) -> Integers:
        goal = self._relaxed(level) if is_coarse else self.goal
        n_vertices, n_clusters = len(level.mass), goal.n_clusters
        n_pieces = min(n_vertices, n_clusters + min(n_clusters, _MAX_EXTRA_PIECES))
        scratch = self._scratch(n_vertices, n_pieces)
        trial = self.open(np.empty(n_vertices, dtype=np.int32))._replace(totals=np.empty((n_pieces, 3)))
        mate, merged_into = np.empty((2, n_pieces), dtype=np.int32)
        table = MergeTable(np.empty((n_pieces, n_pieces)), mate, np.empty(n_pieces), merged_into)
        n_fresh = self.effort.trials // 2
        n_later = int(n_fresh * (n_clusters / 2) ** TRIAL_EXPONENT)
        if start is None:
            best, score = np.empty(n_vertices, dtype=np.int32), np.inf
        else:
            best, score, n_fresh = start, self._polish(level, goal, self.open(start), scratch, ()), 0
        regroup(level, goal, best, score, n_fresh, n_fresh + n_later, trial, scratch, table)
        return best

    def _scratch(self, n_vertices: int, n_clusters: int) -> Scratch:
        heaps = Heaps(
            priority=np.empty((2, n_vertices + 1)),
            vertex=np.empty((2, n_vertices + 1), dtype=np.int32),
            length=np.zeros(2, dtype=np.int64),
            place=np.zeros(n_vertices, dtype=np.int32),
        )
        return Scratch(
            heaps,
            random_state(self.generator),
            np.empty((n_vertices, 3)),
            *np.empty((5, n_vertices), dtype=np.int32),
            np.zeros(n_clusters),
            *np.empty((4, n_clusters + 1), dtype=np.int32),
        )
