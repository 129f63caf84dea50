"""The search on the coarsest level, where whole clusters can change."""

import numpy as np

from knncut.linalg.level import Level
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.kernels.fm import new_scratch, refine
from knncut.solvers.multilevel.kernels.model import Goal, new_partition
from knncut.solvers.multilevel.kernels.split_merge import MergeTable, split_and_merge

_MAX_EXTRA_PIECES = 256
# Trials on a tiny graph cost next to nothing, so it gets more.
_MIN_TRIAL_VERTICES = 256
# A trial passes over the level a few times; this keeps a kernel call well under a second.
_ARCS_PER_CALL = 2**20


def search_coarsest(
    level: Level,
    goal: Goal,
    start: Integers | None,
    trials: int,
    generator: np.random.Generator,
    workers: Workers,
) -> Integers:
    """The best labels from trials of splitting and merging, no worse than a `start`."""
    n_vertices, n_clusters = len(level.mass), goal.n_clusters
    n_pieces = min(n_vertices, n_clusters + min(n_clusters, _MAX_EXTRA_PIECES))
    scratch = new_scratch(n_vertices, n_pieces, generator)
    trial = new_partition(np.empty(n_vertices, dtype=np.uint32), n_pieces)
    partner, merged_into = np.empty((2, n_pieces), dtype=np.int32)
    table = MergeTable(np.empty((n_pieces, n_pieces)), partner, np.empty(n_pieces), merged_into)

    trials = max(trials, min(_MIN_TRIAL_VERTICES // n_vertices, 4 * trials))
    if start is None:
        best, score, n_fresh = np.empty_like(trial.labels), np.inf, trials // 2
    else:
        best, n_fresh = start.copy(), 0
        score = refine(level, goal, new_partition(best, n_clusters), scratch, 1, 0.0)
    n_trials = n_fresh + int(trials // 2 * np.sqrt(min(n_clusters, 32) / 2))
    per_call = 1 + _ARCS_PER_CALL // (1 + len(level.indices) + n_vertices * n_clusters // 16)
    for done in range(0, n_trials, per_call):
        workers.checkpoint()
        n_now = min(per_call, n_trials - done)
        score = split_and_merge(
            level, goal, best, score, n_fresh - done, n_now, trial, scratch, table
        )
    return best
