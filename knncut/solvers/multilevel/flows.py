"""Flow-based refinement: the best boundary between two clusters within a band round it.

The bands are those of KaHIP (Sanders and Schulz, 2011).
"""

import numpy as np

from knncut.linalg.flow_kernels import Network
from knncut.linalg.level import Level
from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.kernels.band import OUTSIDE, Band, build_band
from knncut.solvers.multilevel.kernels.band_cut import CutScratch, cut_band
from knncut.solvers.multilevel.kernels.fm import Scratch
from knncut.solvers.multilevel.kernels.model import Goal, Partition

# This keeps one kernel call to about a second, so that Ctrl-C is heard.
_MAX_BAND_ARCS = 2**21
_MIN_SEEDS = 3


def refine_by_flows(
    level: Level, goal: Goal, partition: Partition, scratch: Scratch, width: float, workers: Workers
) -> bool:
    """Re-cut every boundary within a band `width` times its size, and say if any changed.

    It follows a `refine`, which leaves each boundary vertex's pair of clusters in the scratch.
    """
    boundaries = _boundaries(partition, scratch)
    if not boundaries:
        return False
    n_members = 2 * _per_side(max(len(seeds) for _, _, seeds in boundaries), width, level) + 1
    n_arcs = min(2 * len(level.indices), _MAX_BAND_ARCS)
    members, start, stop, free, queue = np.empty((5, n_members), dtype=np.uint32)
    height = np.empty(n_members, dtype=np.int32)
    depth, anchor, outside, surplus = np.empty((4, n_members))
    head, reverse = np.empty((2, n_arcs), dtype=np.uint32)
    network = Network(start, stop, head, reverse, np.empty(n_arcs), surplus)
    band = Band(members, depth, anchor, outside, np.empty(n_arcs), network)
    cut_scratch = CutScratch(free, height, queue, *np.empty((2, n_members), dtype=bool))
    index_in_band = np.full(len(level.mass), OUTSIDE, dtype=np.int32)

    changed = False
    for first, second, seeds in boundaries:
        workers.checkpoint()
        per_side = _per_side(len(seeds), width, level)
        size = build_band(level, partition, first, second, seeds, per_side, band, index_in_band)
        changed |= cut_band(level, goal, partition, first, second, band, size, cut_scratch)
    return changed


def _per_side(n_seeds: int, width: float, level: Level) -> int:
    return min(int(width * n_seeds / 2) + 2, len(level.mass))


def _boundaries(partition: Partition, scratch: Scratch) -> list[tuple[int, int, Integers]]:
    """Each pair of neighbouring clusters, with the boundary vertices between them."""
    boundary = np.flatnonzero(partition.boundary).astype(np.uint32)
    n_clusters = len(partition.totals)
    if n_clusters == 2:
        return [(0, 1, boundary)] if len(boundary) else []
    own, target = partition.labels[boundary], scratch.target[boundary]
    pair = np.minimum(own, target) * n_clusters + np.maximum(own, target)
    boundary = boundary[np.argsort(pair, kind="stable")]
    pairs, counts = np.unique(pair, return_counts=True)
    return [
        (code // n_clusters, code % n_clusters, boundary[end - count : end])
        for code, count, end in zip(
            pairs.tolist(), counts.tolist(), counts.cumsum().tolist(), strict=True
        )
        if count >= _MIN_SEEDS
    ]
