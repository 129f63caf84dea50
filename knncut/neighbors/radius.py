"""Finds all pairs within a radius, after checking that they will fit in memory."""

import numpy as np
from scipy import sparse

from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.search import Search
from knncut.points.cloud import Cloud
from knncut.runtime.arrays import Integers
from knncut.runtime.checks import check_memory
from knncut.runtime.workers import Workers, blocks

_MAX_TREE_COLUMNS = 16
_DEGREE_SAMPLE = 128
_BYTES_PER_ENTRY = 40
_ENTRIES_PER_TASK = 2**20
_MAX_QUERIES_PER_TASK = 8192


def pairs_within(
    cloud: Cloud, search: Search, radius: float, workers: Workers
) -> tuple[Integers, Integers]:
    """The pairs i < j of the search's points that are at most `radius` apart."""
    rows = cloud.take(search.rank_of_point).astype(np.float64, copy=False)
    is_dense_euclidean = cloud.metric == "euclidean" and not sparse.issparse(rows)
    if is_dense_euclidean and (rows.shape[1] <= _MAX_TREE_COLUMNS or cloud.box is not None):
        from scipy.spatial import KDTree

        tree = KDTree(rows, balanced_tree=False, boxsize=cloud.box)

        def find(queries: slice) -> tuple[Integers, Integers]:
            found = KDTree(rows[queries], boxsize=cloud.box).sparse_distance_matrix(
                tree, radius, output_type="ndarray"
            )
            return found["i"], found["j"]

    else:
        metric_search = search if isinstance(search, MetricSearch) else MetricSearch(cloud, workers)
        if is_dense_euclidean:
            # scikit-learn expands the square, which cancels badly far from the origin.
            rows -= rows[len(rows) // 2].copy()
        rows = rows.astype(metric_search.dtype, copy=False)
        index = metric_search.index(rows)

        def find(queries: slice) -> tuple[Integers, Integers]:
            return index.radius_neighbors_graph(rows[queries], radius).nonzero()

    n_points = cloud.n_points
    # The sample itself must stay small when every point is in reach of every other.
    sample_size = np.clip(8 * _ENTRIES_PER_TASK // n_points, 8, _DEGREE_SAMPLE)
    step = max(1, n_points // sample_size)
    degree = len(find(slice(step // 2, None, step))[0]) / len(range(step // 2, n_points, step))
    check_memory(
        n_points * degree * _BYTES_PER_ENTRY,
        f"An ε-graph with about {n_points * degree / 2:,.0f} edges",
        "Use a smaller radius, or knn_graph.",
    )

    def find_pairs(block: slice) -> Integers:
        first, second = find(block)
        first = first + block.start
        return np.array([first[first < second], second[first < second]], dtype=np.int32)

    per_task = int(np.clip(_ENTRIES_PER_TASK / max(degree, 1), 1, _MAX_QUERIES_PER_TASK))
    first, second = np.hstack(workers.map(find_pairs, blocks(n_points, per_task), "neighbours"))
    return first, second
