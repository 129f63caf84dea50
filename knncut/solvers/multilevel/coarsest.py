"""The search on the coarsest level, where whole clusters can change."""

import numpy as np

from knncut.linalg.level import Level, attachment
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.kernels.fm import new_scratch, refine
from knncut.solvers.multilevel.kernels.local_moving import move_vertices
from knncut.solvers.multilevel.kernels.model import Candidate, Goal, Partition, best, new_partition
from knncut.solvers.multilevel.kernels.split_merge import MergeTable, merge, split

# Merging takes time and memory in proportion to the square of the number of pieces.
_MAX_EXTRA_PIECES = 256
_MAX_SINGLETONS = 1500
# Trials on a tiny graph cost next to nothing, so it gets more.
_MIN_TRIAL_VERTICES = 256
# Above this many arcs, local moving does as well for a priced score as pairs do, and far sooner.
_MAX_PAIRWISE_ARCS = 1500
_SWEEPS, _PATIENCE = 4, 0.3


def search_coarsest(
    level: Level,
    goal: Goal,
    start: Integers | None,
    trials: int,
    generator: np.random.Generator,
    workers: Workers,
) -> Candidate:
    """The best partition from trials of splitting and merging, no worse than a `start`."""
    n_vertices, n_clusters = len(level.mass), goal.n_clusters
    by_pairs = not goal.price or len(level.indices) <= _MAX_PAIRWISE_ARCS
    agglomerates = start is None and not by_pairs and n_vertices <= _MAX_SINGLETONS
    room = min(
        n_vertices - n_clusters, n_clusters if by_pairs else n_clusters // 2, _MAX_EXTRA_PIECES
    )
    most = n_vertices if agglomerates else n_clusters + room
    scratch = new_scratch(n_vertices, most, generator)
    table = MergeTable(np.empty((most, most)), *np.empty((2, most)), *np.empty((2, most), np.int32))

    def merge_back(pieces: Partition) -> Candidate:
        workers.checkpoint()
        if len(pieces.totals) > n_clusters:
            if by_pairs:
                refine(level, goal, pieces, scratch, 1, _PATIENCE)
            merge(level, goal, pieces, table)
        merged = Partition(pieces.labels, pieces.boundary, pieces.totals[:n_clusters])
        if by_pairs:
            return Candidate(refine(level, goal, merged, scratch, _SWEEPS, _PATIENCE), merged)
        return Candidate(move_vertices(level, goal, merged, is_finest=False), merged)

    def split_and_merge(parent: Partition, n_extra: int, seed: int) -> Candidate:
        pieces = new_partition(parent.labels.copy(), n_clusters + n_extra)
        pieces.totals[: len(parent.totals)] = parent.totals
        split(level, goal, pieces, scratch, len(parent.totals), seed)
        return merge_back(pieces)

    trials = max(trials, min(_MIN_TRIAL_VERTICES // n_vertices, 4 * trials))
    if start is not None:
        partition = new_partition(start.copy(), n_clusters)
        winner = Candidate(refine(level, goal, partition, scratch, int(by_pairs), 0.0), partition)
    elif agglomerates:
        singletons = new_partition(np.arange(n_vertices, dtype=np.uint32), n_vertices)
        singletons.totals.T[:] = level.degree, level.mass, level.size
        winner = merge_back(singletons)
    else:
        whole = new_partition(np.zeros(n_vertices, dtype=np.uint32), 1)
        extras, seeds = generator.integers([[room + 1], [n_vertices]], size=(2, trials // 2))
        # Random seeds could miss the vertex that would make the cheapest cluster alone.
        seeds[0] = attachment(level).argmin()
        winner = best(*map(split_and_merge, [whole] * len(seeds), extras.tolist(), seeds.tolist()))

    n_trials = int(trials // 2 * np.sqrt(min(n_clusters, 32) / 2)) if by_pairs else trials
    for draw, place in generator.random((n_trials // (1 + agglomerates), 2)).tolist():
        # Few extra pieces make a local change, and many make a sweeping one.
        trial = split_and_merge(
            winner.partition, min(room, int((room + 1) ** draw)), int(place * n_vertices)
        )
        winner = best(winner, trial)
    return winner
