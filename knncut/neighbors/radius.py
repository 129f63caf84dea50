"""Finds all pairs within a radius, after checking that they will fit in memory."""

import sys

import numpy as np
from scipy import sparse

from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.tiles import TileSearch
from knncut.neighbors.tree import TreeSearch
from knncut.runtime.checks import check_memory
from knncut.runtime.workers import Workers, blocks

_DEGREE_SAMPLE = 32
_BYTES_PER_ENTRY = 24
_ENTRIES_PER_TASK = 2**20
_QUERIES_PER_TASK = 512, 8192
# A distance that rounds to the radius is within it, though its square may round above the radius's.
_ROUNDING = 1 + sys.float_info.epsilon


def pairs_within(
    search: TreeSearch | TileSearch | MetricSearch, radius: float, workers: Workers
) -> sparse.csr_array:
    """A symmetric matrix with 1 for every two points that are at most `radius` apart."""
    points = np.arange(len(search.rank_of_point), dtype=np.int32)
    radius = float(radius) * _ROUNDING
    # The sample itself must stay small when every point is in reach of every other.
    sample_size = np.clip(8 * _ENTRIES_PER_TASK // len(points), 8, _DEGREE_SAMPLE)
    step = max(1, len(points) // sample_size)
    sample = points[step // 2 :: step].copy()
    degree = search.within(sample, radius).nnz / len(sample)
    check_memory(
        len(points) * degree * _BYTES_PER_ENTRY,
        f"An ε-graph with about {len(points) * degree / 2:,.0f} edges",
        "Use a smaller radius, or knn_graph.",
    )
    per_task = min(np.clip(len(points) // 8, *_QUERIES_PER_TASK), _ENTRIES_PER_TASK / (1 + degree))
    tasks = blocks(len(points), 1 + int(per_task))
    rows = workers.map(lambda block: search.within(points[block], radius), tasks, "neighbours")
    edges = sparse.vstack(rows, format="csr")
    if isinstance(search, MetricSearch):
        # scikit-learn may measure the two directions of a pair differently.
        edges = sparse.triu(edges, 1, format="csr")
        edges += edges.T
    return sparse.csr_array((np.ones(edges.nnz), edges.indices, edges.indptr), shape=edges.shape)
